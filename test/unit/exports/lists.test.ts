import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csvHeading, csvRow } from '../../../server/src/features/exports/csv';
import { needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { type Billing, disclosed, jsonLines, startBilling, verify, without } from './billing';

/** The rows as another program's CSV reader finds them. */
function readCsv(text: string) {
  const file = join(scratch(), 'log.csv');
  writeFileSync(file, text);
  return JSON.parse(
    execFileSync('sqlite3', [
      '-json',
      ':memory:',
      `.import --csv ${file} log`,
      'select * from log',
    ]).toString(),
  );
}

describe('exports', () => {
  needsProgram('sqlite3', 'apt-get install sqlite3');
  let billing: Billing, grant: string, voided: string, other: string;

  before(async () => {
    billing = await startBilling();
    other = (await billing.voidInvoice('in_other', { task: 'INC-7' })).grant;
    ({ grant, voided } = await billing.voidInvoice('in_123'));
    await billing.end(grant);
    const [{ seq }] = (await billing.log({ call: voided, kind: ['call_intent'] })) as [{ seq: number }] &
      never[];
    for (const [field, reading] of [
      ['task', 'INC-483'],
      ['protected.identifiers', 'in_124'],
    ] as const) {
      await billing.person.request('log/correct', { seq, field, reading, reason: 'Mistyped' });
    }
  });
  after(() => billing.close());

  it('as JSON Lines are the log’s records', async () => {
    assert.deepEqual(
      jsonLines(await billing.exported({ format: 'jsonl', grant })),
      await billing.log({ grant }),
    );
  });

  it('find a protected identifier, and keep it out of the record of the export', async () => {
    const found = jsonLines(
      await billing.exported({ format: 'jsonl', identifier: 'in_other', reveal: true }),
    );
    assert.deepEqual(
      [...new Set(found.map((record) => `${record.grant} ${record.protected.identifiers}`))],
      [`${other} in_other`],
    );
    assert.doesNotMatch(JSON.stringify(await billing.log({ kind: ['exported'] })), /in_other/);
  });

  it('show a correction beside the original in every format, and a protected one only when revealing', async () => {
    for (const format of ['bundle', 'jsonl', 'csv', 'ocsf'] as const) {
      const plain = await billing.exported({ format, grant });
      for (const shown of ['INC-482', 'INC-483', 'Mistyped'])
        assert.ok(plain.includes(shown), `${format}: ${shown}`);
      assert.doesNotMatch(plain + JSON.stringify(disclosed(plain)), /in_12/);
      const revealed = await billing.exported({ format, grant, reveal: true });
      for (const shown of ['in_123', 'in_124']) assert.ok(revealed.includes(shown), `${format}: ${shown}`);
    }
    const uncorrected = without(await billing.exported({ grant }), ({ kind }) => kind === 'record_corrected');
    assert.equal((await verify(uncorrected)).first_error, 'bundle_altered');
  });

  it('by case hold what its hold covers, with the hold and the approval, and never a capture', async () => {
    const selector = { task: 'INC-20', target: 'billing' };
    await billing.person.request('hold/place', {
      case: 'C-1',
      selector,
      authority: 'Counsel',
      review: '30d',
    });
    const capture = {
      case: 'C-1',
      selector,
      readers: ['on-call'],
      reason: 'Dispute',
      expires: '7d',
      review: '3d',
    };
    await billing.person.request('capture/approve', capture);
    const { grant } = await billing.voidInvoice('in_20', { task: 'INC-20' });
    await billing.end(grant);

    const listed = jsonLines(await billing.exported({ format: 'jsonl', case: 'C-1', reveal: true }));
    const held = await billing.log(selector);
    assert.deepEqual(
      listed.map(({ kind }) => kind),
      ['hold_placed', ...held.map(({ kind }) => kind)],
    );
    assert.ok(listed.some(({ captured_for }) => captured_for) && listed.every(({ capture }) => !capture));
    const bundle = await billing.exported({ case: 'C-1', reveal: true });
    const found = (await verify(bundle)).bundle;
    assert.deepEqual([found?.approvals.length, found?.grants.map((each) => each.grant)], [2, [grant]]);
    assert.ok(disclosed(bundle).every(({ classes }) => !classes.includes('capture')));
  });

  it('as OCSF have what API Activity requires, and tell a write from a read and a refusal', async () => {
    const events = jsonLines(await billing.exported({ format: 'ocsf' }));
    for (const {
      class_uid,
      type_uid,
      activity_id,
      time,
      severity_id,
      actor,
      api,
      src_endpoint,
      metadata,
    } of events) {
      assert.deepEqual([class_uid, type_uid], [6003, 600300 + activity_id]);
      assert.ok([time, severity_id].every(Number.isInteger));
      assert.ok(
        actor.app_name && api.operation && src_endpoint.name && metadata.product.name && metadata.version,
      );
    }
    const outcomes = events.filter(({ unmapped }) => unmapped.grant === other && unmapped.outcome);
    assert.deepEqual(
      outcomes.map(({ type_uid, status, status_detail }) => [type_uid, status, status_detail]),
      [
        [600302, 'Success', 'ok'],
        [600304, 'Failure', 'out_of_scope'],
        [600301, 'Success', 'ok'],
      ],
    );
  });

  it('as CSV have a row for each record', async () => {
    const rows = readCsv(await billing.exported({ format: 'csv', grant }));
    const records = await billing.log({ grant });
    assert.deepEqual(
      rows.map(({ hash }: { hash: string }) => hash),
      records.map(({ hash }) => hash),
    );
    assert.equal(JSON.parse(rows.at(-1).other).closure.calls_succeeded, 2);
  });

  it('as CSV give a spreadsheet no formula, and no id that it would turn into a number or a date', () => {
    const cells = {
      '=1+1': "'=1+1",
      ' @SUM(A1)': "' @SUM(A1)",
      '+A1': "'+A1",
      '-A1': "'-A1",
      '＝A1': "'＝A1",
      '\t=A1': '\\u{9}=A1',
      'a;=A1': "a;'=A1",
      'a",=A1\r\n=A2': 'a",=A1\\u{d}\\n=A2',
      '1234567890123456789': "'1234567890123456789",
      '007': "'007",
      '1E5': "'1E5",
      'DEC-12': "'DEC-12",
      True: "'True",
      'MARKET-12': 'MARKET-12',
      'Zoë, INC-482': 'Zoë, INC-482',
    };
    const record = {
      seq: 1,
      time: '',
      hash: '',
      class: 'grant',
      kind: 'task_closed',
      concealed: [],
      erased: [],
    };
    const rows = readCsv(
      csvHeading +
        Object.keys(cells)
          .map((task) => csvRow({ ...record, task }))
          .join(''),
    );
    assert.deepEqual(
      rows.map(({ task }: { task: string }) => task),
      Object.values(cells),
    );
  });
});

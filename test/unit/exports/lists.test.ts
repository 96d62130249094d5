import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csvHeading, csvRow } from '../../../server/src/features/exports/csv';
import type { ExportFormat } from '../../../server/src/features/exports/protocol/schema';
import { holdTable } from '../../../server/src/features/retention/cli/holds';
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
      [
        ...new Set(
          found.flatMap((record) =>
            record.protected?.identifiers ? `${record.grant} ${record.protected.identifiers}` : [],
          ),
        ),
      ],
      [`${other} in_other`],
    );
    assert.doesNotMatch(JSON.stringify(await billing.log({ kind: ['exported'] })), /in_other/);
  });

  it('by identifier carry each call’s result, which the log gives only when asked for whole calls', async () => {
    const outcomes = async (filter: object) =>
      jsonLines(await billing.exported({ format: 'jsonl', identifier: 'in_123', ...filter })).flatMap(
        ({ kind, outcome }) => (kind === 'call_result' ? outcome : []),
      );
    assert.deepEqual(await outcomes({}), ['ok', 'ok']);
    assert.deepEqual(await outcomes({ outcome: 'ok', call: voided }), ['ok']);
    assert.deepEqual(await outcomes({ task: 'INC-7' }), []);
    const rows = readCsv(
      await billing.exported({ format: 'csv', identifier: 'in_123', kind: ['call_result'] }),
    );
    assert.deepEqual(
      rows.map(({ outcome }: { outcome: string }) => outcome),
      ['ok', 'ok'],
    );

    const filter = { identifier: 'in_other', kind: ['call_intent', 'call_result'] };
    assert.deepEqual(
      (await billing.log(filter)).map(({ kind }) => kind),
      ['call_intent', 'call_intent'],
    );
    const whole = { ...filter, whole_calls: true };
    assert.deepEqual(await billing.person.request('log/count', whole), { count: 4 });
    const page = await billing.person.request('log/read', {
      ...whole,
      newest_first: true,
      offset: 1,
      limit: 2,
    });
    assert.deepEqual(
      page.records.map(({ kind }) => kind),
      ['call_intent', 'call_result'],
    );
  });

  it('of a list of calls, named or held, have those calls and no other in every format', async () => {
    const calls = [voided, ...Array.from({ length: 20 }, (_, index) => `c_unknown${index}`)];
    await billing.person.request('hold/place', {
      case: 'CALLS-1',
      selector: { calls },
      authority: 'Counsel',
      review: '9d',
    });
    for (const selection of [{ calls }, { case: 'CALLS-1' }]) {
      const file = (format: ExportFormat) => billing.exported({ format, ...selection });
      const bundle = await file('bundle');
      assert.equal((await verify(bundle)).bundle?.grants[0].completeness, 'partial');
      const found = [
        disclosed(bundle).map(({ event }) => event ?? {}),
        jsonLines(await file('jsonl')),
        readCsv(await file('csv')),
        jsonLines(await file('ocsf')).map(({ unmapped }) => unmapped),
      ];
      const expected = (await billing.log({ call: voided })).map(({ kind }) => `${voided} ${kind}`);
      for (const records of found) {
        assert.deepEqual(
          records.flatMap(({ call, kind }: Record<string, string>) => (call ? `${call} ${kind}` : [])),
          expected,
        );
      }
    }
    const { holds } = await billing.person.request('hold/list', {});
    assert.match(holdTable(holds)[1], /^CALLS-1 +21 calls +on-call/);
    await billing.person.request('hold/release', { case: 'CALLS-1', reason: 'Done' });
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

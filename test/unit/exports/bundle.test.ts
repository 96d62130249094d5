import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { keyId, publicKeyOf, signEnrolment } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { repo } from '../../support/programs';
import { runs } from '../../support/soak';
import { type Billing, credential, disclosed, jsonLines, startBilling, verify, without } from './billing';

describe('a bundle', () => {
  let billing: Billing, bundle: string, grant: string, voided: string, other: string, earlier: string;
  const errorOf = async (...args: Parameters<typeof verify>) => (await verify(...args)).first_error;

  before(async () => {
    billing = await startBilling();
    other = (await billing.voidInvoice('in_other', { task: 'INC-7', purpose: 'Another matter' })).grant;
    ({ grant, voided } = await billing.voidInvoice('in_123'));
    await billing.end(grant);
    earlier = (await billing.person.request('audit/checkpoint', {})).note;
    bundle = await billing.exported({ grant, reveal: true, checkpoints: [earlier] });
  });
  afterEach(() => assert.deepEqual(billing.reported, []));
  after(() => billing.close());

  it('verifies with no secret, and names who signed each approval', async () => {
    const { ok, message, bundle: found, key_source } = await verify(bundle);
    assert.deepEqual({ ok, message, key_source }, { ok: true, message: null, key_source: 'ledger' });
    const key = keyId(publicKeyOf(billing.key));
    assert.deepEqual(
      found?.approvals.map(({ request, approver, key }) => [request, approver, key]),
      [grant, voided].map((request) => [request, 'on-call', key]),
    );
    assert.deepEqual(found.grants, [
      { grant, records: (await billing.log({ grant })).length, completeness: 'complete' },
    ]);
    assert.equal(found.first_key, key);
  });

  it('discloses the grant, its run and its approver, and no other record', () => {
    const records = disclosed(bundle);
    assert.deepEqual(
      records.filter(({ event }) => event.grant !== grant).map(({ event }) => event.kind),
      ['genesis', 'approver_enrolled', 'run_started', 'exported'],
    );
    const everything = bundle + JSON.stringify(records);
    assert.match(everything, /in_123/);
    for (const absent of [
      other,
      'in_other',
      'INC-7',
      'Another matter',
      credential,
      'planted-customer-data',
    ]) {
      assert.ok(!everything.includes(absent), absent);
    }
  });

  it('withholds protected values unless asked, and records each export before giving any of it', async () => {
    const plain = await billing.exported({ grant });
    assert.equal(await errorOf(plain), null);
    assert.doesNotMatch(plain + JSON.stringify(disclosed(plain)), /in_123/);
    await billing.person.request('export/open', {
      format: 'bundle',
      task: 'INC-7',
      reveal: true,
      reason: 'Audit',
    });
    const { by, selection, revealed, reason } = (await billing.log({ kind: ['exported'] })).at(-1)!;
    assert.deepEqual([by, selection, revealed, reason], ['on-call', { task: 'INC-7' }, true, 'Audit']);
  });

  it('says that a grant without a closure is not proved complete', async () => {
    const { bundle: found } = await verify(await billing.exported({ task: 'INC-7' }));
    assert.deepEqual(
      found?.grants.map(({ grant, completeness }) => [grant, completeness]),
      [[other, 'no_closure']],
    );
  });

  it('shows a call that was left out by its closure, whatever the seal says', async () => {
    for (const matches of [
      ({ call }) => call === voided,
      ({ reason }) => reason === 'out_of_scope',
    ] satisfies Parameters<typeof without>[1][]) {
      const { first_error, message } = await verify(without(bundle, matches));
      assert.equal(first_error, 'record_missing');
      assert.match(message ?? '', /closes a grant of \d+ records/);
    }
  });

  it('fails without the approval, the enrolment, the closure or the first record', async () => {
    const lacking = (name: string) => errorOf(without(bundle, ({ kind }) => kind === name));
    assert.equal(await lacking('grant_approved'), 'record_missing');
    assert.equal(await lacking('approver_enrolled'), 'approver_not_enrolled');
    assert.equal(await lacking('grant_closed'), 'bundle_altered');
    assert.equal(await lacking('genesis'), 'bundle_malformed');
  });

  it('names each kind of edit', async () => {
    const { line } = disclosed(bundle).find(({ event }) => event.kind === 'call_intent')!;
    const record = JSON.parse(line);
    const swapped = (changes: object) => bundle.replace(line, JSON.stringify({ ...record, ...changes }));
    const salted = Buffer.from(record.parts.protected, 'base64')
      .toString('latin1')
      .replace('in_123', 'in_999');
    const parts = { ...record.parts, protected: Buffer.from(salted, 'latin1').toString('base64') };
    const { head } = jsonLines(bundle)[0];
    const forged = head.replace(
      / (\S{20})(.)(\S+\n)$/,
      (_: string, a: string, b: string, c: string) => ` ${a}${b === 'A' ? 'B' : 'A'}${c}`,
    );
    const edits = {
      record_altered: swapped({ parts }),
      bad_proof: swapped({ envelope: record.envelope.replace('"time":"2031', '"time":"2030') }),
      records_reordered: bundle.replace(line, `${line}\n${line}`),
      bad_signature: bundle.replace(JSON.stringify({ head }), JSON.stringify({ head: forged })),
      bundle_altered: bundle.replace('in_123', 'in_999'),
      bundle_malformed: `${bundle}<p>Approved by nobody</p>\n`,
      unsupported_version: bundle.replace('bundle v1', 'bundle v3'),
    };
    for (const [code, edited] of Object.entries(edits)) assert.equal(await errorOf(edited), code);
    assert.equal(await errorOf(bundle.slice(0, -200)), 'bundle_malformed');
  });

  it('takes no markup in the seal’s line, which no digest covers', async () => {
    const markup = '</script><style>table,section{display:none}</style><h1>Nothing_happened</h1>';
    const line = bundle.split('\n').find((each) => each.startsWith('{"seal"'))!;
    const seal = JSON.parse(line);
    const cosigned = `${seal.checkpoint}— ${markup} ${Buffer.alloc(68).toString('base64')}\n`;
    for (const forged of [
      `{"checkpoint":"${markup}",${line.slice(1)}`,
      JSON.stringify({ ...seal, checkpoint: cosigned }),
    ]) {
      assert.equal(await errorOf(bundle.replace(line, forged)), 'bundle_malformed');
    }
  });

  it('says how much of the evidence an outside checkpoint covers', async () => {
    const reach = async (file: string, checkpoint?: string) =>
      (await verify(file, { checkpoint })).bundle?.outside_checkpoint;
    assert.equal(await reach(bundle), null);
    assert.equal((await reach(bundle, earlier))?.uncovered, 0);
    const later = await billing.voidInvoice('in_later', { task: 'INC-8' });
    const file = await billing.exported({ grant: later.grant, checkpoints: [earlier] });
    const { covered, uncovered } = (await reach(file, earlier))!;
    assert.deepEqual([covered, uncovered], [2, (await billing.log({ task: 'INC-8' })).length + 1]);
  });

  it('of a case has the approval of a call, even if the hold begins after it', async () => {
    const agent = billing.agent();
    const grant = await billing.grant(agent, { task: 'INC-11', ask: ['billing POST /a'] });
    const { call: id } = await billing.call(agent, grant, 'POST', '/a');
    billing.clock.advance(1000);
    // Time passes as each record is written.
    const { clock } = billing;
    const now = clock.now.bind(clock);
    let ticks = 0;
    clock.now = () => now() + ticks++;
    await billing.approve(id);
    await agent.request('request/wait', { id });
    clock.now = now;
    const [approved, intent] = await billing.log({ call: id, kind: ['call_approved', 'call_intent'] });
    assert.ok(approved.time < intent.time);
    const selector = { grant, since: intent.time };
    await billing.person.request('hold/place', { case: 'L-1', selector, authority: 'Counsel', review: '9d' });
    const file = await billing.exported({ case: 'L-1' });
    assert.deepEqual(
      (await verify(file)).bundle?.approvals.map(({ request }) => request),
      [grant, id],
    );
    assert.equal(await errorOf(without(file, ({ kind }) => kind === 'call_approved')), 'record_missing');
  });

  it('that version 1 wrote still verifies', async () => {
    const { bundle: found } = await verify(readFileSync(join(repo, 'test/fixtures/bundle-v1.html'), 'utf8'));
    assert.deepEqual([found?.approvals.length, found?.grants[0]?.completeness], [2, 'complete']);
    assert.equal(
      found?.checkpoints.find(({ timestamp }) => timestamp)?.timestamp?.authority,
      'CN=Test Authority',
    );
  });

  it('survives a byte order mark and CRLF', async () => {
    assert.equal(await errorOf(`\uFEFF${bundle.replaceAll('\n', '\r\n')}`), null);
  });

  it('is held to a key and a checkpoint from outside', async () => {
    const key = disclosed(bundle)[0]?.event.verifier_key;
    const result = await verify(bundle, { key, checkpoint: earlier });
    assert.deepEqual([result.ok, result.key_source], [true, 'outside']);

    const stranger = await startBilling();
    const [{ verifier_key }] = (await stranger.log({ kind: ['genesis'] })) as never as [
      { verifier_key: string },
    ];
    const { note: foreign } = await stranger.person.request('audit/checkpoint', {});
    await stranger.close();
    assert.equal(await errorOf(bundle, { key: verifier_key }), 'wrong_key');
    assert.equal(await errorOf(bundle, { checkpoint: foreign }), 'wrong_origin');
    const otherRoot = earlier.replace(/^\S{43}=$/m, Buffer.alloc(32).toString('base64'));
    assert.equal(await errorOf(bundle, { checkpoint: otherRoot }), 'rewritten');
    const { note: later } = await billing.person.request('audit/checkpoint', {});
    assert.equal(
      await errorOf(bundle, { checkpoint: later.replace(/\n\d+\n/, '\n9999\n') }),
      'checkpoint_missing',
    );
    for (const note of [foreign, otherRoot]) {
      await assert.rejects(billing.exported({ grant, checkpoints: [note] }), /does not extend/);
    }
  });

  it('is refused for nothing, for an unknown grant or case, or with a filter', async () => {
    const before = (await billing.log({ kind: ['exported'] })).length;
    for (const selection of [
      {},
      { grant, task: 'INC-482' },
      { grant, outcome: 'ok' },
      { target: 'billing' },
    ]) {
      await assert.rejects(billing.exported(selection), { reason: 'invalid_request' });
    }
    for (const selection of [{ grant: 'g_none' }, { case: 'none' }]) {
      await assert.rejects(billing.exported(selection), { reason: 'not_found' });
    }
    assert.equal((await billing.log({ kind: ['exported'] })).length, before);
  });

  it('goes only to the connection that opened it, and takes the audit duty', async () => {
    const opened = await billing.person.request('export/open', { format: 'bundle', grant });
    const second = billing.connect(3, (client) => logIn(client, billing.key));
    await assert.rejects(second.request('export/read', opened), { reason: 'not_found' });
    await assert.rejects(billing.agent().request('export/open', { format: 'csv' }), {
      reason: 'not_permitted',
    });
  });

  it('follows an approver’s enrolment back to the first key, past a removal and a new signing key', async () => {
    const [key, bystander] = [generateKey(), generateKey()];
    for (const [person, each] of [
      ['lee', key],
      ['bystander', bystander],
    ] as const) {
      const enrolee = {
        public_key: publicKeyOf(each),
        person,
        duties: ['approve' as const],
        label: 'laptop',
      };
      await billing.person.request('approver/enrol', signEnrolment(billing.key, billing.store, enrolee));
    }
    const client = billing.connect(4);
    const lee = await logIn(client, key);
    const terms = { task: 'INC-9', purpose: 'Look', duration: '5m', allow: ['billing GET /'], wait_ms: 0 };
    const { grant } = await billing.agent().request('grant/request', terms);
    await lee.approve(await client.request('request/show', { id: grant }));
    await billing.person.request('approver/remove', { key: keyId(publicKeyOf(key)) });
    const rotated = await billing.person.request('audit/rotate-key', {});

    const file = await billing.exported({ grant, checkpoints: [earlier] });
    for (const key of Object.values(rotated)) {
      assert.equal((await verify(file, { key })).bundle?.approvals[0]?.approver, 'lee');
    }
    assert.doesNotMatch(file + JSON.stringify(disclosed(file)), /bystander/);
    const firstEnrolment = disclosed(file).find(({ event }) => event?.kind === 'approver_enrolled')!;
    assert.equal(await errorOf(file.replace(`${firstEnrolment.line}\n`, '')), 'approver_not_enrolled');
    assert.equal(await errorOf(without(file, ({ kind }) => kind === undefined)), 'bad_signature');
  });

  it('checks a narrowed approval, a denied call and a denied request', async () => {
    const { approver, person } = billing;
    const agent = billing.agent();
    const terms = { task: 'INC-10', purpose: 'Look', duration: '9m', ask: ['billing POST /a'], wait_ms: 0 };
    const deny = async (id: string) => approver.deny(await person.request('request/show', { id }));
    const { grant } = await agent.request('grant/request', terms);
    await billing.approve(grant, { duration_ms: 60_000 });
    await deny((await billing.call(agent, grant, 'POST', '/a')).call);
    await deny((await agent.request('grant/request', { ...terms, duration: '2h' })).grant);
    const { bundle: found } = await verify(await billing.exported({ task: 'INC-10' }));
    assert.deepEqual(
      found?.approvals.map(({ decision }) => decision),
      ['approve', 'deny', 'deny'],
    );
  });

  describe('under a fuzzer', () => {
    const rejects = async (file: Buffer | string) => {
      if (file !== bundle) assert.equal((await verify(file as string)).ok, false);
    };

    it('refuses arbitrary bytes, and any splice of a good file, and never throws', async () => {
      const anything = fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes));
      await fc.assert(fc.asyncProperty(anything, rejects), runs(100));
      const splice = fc.tuple(
        fc.nat(bundle.length - 2),
        fc.nat(80),
        fc.string({ unit: 'grapheme-ascii', maxLength: 8 }),
      );
      await fc.assert(
        fc.asyncProperty(splice, async ([at, cut, put]) => {
          const file = bundle.slice(0, at) + put + bundle.slice(at + cut);
          if (`${file}\n` !== bundle) await rejects(file);
        }),
        runs(200),
      );
    });

    it('refuses any other value in any member of any line, and never throws', async () => {
      const lines = bundle.split('\n').filter((line) => line.startsWith('{'));
      const change = fc.tuple(
        fc.constantFrom(...lines),
        fc.array(fc.nat(), { minLength: 3, maxLength: 3 }),
        fc.jsonValue({ maxDepth: 2 }),
      );
      const replace = (held: unknown, path: number[], value: unknown): unknown => {
        const keys = typeof held === 'object' && held ? Object.keys(held) : [];
        if (path.length === 0 || keys.length === 0) return value;
        const key = keys[path[0] % keys.length];
        return Object.assign(held!, { [key]: replace(Reflect.get(held!, key), path.slice(1), value) });
      };
      await fc.assert(
        fc.asyncProperty(change, ([line, path, value]) =>
          rejects(bundle.replace(line, () => JSON.stringify(replace(JSON.parse(line), path, value)))),
        ),
        runs(200),
      );
    });
  });
});

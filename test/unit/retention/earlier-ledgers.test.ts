import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, join } from 'node:path';
import { restoreStore } from '../../../server/src/broker/set-up';
import type { Params } from '../../../server/src/protocol/methods';
import { streamExport } from '../../../server/src/sdk/export';
import { verifyLedger } from '../../../server/src/verify/verify-ledger';
import { eventually } from '../../support/eventually';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { filesIn, flipByte } from '../../support/tamper';
import { disclosed, jsonLines, verify } from '../exports/billing';
import { assertHas, day, type Rig, startRig } from './rig';

describe('an earlier ledger', () => {
  let rig: Rig;
  /** Runs before a file is put in place. */
  let beforeRename: (path: string) => unknown;
  beforeEach(async () => {
    beforeRename = () => undefined;
    async function rename(from, to) {
      await beforeRename(to);
      await fs.rename(from, to);
    }
    rig = await startRig({ files: { ...fs, rename } });
  });
  afterEach(() => rig.stop());

  /** Starts a new ledger, and gives the old one's name. */
  async function succeed() {
    const { kept_at } = await rig.person.request('audit/succeed', { force: true, reason: 'The disk failed' });
    await rig.restart(() => rig.clock.sleep(1000));
    return basename(kept_at);
  }

  async function resume() {
    const { holds } = await rig.person.request('hold/list', {});
    const { approvers } = await rig.person.request('approver/list', {});
    const seen = { holds: holds.map((hold) => hold.case), keys: approvers.map(({ key }) => key) };
    await rig.person.request('retention/resume', seen);
  }

  async function exported(params: Partial<Params<'export/open'>>) {
    let text = '';
    const done = await streamExport(rig.person, { format: 'bundle', ...params }, (piece) => (text += piece));
    return { text, ...done };
  }

  /** A pass that erases a diagnostic part seals the journal. */
  async function seal() {
    rig.clock.sleep(15 * day);
    await rig.pass();
  }

  /** Two incidents make `had` records, and `older` is a copy of the first one's `kept`. */
  async function copyHalfWay() {
    await rig.incident('INC-1');
    const older = join(scratch(), 'ledger');
    await rig.restart(() => cpSync(rig.ledgerDir, older, { recursive: true }));
    const kept = (await rig.log()).length;
    await rig.incident('INC-1');
    return { older, kept, had: (await rig.log()).length };
  }

  const verdictOn = (ledger: string) => verifyLedger(join(rig.home, ledger), { dist });
  const seqOf = async (call: string) => (await rig.log({ call }))[0].seq;

  it('is listed, searched and revealed, and the current ledger records the look', async () => {
    await rig.incident('INC-1', 'in_sealed');
    await seal();
    const terms = { readers: ['on-call'], reason: 'Look', expires: '7d', review: '2d' };
    await rig.person.request('capture/approve', { case: 'SEC-1', selector: { task: 'INC-2' }, ...terms });
    const { call } = await rig.incident('INC-2', 'in_journal');
    const before = await rig.log();
    const ledger = await succeed();

    const [listed] = (await rig.person.request('log/ledgers', {})).ledgers;
    assertHas(listed, { name: ledger, records: before.length, first_time: before[0].time });
    assertHas(listed.left, { by: 'on-call', reason: 'The disk failed' });
    assert.equal(listed.damage, undefined);
    assert.deepEqual(await rig.log({ ledger }), before);
    assert.deepEqual(await rig.log({ task: 'INC-1' }), []);
    for (const identifier of ['in_sealed', 'in_journal']) {
      const [{ seq }] = await rig.log({ ledger, identifier });
      const { records } = await rig.person.request('log/reveal', { ledger, seqs: [seq] });
      assert.deepEqual(records[0].protected?.identifiers, [identifier]);
      assertHas((await rig.log({ kind: ['protected_revealed'] })).at(-1), { ledger, seqs: [seq] });
    }
    const { content } = await rig.person.request('capture/read', { call, ledger });
    assert.match(atob(content.body!), /^answer to \/invoices\/in_journal/);
    await rig.person.request('capture/end', { case: 'SEC-1', reason: 'Done' });
    await assert.rejects(rig.person.request('capture/read', { call, ledger }), { reason: 'not_found' });

    await assert.rejects(rig.log({ ledger: '../elsewhere' }), { reason: 'invalid_request' });
    await assert.rejects(rig.log({ ledger: 'ledger-20000101T000000Z-00000000' }), { reason: 'not_found' });
  });

  it('goes into the export of a case, task or grant, with proofs, over two successions', async () => {
    const first = await rig.incident('INC-1', 'in_first');
    const correction = { seq: await seqOf(first.call), field: 'protected.identifiers', reason: 'Mistyped' };
    await rig.person.request('log/correct', { ...correction, reading: 'in_corrected' });
    await rig.hold('LEGAL-1', { task: 'INC-1' });
    const { note } = await rig.person.request('audit/checkpoint', {});
    const ledgers = [await succeed()];
    await rig.incident('INC-OTHER');
    const second = await rig.incident('INC-1', 'in_second');
    ledgers.push(await succeed());
    const third = await rig.incident('INC-1', 'in_third');

    for (const selection of [{ case: 'LEGAL-1' }, { task: 'INC-1' }]) {
      const { text, incomplete, notes } = await exported({ ...selection, reveal: true, checkpoints: [note] });
      const { ok, message, bundle } = await verify(text, { checkpoint: note });
      assert.ok(ok && bundle, message ?? '');
      assert.deepEqual(
        bundle.grants.map(({ grant, completeness }) => [grant, completeness]),
        [first, second, third].map(({ grant }) => [grant, 'complete']),
      );
      assert.deepEqual(
        bundle.earlier_ledgers?.map(({ ledger, unproved }) => [ledger, unproved]),
        ledgers.map((name) => [name, 0]),
      );
      assert.ok(bundle.outside_checkpoint?.covered && bundle.outside_checkpoint.uncovered);
      assert.deepEqual([incomplete, notes], [undefined, undefined]);
      assert.match(text, /in_first[^]*in_corrected[^]*in_second[^]*in_third/);
      assert.doesNotMatch(text + JSON.stringify(disclosed(text)), /INC-OTHER/);

      const records = jsonLines((await exported({ ...selection, format: 'jsonl' })).text);
      const ends = records.filter(({ kind }) => kind === 'grant_closed');
      assert.deepEqual(
        ends.map(({ in_ledger }) => in_ledger),
        [...ledgers, undefined],
      );
    }

    const { text } = await exported({ grant: first.grant });
    assert.equal((await verify(text)).bundle?.grants[0].completeness, 'complete');
    const { line } = disclosed(text).find(({ event }) => event.kind === 'call_result')!;
    assert.equal((await verify(text.replace(`${line}\n`, ''))).first_error, 'record_missing');
    assert.equal(
      (await rig.hold('LEGAL-2', { grant: first.grant })).records,
      (await rig.log({ ledger: ledgers[0], grant: first.grant })).length,
    );
    const unnamed = await exported({ format: 'csv', identifier: 'in_second' });
    assert.deepEqual(unnamed.notes, [
      `The earlier ledger ${ledgers[1]} has 3 matching records, not included here.`,
    ]);
  });

  it('goes into the export of its grant, though later ledgers have refused calls that name that grant', async () => {
    const { grant } = await rig.incident('INC-1');
    const ledgers: string[] = [];
    for (let round = 0; round < 2; round++) {
      ledgers.push(await succeed());
      assert.equal((await rig.call(rig.agent(), grant, '/invoices/in_123')).outcome, 'denied');
    }
    const records = jsonLines((await exported({ grant, format: 'jsonl' })).text);
    assert.deepEqual([...new Set(records.map(({ in_ledger }) => in_ledger))], [...ledgers, undefined]);
    const { ok, bundle } = await verify((await exported({ grant })).text);
    assert.deepEqual([ok, bundle?.grants[0].completeness], [true, 'complete']);
  });

  it('loses what is past its period and keeps what is held, and its folder still verifies under a later key', async () => {
    await rig.incident('INC-GONE', 'in_gone');
    await seal();
    const held = await rig.incident('INC-HELD', 'in_held');
    await rig.incident('INC-GONE', 'in_gone');
    await rig.hold('LEGAL-1', { task: 'INC-HELD' });
    const ledger = await succeed();
    await rig.person.request('audit/rotate-key', {});
    await succeed();
    await rig.person.request('audit/rotate-key', {});
    const heldRecords = await rig.log({ ledger, grant: held.grant });
    rig.clock.sleep(401 * day);

    const untouched = filesIn(join(rig.home, ledger));
    assert.deepEqual(await rig.log({ ledger, task: 'INC-GONE' }), []);
    await assert.rejects(exported({ task: 'INC-GONE' }), { reason: 'not_found' });
    await assert.rejects(rig.pass(), { reason: 'not_permitted' });
    await resume();
    const planned = await rig.pass({ dry_run: true });
    assert.deepEqual(filesIn(join(rig.home, ledger)), untouched);
    assertHas(planned.action, { erased: 4, held: 2 });
    assert.deepEqual(await rig.pass(), planned);

    assertHas(
      (await rig.log({ kind: ['earlier_erasure'] })).find(({ erased_class }) => erased_class === 'action'),
      {
        ledger,
        erased_count: 4,
        held_count: 2,
      },
    );
    // With longer periods nothing is hidden, so this shows what the files hold.
    const period = { period: '999d' };
    await rig.person.request('retention/set', {
      classes: { action: period, grant: period, denial: period, protected: period },
    });
    await rig.restart();
    for (const filter of [{ task: 'INC-GONE' }, { identifier: 'in_gone' }]) {
      assert.deepEqual(await rig.log({ ledger, ...filter }), []);
    }
    assert.deepEqual(await rig.log({ ledger, grant: held.grant }), heldRecords);
    assert.equal(
      (await verify((await exported({ case: 'LEGAL-1' })).text)).bundle?.grants[0].completeness,
      'complete',
    );
    assertHas(await verdictOn(ledger), { ok: true });

    const notes = join(rig.home, ledger, 'erasures');
    writeFileSync(notes, readFileSync(notes, 'utf8').replace(/^action\n\[\[\d+/m, 'action\n[[0'));
    assertHas(await verdictOn(ledger), { first_error: 'unannounced_erasure' });
  });

  it('still verifies after a pass that fails half way, and keeps what a hold placed meanwhile covers', async () => {
    await rig.incident('INC-SEALED', 'in_sealed');
    await seal();
    await rig.incident('INC-GONE', 'in_gone');
    const held = await rig.incident('INC-HELD', 'in_held');
    const ledger = await succeed();
    await resume();
    rig.clock.sleep(401 * day);

    beforeRename = (path) => assert.ok(!(path.includes(ledger) && path.endsWith('.journal')), 'EIO');
    assertHas(await rig.person.request('retention/run', {}), { result: 'failed' });
    assertHas(await verdictOn(ledger), { ok: true });

    beforeRename = () => undefined;
    await rig.restart();
    let placing: Promise<unknown> | undefined;
    // The pass has made its plan, and is erasing the first class.
    beforeRename = (path) => {
      if (path.endsWith('erasures')) placing ??= rig.hold('LEGAL-1', { task: 'INC-HELD' });
      return placing && eventually(async () => assert.ok((await rig.log({ kind: ['hold_placed'] }))[0]));
    };
    await rig.pass();
    await placing;
    assertHas(await verdictOn(ledger), { ok: true });
    assert.deepEqual(await rig.log({ ledger, task: 'INC-GONE' }), []);
    assert.ok((await rig.kinds({ ledger, grant: held.grant })).includes('grant_closed'));
    assertHas((await rig.pass()).grant, { erased: 0 });
  });

  it('gives no part that is past its period to a bundle while erasure is suspended', async () => {
    const { grant } = await rig.incident('INC-1', 'in_old');
    await rig.person.request('retention/set', { classes: { denial: { period: '30d' } } });
    await succeed();
    rig.clock.sleep(181 * day);
    const { text } = await exported({ grant, reveal: true });
    assert.doesNotMatch(text + JSON.stringify(disclosed(text)), /in_old/);
    assert.equal((await verify(text)).bundle?.grants[0].completeness, 'partly_erased');
  });

  for (const when of ['before', 'after']) {
    it(`loses nothing to a jump of the clock ${when} the succession, until the clock is confirmed`, async () => {
      await rig.incident('INC-1');
      if (when === 'after') await succeed();
      rig.clock.jump(500 * day);
      await rig.pass({ dry_run: true });
      if (when === 'before') await succeed();
      await resume();
      assertHas((await rig.pass()).action, { erased: 0, deferred: 2 });
      assertHas((await rig.pass({ trust_clock: true })).action, { erased: 2, deferred: 0 });
    });
  }

  for (const file of ['journal', 'segment']) {
    it(`with a damaged byte in a ${file} is read past it, says so in every export, and is still erased from`, async () => {
      await rig.incident('INC-BEFORE');
      await rig.person.request('audit/checkpoint', {});
      const damaged = await rig.incident('INC-DAMAGED');
      const after = await rig.incident('INC-AFTER');
      if (file === 'segment') await seal();
      await rig.hold('LEGAL-1', { task: 'INC-AFTER' });
      await rig.person.request('audit/checkpoint', {});
      const [seq, all] = [await seqOf(damaged.call), await rig.log()];
      const readable = all.filter((record) => record.seq !== seq);
      flipByte(rig.ledgerDir, seq);
      // A search that ends its thread, as happens to an idle one, reads the segment afresh.
      rig.clock.advance(20_000);

      const newest = await rig.person.request('log/read', { newest_first: true });
      assert.deepEqual(newest.records, readable.toReversed());
      assertHas(newest.damage, { unreadable: [[seq, seq]] });
      assertHas(await rig.person.request('log/count', {}), { count: readable.length, damage: newest.damage });
      const page = await rig.person.request('log/read', { offset: seq - 1, limit: 2 });
      assert.deepEqual(
        page.records.map((record) => record.seq),
        [seq - 1, seq + 1],
      );

      const ledger = await succeed();
      const gap = `The earlier ledger ${ledger} is damaged. Record ${seq} cannot be read.`;
      const bundle = await exported({ case: 'LEGAL-1' });
      assert.deepEqual(bundle.incomplete, [gap]);
      assert.match(bundle.text, /This file .* whole/);
      const findings = (await verify(bundle.text)).bundle;
      assertHas(findings!, { incomplete: [gap] });
      assertHas(findings?.grants[0], { grant: after.grant, completeness: 'unproved' });
      assert.equal((await verify((await exported({ task: 'INC-BEFORE' })).text)).ok, true);
      const [first] = jsonLines((await exported({ format: 'jsonl', grant: damaged.grant })).text);
      assertHas(first, { kind: 'exported', incomplete: [gap] });
      await rig.incident('INC-NEW');
      assertHas(await exported({ task: 'INC-NEW' }), { notes: [gap] });

      const verdict = await verdictOn(ledger);
      await resume();
      rig.clock.sleep(401 * day);
      assertHas((await rig.pass()).action, { erased: 5, held: 2 });
      assertHas((await rig.pass()).action, { erased: 0, held: 2 });
      assert.deepEqual(await verdictOn(ledger), verdict);
      assert.match(
        (await rig.person.request('retention/show', {})).warnings.join(),
        /cannot be read, so retention leaves/,
      );
    });
  }

  it('with a segment that SQLite cannot read whole gives the rows on its other pages, and is not rewritten', async () => {
    for (let n = 0; n < 4; n++) await rig.incident(`INC-${n}`);
    await seal();
    const ledger = await succeed();
    const path = join(rig.home, ledger, '000000000000.sqlite');
    const bytes = readFileSync(path);
    const pageSize = 16_384;
    writeFileSync(path, bytes.fill(0xff, 3 * pageSize, 4 * pageSize));

    const { records, damage } = await rig.person.request('log/read', { ledger });
    const [[first, last]] = damage!.unreadable;
    assert.deepEqual(
      [first - 1, last + 1].map((seq) => records.some((record) => record.seq === seq)),
      [true, true],
    );
    await resume();
    rig.clock.sleep(401 * day);
    const { action } = await rig.pass();
    assert.ok(action.needed > 0 && action.erased === 0);
    assert.deepEqual(readFileSync(path), bytes);
    assert.deepEqual(await rig.log({ ledger, kind: ['call_intent'] }), []);
  });

  it('that was rolled back says which records it lacks, and that stays with its exports', async () => {
    const { older, kept, had } = await copyHalfWay();
    await rig.restart(() => {
      rmSync(rig.ledgerDir, { recursive: true });
      cpSync(older, rig.ledgerDir, { recursive: true });
    });
    assertHas((await rig.person.request('log/count', {})).damage, { unreadable: [[kept, had - 1]] });
    await succeed();
    assert.match(
      (await exported({ task: 'INC-1' })).incomplete?.join() ?? '',
      new RegExp(`Records ${kept} to ${had - 1} cannot be read`),
    );
  });

  it('says that its last record is lost, though no checkpoint covered it', async () => {
    const agent = rig.agent();
    await rig.call(agent, await rig.open(agent, 'INC-1'), '/invoices/in_1');
    const { seq } = (await rig.log()).at(-1)!;
    flipByte(rig.ledgerDir, seq);
    assertHas(await rig.person.request('audit/verify', {}), { state: 'damaged', first_bad_seq: seq });
    const ledger = await succeed();
    const { records, damage } = await rig.person.request('log/read', { ledger });
    assert.equal(records.at(-1)?.seq, seq - 1);
    assertHas(damage, { unreadable: [[seq, seq]] });
    assert.match((await exported({ task: 'INC-1' })).incomplete?.join() ?? '', /cannot be read/);
    rig.reported.length = 0;
  });

  it('is not taken for whole once an older copy or another ledger has taken its place', async () => {
    const { older, kept, had } = await copyHalfWay();
    const ledger = await succeed();
    for (const task of ['INC-2', 'INC-3', 'INC-4']) await rig.incident(task);
    const next = await succeed();

    for (const [source, expected] of [
      [older, { unreadable: [[kept, had - 1]] }],
      [join(rig.home, next), { message: 'Its folder holds another ledger’s records.' }],
    ] as const) {
      rmSync(join(rig.home, ledger), { recursive: true });
      cpSync(source, join(rig.home, ledger), { recursive: true });
      assertHas((await rig.person.request('log/count', { ledger })).damage, expected);
      assert.ok((await exported({ format: 'csv', ledger })).incomplete);
    }
  });

  it('whose files cannot be opened is named as damaged, and stops no hold, search or export', async () => {
    await rig.incident('INC-1');
    const had = (await rig.log()).length;
    const ledger = await succeed();
    const { grant } = await rig.incident('INC-2');
    for (const name of ['000000000000.journal', 'checkpoints']) {
      rmSync(join(rig.home, ledger, name));
      mkdirSync(join(rig.home, ledger, name));
      const [{ damage }] = (await rig.person.request('log/ledgers', {})).ledgers;
      assertHas(damage, { unreadable: [[0, had - 1]] });
      assert.ok((await rig.hold('LEGAL-1', { task: 'INC-2' })).records);
      assert.equal((await verify((await exported({ grant })).text)).ok, true);
      // A backup that left the file out would pass for whole.
      const backup = { file: join(scratch(), 'backup'), passphrase: 'correct horse battery staple' };
      await assert.rejects(rig.person.request('store/backup', backup), { message: /EISDIR/ });
    }
  });

  it('loses captured content whose approval cannot be read', async () => {
    const terms = { readers: ['on-call'], reason: 'Look', expires: '7d', review: '2d' };
    await rig.person.request('capture/approve', { case: 'SEC-1', selector: { task: 'INC-1' }, ...terms });
    await rig.incident('INC-1');
    const [{ seq }] = await rig.log({ kind: ['capture_approved'] });
    await rig.restart(() => flipByte(rig.ledgerDir, seq));
    await succeed();
    await resume();
    rig.clock.sleep(8 * day);
    assertHas((await rig.pass()).capture, { erased: 1 });
  });

  it('hands on the keys as the broker knew them, whichever of their records is damaged', async () => {
    await rig.enrol('leaver', ['approve']);
    const listed = async () => (await rig.person.request('approver/list', {})).approvers;
    const { key } = (await listed()).find(({ person }) => person === 'leaver')!;
    await rig.person.request('approver/remove', { key });
    const before = await listed();
    const changes = await rig.log({ kind: ['approver_enrolled', 'approver_removed'] });
    for (const { seq } of [changes[0], changes.at(-1)!]) flipByte(rig.ledgerDir, seq);
    await succeed();
    assert.deepEqual(await listed(), before);
    const { grant } = await rig.incident('INC-1');
    assert.equal((await verify((await exported({ grant })).text)).ok, true);
  });

  it('has lost whole grants to retention, and a report says so', async () => {
    await rig.incident('INC-1');
    await succeed();
    await resume();
    rig.clock.sleep(401 * day);
    await rig.pass();
    await rig.incident('INC-1');
    for (const next of [() => undefined, succeed]) {
      await next();
      const { markdown } = await rig.person.request('task/report', { task: 'INC-1' });
      assert.match(markdown, /An older grant of this task would not show/);
    }
  });

  it('goes into a backup and comes back, and once it is deleted no export of a case looks whole', async () => {
    const { grant } = await rig.incident('INC-1');
    await rig.hold('LEGAL-1', { task: 'INC-1' });
    const ledger = await succeed();
    const records = await rig.log({ ledger });
    const folder = scratch();
    const backup = { file: join(folder, 'backup'), passphrase: 'correct horse battery staple' };
    await rig.person.request('store/backup', backup);
    await rig.restart(async () => {
      rmSync(rig.home, { recursive: true });
      mkdirSync(rig.home);
      await restoreStore(
        { home: rig.home, dist, request: { ...backup, key_file: join(folder, 'key') } },
        rig.machine,
      );
    });
    await succeed();
    assert.deepEqual(await rig.log({ ledger }), records);
    const restored = await exported({ case: 'LEGAL-1' });
    assertHas((await verify(restored.text)).bundle?.grants[0], { grant, completeness: 'complete' });
    assert.match(restored.incomplete?.join() ?? '', /restored from a backup, and lacks whatever came after/);

    rmSync(join(rig.home, ledger), { recursive: true });
    assertHas((await rig.person.request('log/ledgers', {})).ledgers[0], { name: ledger, missing: true });
    const { text, incomplete } = await exported({ case: 'LEGAL-1' });
    assert.match(incomplete?.join() ?? '', /no longer in the store/);
    assert.deepEqual((await verify(text)).bundle?.incomplete, incomplete);
    await assert.rejects(exported({ grant }), { reason: 'not_found', message: /no longer in the store/ });
  });
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { thinOut } from '../../../server/src/store/file/checkpointer';
import { createLedger } from '../../../server/src/store/file/open';
import { parseCheckpoint } from '../../../server/src/verify/checkpoint';
import { readVerifierKey, verifyLedger } from '../../../server/src/verify/verify-ledger';
import { eventually } from '../../support/eventually';
import { dist, needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { all, call, calls, closeLedgers, contents, Seen, TestStore } from './test-store';

describe('ledger', () => {
  afterEach(closeLedgers);

  it('starts with a genesis that verifies, and is never created twice', async () => {
    const store = await TestStore.create();
    const result = await store.verify();
    assert.deepEqual([result.ok, result.records_checked, result.origin], [true, 1, 'curfew/store-1']);
    const { home, secrets, clock } = store;
    await assert.rejects(createLedger({ home, secrets, clock, store: 'other', org: '', files: fs }), {
      reason: 'already_exists',
    });
    assert.equal((await store.open()).fault, undefined);
  });

  it('keeps appends in the order of the calls, and shows each to the projections first', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    const entries = await Promise.all(
      calls(300).map(async (draft, n) => {
        const entry = await ledger.append(draft);
        assert.equal(store.seen.events[n + 1]?.n, n);
        return entry;
      }),
    );
    assert.deepEqual(await all(ledger.read({ after: 0 })), entries);
    await ledger.close();
    assert.deepEqual(await all((await store.open()).read({ after: 0 })), entries);
    assert.deepEqual(store.reported, []);
  });

  it('records a draft as it was at the call, whatever text it holds', async () => {
    const ledger = await (await TestStore.create()).open();
    const text = 'tab\t newline\n nul\0 lone \ud800 \u2028 🔑';
    const event = { kind: 'note', text, gone: undefined };
    const appended = ledger.append({ class: 'grant', event });
    event.text = 'changed';
    await appended;
    assert.deepEqual((await all(ledger.read({ kind: ['note'] })))[0]?.event, { kind: 'note', text });
  });

  it('leaves no event in the clear in any file', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    await ledger.append(call(123));
    await ledger.seal();
    await ledger.append(call(123));
    await ledger.close();
    assert.ok(contents(store.home).size >= 5);
    for (const [name, bytes] of contents(store.home)) {
      assert.doesNotMatch(bytes.toString('latin1'), /in_123|on-call|Example Ops/, name);
    }
  });

  it('checkpoints and anchors within a second of an append, and does nothing while idle', async () => {
    const store = await TestStore.create();
    let timers = 0;
    const after = store.clock.after.bind(store.clock);
    store.clock.after = (ms, run) => (timers++, after(ms, run));
    const ledger = await store.open();
    await ledger.append(call(0));
    assert.deepEqual((await store.verify()).uncovered, { first: 1, last: 1 });
    store.clock.advance(1000);
    await eventually(() => assert.equal(parseCheckpoint(store.anchored ?? '')?.size, 2));
    assert.equal((await store.verify()).uncovered, null);
    const before = contents(store.home);
    store.clock.advance(3 * 86_400_000);
    await ledger.count({});
    assert.deepEqual([timers, contents(store.home)], [1, before]);
  });

  it('never waits for the anchor, and writes only the latest checkpoint once it is free', async () => {
    const written: string[] = [];
    let free!: () => void;
    const busy = new Promise<void>((resolve) => (free = resolve));
    const write = (note: string) => (written.push(note), busy);
    const ledger = await (
      await TestStore.create()
    ).open({ anchor: { read: () => Promise.resolve(undefined), write } });
    for (const draft of calls(3)) await ledger.append(draft).then(() => ledger.checkpoint());
    assert.equal(written.length, 1);
    free();
    await ledger.close();
    assert.deepEqual(
      written.map((note) => parseCheckpoint(note)?.size),
      [1, 4],
    );
  });

  it('keeps few checkpoints, and one close before any record', () => {
    let kept: { size: number }[] = [];
    for (let size = 1; size <= 100_000; size++) kept = thinOut([...kept, { size }]);
    assert.ok(kept.length < 60);
    for (const [index, { size }] of kept.slice(1).entries()) {
      assert.ok(size - kept[index].size <= Math.max(1, (100_000 - size) / 2));
    }
  });

  it('seals a full journal by itself, and stays verifiable meanwhile', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    const appended = Promise.all(calls(8500).map(({ event }) => ledger.append({ class: 'action', event })));
    while (ledger.size <= 8500 || existsSync(join(store.dir, '000000000000.journal'))) {
      assert.equal((await store.verify()).message, null);
    }
    await appended;
    await ledger.close();
    assert.equal(store.paths('.sqlite').length, 1);
    assert.equal((await store.verify()).records_checked, 8501);
  });

  it('seals a journal that is a day old', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    store.clock.advance(86_400_000);
    await ledger.append(call(0));
    await ledger.close();
    assert.deepEqual([store.paths('.sqlite').length, store.paths('.journal').length], [1, 1]);
  });

  it('writes a long list to the snapshot in pieces, and starts from all of them', async () => {
    const store = await TestStore.create();
    const [before, after] = [new Seen(), new Seen()].map((seen) =>
      Object.assign(seen, { savesCopies: true }),
    );
    const ledger = await store.open({ projections: [before, new Seen()] });
    await Promise.all(calls(250).map((draft) => ledger.append(draft)));
    await ledger.close();
    await store.open({ projections: [after, new Seen()] });
    assert.deepEqual([after.applied, after.events.length, after.events], [0, 251, before.events]);
  });

  it('starts from the snapshot, and rebuilds when the caches are gone or a projection changes', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    await Promise.all(calls(5).map((draft) => ledger.append(draft)));
    await ledger.seal();
    await ledger.append(call(5));
    await ledger.close();
    const { events } = store.seen;

    await (await store.open()).close();
    assert.deepEqual([store.seen.applied, store.seen.events], [0, events]);
    const renamed = Object.assign(new Seen(), { name: 'seen-2' });
    await (await store.open({ projections: [renamed] })).close();
    assert.deepEqual([renamed.applied, renamed.events], [7, events]);
    rmSync(join(store.home, 'cache'), { recursive: true });
    const rebuilt = await store.open();
    assert.deepEqual([store.seen.events, await rebuilt.count({ grant: 'g0' })], [events, 2]);
    await rebuilt.close();
    assert.deepEqual([...contents(join(store.home, 'cache')).keys()], ['000000000000.index', 'snapshot']);
  });

  it('finds a journal’s records after a start, from before its snapshot and after', async () => {
    const store = await TestStore.create();
    const first = await store.open();
    await Promise.all(calls(3).map((draft) => first.append(draft)));
    await first.seal();
    await Promise.all(calls(3, 3).map((draft) => first.append(draft)));
    await first.close();
    const second = await store.open();
    await Promise.all(calls(3, 6).map((draft) => second.append(draft)));

    // Left open, as by a crash. The snapshot would not vouch for a copy's segment.
    const ledger = await store.open();
    const found = await all(ledger.read({ grant: 'g1' }));
    assert.deepEqual([store.seen.applied, found.map(({ event }) => event?.n)], [3, [1, 4, 7]]);
  });

  it('tells subscribers of durable entries until they cancel, whatever one throws', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    const heard: number[] = [];
    ledger.subscribe(() => assert.fail('a broken subscriber'));
    const cancel = ledger.subscribe(({ seq }) => heard.push(seq));
    await ledger.append(call(0));
    cancel();
    await ledger.append(call(1));
    assert.deepEqual([heard, store.reported.length], [[1], 2]);
  });

  it('finishes the appends in hand when closed, and refuses later ones', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    await Promise.all([ledger.append(call(0)), ledger.close()]);
    await assert.rejects(ledger.append(call(1)), { reason: 'ledger_unavailable' });
    assert.equal((await store.verify()).last_good_checkpoint?.size, 2);
  });

  it('changes its signing key so that the old verifier key and the new both verify it', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    const [oldKey, checkpoint] = [ledger.verifierKey, await ledger.checkpoint()];
    const newKey = await ledger.changeSigningKey({ by: 'on-call' });
    await ledger.close();
    assert.notEqual(newKey, oldKey);
    assert.equal(await readVerifierKey(store.dir, { dist }), newKey);
    for (const key of [oldKey, newKey]) assert.equal((await store.verify({ key, checkpoint })).message, null);
    assert.ok(!store.vault.get('ledger/keys')!.includes(oldKey));
    assert.equal((await store.open()).fault, undefined);
  });

  it('copies itself whole and under a checkpoint while appends go on', async () => {
    const ledger = await (await TestStore.create()).open();
    await ledger.append(call(0));
    await ledger.seal();
    await ledger.append(call(1));
    const to = scratch();
    const [checkpoint] = await Promise.all([
      ledger.copy(async (copy) => {
        for await (const { name, bytes } of copy.files) writeFileSync(join(to, name), bytes);
        return copy.checkpoint;
      }),
      ...calls(2000).map((draft) => ledger.append(draft)),
    ]);
    const result = await verifyLedger(to, { dist, checkpoint });
    assert.deepEqual([result.message, result.uncovered, result.torn_tails], [null, null, []]);
    assert.equal(result.records_checked, parseCheckpoint(checkpoint)?.size);
  });

  describe('a sealed segment', () => {
    needsProgram('sqlite3', 'apt-get install sqlite3');

    it('opens in sqlite3, with the hashes of its records', async () => {
      const store = await TestStore.create();
      const ledger = await store.open();
      const { hash } = await ledger.append(call(0));
      await ledger.seal();
      const sql =
        "PRAGMA integrity_check; SELECT hash, envelope ->> '$.parts[1].class' FROM records WHERE seq = 1";
      const output = execFileSync('sqlite3', ['-readonly', store.paths('.sqlite')[0], sql], {
        encoding: 'utf8',
      });
      assert.equal(output, `ok\n${hash}|protected\n`);
    });
  });
});

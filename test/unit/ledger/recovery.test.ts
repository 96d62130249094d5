import assert from 'node:assert/strict';
import { readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Draft } from '../../../server/src/store/ledger';
import { verifyLedger } from '../../../server/src/verify/verify-ledger';
import { dist } from '../../support/programs';
import { all, call, calls, closeLedgers, contents, storedParts, TestStore } from './test-store';

const governance = (kind: string): Draft => ({ class: 'governance', event: { kind } });
const unavailable = { reason: 'ledger_unavailable' };

function spoil(path: string, at: string | Buffer) {
  const bytes = readFileSync(path);
  bytes[bytes.indexOf(at)] ^= 1;
  writeFileSync(path, bytes);
}

describe('opening a ledger after a crash', () => {
  afterEach(closeLedgers);

  /** Record 1 is under a checkpoint. Then come a batch of record 2, and one of 3 and 4. */
  async function crashed() {
    const store = await TestStore.create();
    const ledger = await store.open();
    await ledger.append(call(0));
    await ledger.checkpoint();
    await ledger.append(call(1));
    await Promise.all(calls(2, 2).map((draft) => ledger.append(draft)));
    const copy = store.copy();
    return { store: copy, journal: copy.paths('.journal')[0] };
  }

  it('sets a torn tail aside, records it once, and raises no alarm', async () => {
    const { store, journal } = await crashed();
    truncateSync(journal, statSync(journal).size - 10);
    const before = await store.verify();
    assert.deepEqual(
      [before.ok, before.torn_tails.map(({ seq, set_aside }) => [seq, set_aside])],
      [true, [[4, false]]],
    );
    await (await store.open()).close();
    await (await store.open()).close();
    assert.deepEqual(store.seen.kinds.slice(3), ['intent', 'torn_tail']);
    const after = await store.verify();
    assert.deepEqual([after.ok, after.torn_tails], [true, [{ ...before.torn_tails[0], set_aside: true }]]);
  });

  it('takes a hole anywhere in the last batch as torn', async () => {
    const { store, journal } = await crashed();
    spoil(journal, '"seq":3');
    assert.equal((await store.open()).fault, undefined);
    assert.deepEqual(store.seen.kinds, ['genesis', 'intent', 'result', 'torn_tail']);
  });

  it('takes a hole before the last batch as damage, though no checkpoint covers it', async () => {
    const { store, journal } = await crashed();
    spoil(journal, '"seq":2');
    assert.match((await store.open()).fault!, /Record 2 /);
  });

  it('does not open when the anchor cannot be read', async () => {
    const { store } = await crashed();
    const anchor = { read: () => Promise.reject(new Error('locked')), write: () => assert.fail() };
    await assert.rejects(store.open({ anchor }), /locked/);
  });
});

describe('a damaged ledger', () => {
  afterEach(closeLedgers);

  /** Records 0 to 4 are in a segment. */
  async function stopped() {
    const store = await TestStore.create();
    const ledger = await store.open();
    await ledger.append(governance('key_enrolled'));
    await ledger.append(call(0));
    const good = await ledger.checkpoint();
    await ledger.append(call(1));
    await ledger.append(governance('hold_placed'));
    await ledger.seal();
    await ledger.append(governance('key_removed'));
    await ledger.close();
    const [part] = await storedParts(store, 'action', [3]);
    return { store, good, damage: () => spoil(store.paths('.sqlite')[0], part) };
  }

  it('opens with a fault despite its snapshot, reads up to the damage, and is left as it is', async () => {
    const { store, damage } = await stopped();
    damage();
    const [files, anchored] = [contents(store.dir), store.anchored];
    const ledger = await store.open();
    assert.match(ledger.fault!, /Record 3 /);
    assert.deepEqual(store.seen.kinds, ['genesis', 'key_enrolled', 'intent', 'hold_placed', 'key_removed']);
    assert.deepEqual([await all(ledger.scan({})), await ledger.count({ person: 'on-call' })], [[0, 1, 2], 1]);
    assert.equal((await all(ledger.read({}))).length, 3);
    await assert.rejects(ledger.append(call(9), { reserved: true }), unavailable);
    await assert.rejects(ledger.checkpoint(), unavailable);
    await assert.rejects(ledger.erase({ class: 'action', ranges: [[2, 2]] }), unavailable);
    await ledger.close();
    assert.deepEqual([contents(store.dir), store.anchored], [files, anchored]);
  });

  it('stops taking appends when a read finds a segment changed under it', async () => {
    const { store, damage } = await stopped();
    const ledger = await store.open();
    damage();
    await assert.rejects(all(ledger.read({})), unavailable);
    await assert.rejects(ledger.append(call(9)), unavailable);
  });

  it('does not seal a journal that was changed under it', async () => {
    const { store } = await stopped();
    const ledger = await store.open();
    spoil(store.paths('.journal')[0], '"seq":5');
    await assert.rejects(ledger.seal(), unavailable);
    assert.deepEqual([ledger.fault, store.paths('.sqlite').length], ['Record 5 was changed.', 1]);
  });

  it('is succeeded by one that names the last good checkpoint and carries governance forward', async () => {
    const { store, good, damage } = await stopped();
    damage();
    const files = contents(store.dir);
    const old = await store.open();
    const { keptAt, carried } = await old.succeed({ by: 'on-call' });
    assert.deepEqual([contents(keptAt), carried], [files, 3]);
    assert.equal((await verifyLedger(keptAt, { dist })).first_bad_seq, 3);

    const ledger = await store.open();
    assert.deepEqual(store.seen.kinds, [
      'genesis',
      'key_enrolled',
      'hold_placed',
      'key_removed',
      'succession',
    ]);
    assert.equal(store.seen.events[4]?.by, 'on-call');
    assert.equal(JSON.parse((await ledger.disclose(4)).envelope).public.checkpoint, good);
    await ledger.append(call(9));
    assert.equal((await store.verify({ key: old.verifierKey })).message, null);
    assert.equal((await store.verify({ checkpoint: good })).first_error, 'wrong_origin');

    await ledger.close();
    rmSync(store.dir, { recursive: true });
    renameSync(keptAt, store.dir);
    assert.ok((await store.open()).fault);
  });

  it('shows by its anchor that it was rolled back, and succession ends that', async () => {
    const { store } = await stopped();
    const backup = store.copy();
    const ledger = await store.open();
    await ledger.append(call(9));
    await ledger.close();
    backup.anchored = store.anchored;
    assert.equal((await backup.verify()).ok, true);
    const restored = await backup.open();
    assert.match(restored.fault!, /Record 6 is missing. The anchor/);
    await restored.succeed();
    assert.equal((await backup.open()).fault, undefined);
  });

  const losses: Record<string, (store: TestStore) => void> = {
    checkpoints: ({ dir }) => rmSync(join(dir, 'checkpoints')),
    segment: (store) => rmSync(store.paths('.sqlite')[0]),
    "segment's header": (store) => spoil(store.paths('.sqlite')[0], 'SQLite'),
    folder: ({ dir }) => rmSync(dir, { recursive: true }),
  };
  for (const [name, lose] of Object.entries(losses)) {
    it(`can be succeeded after the loss of its ${name}`, async () => {
      const { store } = await stopped();
      lose(store);
      const ledger = await store.open();
      assert.ok(ledger.fault);
      await ledger.succeed();
      assert.equal((await store.open()).fault, undefined);
      assert.equal(store.seen.kinds.includes('key_removed'), name !== 'folder');
    });
  }
});

describe('opening a ledger with no snapshot', () => {
  afterEach(closeLedgers);

  it('notes progress at each segment, and none at the next start', async () => {
    const store = await TestStore.create();
    const ledger = await store.open();
    for (const draft of calls(3)) await ledger.append(draft).then(() => ledger.seal());
    await ledger.close();
    rmSync(join(store.home, 'cache', 'snapshot'));
    for (const expected of [3, 0]) {
      let noted = 0;
      await (await store.open({ noteProgress: () => noted++ })).close();
      assert.equal(noted, expected);
    }
  });
});

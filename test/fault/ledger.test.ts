import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';
import type { Draft, Entry } from '../../server/src/store/ledger';
import type { FileLedger } from '../../server/src/store/file/file-ledger';
import { eventually } from '../support/eventually';
import { FaultyFiles, type Loss, losses } from '../support/faulty-files';
import { soak, some } from '../support/soak';
import { all, call, calls, closeLedgers, contents, storedParts, TestStore } from '../unit/ledger/test-store';

/** What the ledger has told its callers. */
class Told {
  kept: Entry[] = [];
  refused: unknown[] = [];
  erased = false;

  async append(ledger: FileLedger, draft: Draft, reserved = false) {
    await ledger.append(draft, { reserved }).then(
      (entry) => this.kept.push(entry),
      (error: unknown) => this.refused.push((expectUnavailable(error), draft.event.n)),
    );
  }

  copy() {
    return Object.assign(new Told(), {
      kept: [...this.kept],
      refused: [...this.refused],
      erased: this.erased,
    });
  }
}

function expectUnavailable(error: unknown) {
  assert.equal((error as { reason?: string }).reason, 'ledger_unavailable', String(error));
}

const works: Record<string, (ledger: FileLedger, told: Told, disk: FaultyFiles) => Promise<unknown>> = {
  append: async (ledger, told) => {
    await told.append(ledger, call(10));
    await Promise.all(calls(3, 11).map((draft) => told.append(ledger, draft)));
  },
  'append to the reserve': async (ledger, told, disk) => {
    disk.full = true;
    for (const draft of calls(2, 10)) await told.append(ledger, draft, true);
    disk.full = false;
  },
  checkpoint: (ledger, told) => told.append(ledger, call(10)).then(() => ledger.checkpoint()),
  seal: (ledger) => ledger.seal(),
  erasure: async (ledger, told) => {
    await ledger.erase({ class: 'protected', ranges: [[2, 3]] });
    told.erased = true;
  },
  'signing key change': (ledger) => ledger.changeSigningKey(),
};

describe('ledger under faults', function () {
  this.timeout(soak ? 0 : 120_000);
  afterEach(closeLedgers);

  /** Records 1 and 2 are in a segment, and 3 and 4 in the journal. */
  let template: TestStore;
  let doomed: Buffer[];

  before(async () => {
    template = await TestStore.create();
    const ledger = await template.open();
    for (const draft of calls(2)) await ledger.append(draft);
    await ledger.seal();
    for (const draft of calls(2, 2)) await ledger.append(draft);
    await ledger.close();
    doomed = await storedParts(template, 'protected', [2, 3]);
  });

  /** The work, one more append, and a shutdown, which checkpoints and snapshots. */
  async function run(
    name: string,
    before: (index: number, store: TestStore, disk: FaultyFiles, told: Told) => unknown,
  ) {
    const store = template.copy();
    const [disk, told] = [new FaultyFiles(store.home), new Told()];
    const ledger = await store.open({ files: disk.files });
    // The copy's files are new to the snapshot, so the start writes another.
    await eventually(() => assert.equal(disk.operations.at(-1), 'sync cache'));
    const start = disk.operations.length;
    disk.before = (index) => before(index - start, store, disk, told);
    await works[name](ledger, told, disk).catch(expectUnavailable);
    await told.append(ledger, call(20));
    assert.equal(ledger.fault, undefined);
    await ledger.close();
    return { store, disk, told, operations: disk.operations.slice(start) };
  }

  function crashed(store: TestStore, disk: FaultyFiles, loss: Loss) {
    const after = new TestStore();
    disk.crashInto(after.home, loss);
    return Object.assign(after, { vault: new Map(store.vault), anchored: store.anchored });
  }

  async function expectRecovery(store: TestStore, told: Told, label: string) {
    assert.equal((await store.verify()).message, null, label);
    const ledger = await store.open();
    assert.equal(ledger.fault, undefined, label);
    const entries = await all(ledger.read({}));
    for (const { seq, hash } of told.kept) assert.equal(entries[seq]?.hash, hash, label);
    for (const n of told.refused) assert.ok(!entries.some(({ event }) => event?.n === n), label);
    assert.deepEqual(
      store.seen.events,
      entries.map(({ event }) => event),
      label,
    );

    const announced = store.seen.kinds.includes('erasure');
    assert.ok(announced || !told.erased, label);
    assert.deepEqual(
      entries.filter(({ erased }) => erased.length > 0).map(({ seq }) => seq),
      announced ? [2, 3] : [],
      label,
    );
    assert.equal(await ledger.count({ identifier: 'in_1' }), announced ? 0 : 1, label);
    await ledger.append(call(30));
    await ledger.close();
    const everything = Buffer.concat([...contents(store.home).values()]);
    for (const part of doomed) {
      assert.equal(
        everything.includes(part) || everything.includes(part.toString('base64')),
        !announced,
        label,
      );
    }

    const result = await store.verify();
    assert.deepEqual([result.message, result.uncovered, store.reported], [null, null, []], label);
    assert.equal(
      result.torn_tails.length,
      store.seen.kinds.filter((kind) => kind === 'torn_tail').length,
      label,
    );
    rmSync(store.home, { recursive: true });
  }

  for (const name of Object.keys(works)) {
    it(`loses nothing and raises no alarm when killed during ${name}`, async () => {
      const { operations } = await run(name, () => false);
      const chosen = some(
        operations.flatMap((_, index) => losses.map((loss) => ({ index, loss }))),
        3,
      );
      const crashes: [TestStore, Told, string][] = [];
      await run(name, (at, store, disk, told) => {
        for (const { loss } of chosen.filter(({ index }) => index === at)) {
          crashes.push([
            crashed(store, disk, loss),
            told.copy(),
            `before ${at}: ${operations[at]}, losing ${loss}`,
          ]);
        }
      });
      assert.ok(crashes.length >= 3);
      for (const crash of crashes) await expectRecovery(...crash);
    });

    it(`keeps its word and carries on when a file operation fails during ${name}`, async () => {
      const { operations } = await run(name, () => false);
      for (const index of some([...operations.keys()], 2)) {
        const { store, disk, told } = await run(name, (at) => at === index);
        const label = `failing ${index}: ${operations[index]}`;
        await expectRecovery(crashed(store, disk, 'unsynced'), told, label);
        for (const error of store.reported.splice(0)) assert.match(String(error), /EIO|ENOSPC/, label);
        if (soak) await expectRecovery(store, told, label);
      }
    });
  }

  it('has one whole ledger or the other when killed during a succession', async () => {
    const store = template.copy();
    const disk = new FaultyFiles(store.home);
    const ledger = await store.open({ files: disk.files });
    await ledger.append({ class: 'governance', event: { kind: 'hold_placed' } });
    const crashes: TestStore[] = [];
    disk.before = () => void crashes.push(...losses.map((loss) => crashed(store, disk, loss)));
    await ledger.succeed();
    for (const after of [...some(crashes.slice(0, -6), 2), ...crashes.slice(-6)]) {
      const reopened = await after.open();
      assert.equal(reopened.fault, undefined);
      assert.ok(after.seen.kinds.includes('hold_placed'));
      await reopened.close();
    }
  });

  it('gets over one failed write, though appends come in every turn of the event loop', async () => {
    const store = template.copy();
    const [disk, told] = [new FaultyFiles(store.home), new Told()];
    const ledger = await store.open({ files: disk.files });
    await eventually(() => assert.equal(disk.operations.at(-1), 'sync cache'));
    const failing = disk.operations.length + 20;
    disk.before = (index) => index === failing;
    const appends: Promise<void>[] = [];
    const appendUntil = async (enough: () => boolean) => {
      while (!enough()) {
        appends.push(told.append(ledger, call(appends.length)));
        await turn();
      }
    };
    await appendUntil(() => told.refused.length > 0);
    const later = appends.length;
    await appendUntil(() => appends.length === later + 50);
    await Promise.all(appends);
    assert.deepEqual(
      told.refused.filter((n) => Number(n) >= later),
      [],
    );
  });

  it('refuses calls on a full disk, still records ends, and resumes when space returns', async () => {
    const store = template.copy();
    const [disk, told] = [new FaultyFiles(store.home), new Told()];
    let ledger = await store.open({ files: disk.files });
    disk.full = true;
    await Promise.all([told.append(ledger, call(10)), told.append(ledger, call(11), true)]);
    await told.append(ledger, call(12));
    await assert.rejects(ledger.checkpoint(), { reason: 'ledger_unavailable' });
    await ledger.close();
    ledger = await store.open({ files: disk.files });
    await told.append(ledger, call(13), true);
    await told.append(ledger, call(14));
    disk.full = false;
    await told.append(ledger, call(15));
    disk.full = true;
    await told.append(ledger, { ...call(16), diagnostic: { text: 'x'.repeat(700_000) } }, true);
    await told.append(ledger, { ...call(17), diagnostic: { text: 'x'.repeat(700_000) } }, true);
    assert.deepEqual(told.refused, [10, 12, 14]);
    await expectRecovery(crashed(store, disk, 'unsynced'), told, 'after a full disk');
  });

  it('says that an end is not durable when nothing at all can be written', async () => {
    const store = template.copy();
    const [disk, told] = [new FaultyFiles(store.home), new Told()];
    const ledger = await store.open({ files: disk.files });
    await told.append(ledger, call(10));
    disk.before = () => true;
    await told.append(ledger, call(11), true);
    disk.before = () => false;
    await told.append(ledger, call(12));
    assert.deepEqual(told.refused, [11]);
    await expectRecovery(crashed(store, disk, 'nothing'), told, 'after a dead disk');
  });
});

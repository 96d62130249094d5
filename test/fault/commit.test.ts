import assert from 'node:assert/strict';
import * as fs from 'node:fs/promises';
import { isCommitted, journalLines } from '../../server/src/verify/journal';
import { FaultyFiles, losses } from '../support/faulty-files';
import { soak, some } from '../support/soak';
import { all, call, calls, closeLedgers, TestStore } from '../unit/ledger/test-store';

const unavailable = { reason: 'ledger_unavailable' };
const numbersIn = ({ seen }: TestStore) => seen.events.flatMap((event) => event?.n ?? []) as number[];

describe('a commit of several records', function () {
  this.timeout(soak ? 0 : 120_000);
  afterEach(closeLedgers);

  /** One write, under no checkpoint, holds a commit of event 0, one of 1 to 3, and one of 4 and 5. */
  async function written() {
    const first = await TestStore.create();
    const ledger = await first.open();
    const [path] = first.paths('.journal');
    const start = (await fs.stat(path)).size;
    await Promise.all(
      [calls(1), calls(3, 1), calls(2, 4)].map((drafts) => ledger.commit(drafts, ledger.head)),
    );
    const journal = await fs.readFile(path);
    const lineEnds = [...journalLines(journal, start)].map(({ end }) => end);
    /** How many events lie in the commits that end by this byte. */
    const wholeBy = (at: number) => [6, 4, 1].find((count) => lineEnds[count - 1] <= at) ?? 0;
    return { store: first.copy(), journal, start, lineEnds, wholeBy };
  }

  const tears: Record<string, (journal: Buffer, at: number) => Buffer> = {
    'cut short': (journal, at) => journal.subarray(0, at),
    'cut short in reserved space': (journal, at) => Buffer.from(journal).fill(0, at),
    'left with a hole': (journal, at) => Buffer.from(journal).fill(0, at, at + 1),
  };
  for (const [name, tear] of Object.entries(tears)) {
    it(`is there whole or not at all when its write is ${name} at any byte`, async () => {
      const { store, journal, start, lineEnds, wholeBy } = await written();
      const bytes = Array.from({ length: journal.length - start }, (_, index) => start + index);
      for (const at of bytes) {
        const torn = tear(journal, at);
        const lines = [...journalLines(torn, start)];
        const kept = lines.findIndex((line) => !isCommitted(torn, line));
        assert.equal(kept < 0 ? lines.length : kept, wholeBy(at), `byte ${at}`);
      }

      // A start takes too long to try at every byte, unless in a soak.
      const nearLineEnds = lineEnds.slice(0, -1).flatMap((end) => [end - 1, end, end + 1]);
      for (const at of [...nearLineEnds, ...some(bytes, 5)]) {
        const crashed = store.copy();
        await fs.writeFile(crashed.paths('.journal')[0], tear(journal, at));
        const { message, records_checked } = await crashed.verify();
        assert.deepEqual([message, records_checked], [null, 1 + wholeBy(at)], `byte ${at}`);
        const ledger = await crashed.open();
        await ledger.append(call(9));
        assert.deepEqual(numbersIn(crashed), [...[0, 1, 2, 3, 4, 5].slice(0, wholeBy(at)), 9], `byte ${at}`);
        await ledger.close();
        assert.equal((await crashed.verify()).message, null, `byte ${at}`);
        await fs.rm(crashed.home, { recursive: true });
      }
    });
  }

  it('is damage, and no torn tail, when it is cut under a checkpoint', async () => {
    const { store, lineEnds } = await written();
    await (await store.open()).close();
    await fs.truncate(store.paths('.journal')[0], lineEnds[1]);
    const { first_error, first_bad_seq, torn_tails } = await store.verify();
    assert.deepEqual([first_error, first_bad_seq, torn_tails], ['truncated', 3, []]);
  });

  async function onFaultyDisk() {
    const store = await TestStore.create();
    const disk = new FaultyFiles(store.home);
    return { store, disk, ledger: await store.open({ files: disk.files }) };
  }

  it('is there whole or not at all after a crash before any file operation', async () => {
    const { store, disk, ledger } = await onFaultyDisk();
    const crashes: TestStore[] = [];
    disk.before = () => {
      for (const loss of losses) {
        const after = Object.assign(new TestStore(), {
          vault: new Map(store.vault),
          anchored: store.anchored,
        });
        disk.crashInto(after.home, loss);
        crashes.push(after);
      }
    };
    await ledger.commit(calls(3), ledger.head);
    await ledger.checkpoint();
    disk.before = () => false;
    const outcomes = new Set<string>();
    for (const after of crashes) {
      assert.equal((await after.open()).fault, undefined);
      outcomes.add(numbersIn(after).join());
    }
    assert.deepEqual([...outcomes], ['', '0,1,2']);
  });

  it('shares one sync with the others that wait, and is not split however long it is', async () => {
    const { disk, ledger } = await onFaultyDisk();
    disk.operations.length = 0;
    await Promise.all([calls(2), calls(1), calls(300)].map((drafts) => ledger.commit(drafts, ledger.head)));
    assert.deepEqual(
      disk.operations.map((operation) => operation.split(' ')[0]),
      ['write', 'sync'],
    );
  });

  it('writes nothing when it expects another head', async () => {
    const ledger = await (await TestStore.create()).open();
    const stale = ledger.head;
    const first = ledger.commit(calls(2), stale);
    for (const head of [stale, stale + 1, stale + 3])
      await assert.rejects(ledger.commit(calls(2, 2), head, { reserved: true }), unavailable);
    await first;
    const entries = await ledger.commit(calls(2, 4), stale + 2);
    assert.deepEqual(await all(ledger.read({ after: stale + 1 })), entries);
  });

  it('writes nothing when another writer has moved the head', async () => {
    const store = await TestStore.create();
    const [ledger, other] = [await store.open(), await store.open()];
    await other.commit(calls(1), other.head);
    await assert.rejects(ledger.commit(calls(2, 1), ledger.head), unavailable);
    assert.equal((await store.verify()).records_checked, 2);
  });

  it('fails with the commit that it was to follow, unless it is reserved', async () => {
    const { store, disk, ledger } = await onFaultyDisk();
    const behind: Promise<unknown>[] = [];
    disk.before = () => {
      disk.before = () => false;
      behind.push(assert.rejects(ledger.commit(calls(2, 2), ledger.head), unavailable));
      behind.push(ledger.commit(calls(2, 4), ledger.head, { reserved: true }));
      return true;
    };
    await assert.rejects(ledger.commit(calls(2), ledger.head), unavailable);
    await Promise.all(behind);
    assert.deepEqual([numbersIn(store), ledger.head, ledger.size], [[4, 5], 3, 3]);
  });
});

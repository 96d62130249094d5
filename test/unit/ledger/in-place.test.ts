import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import { eventually } from '../../support/eventually';
import { FaultyFiles } from '../../support/faulty-files';
import { call, calls, closeLedgers, contents, TestStore } from './test-store';

const unavailable = { reason: 'ledger_unavailable' };

/** As rsync does it. */
function replaceWithCopy(path: string) {
  fs.cpSync(path, `${path}.copy`, { recursive: true });
  fs.rmSync(path, { recursive: true });
  fs.renameSync(`${path}.copy`, path);
}

describe('a running ledger whose files are changed under it', () => {
  afterEach(closeLedgers);

  /** Records 0 to 2 are in a segment, and record 3 is in the journal, under no checkpoint. */
  async function running(options: (store: TestStore) => object = () => ({})) {
    const store = await TestStore.create();
    const ledger = await store.open(options(store));
    for (const draft of calls(2)) await ledger.append(draft);
    await ledger.seal();
    await ledger.append(call(2));
    return { store, ledger, journal: store.paths('.journal')[0], segment: store.paths('.sqlite')[0] };
  }

  const harmless: Record<string, (store: TestStore, journal: string) => void> = {
    'its journal is replaced with a copy': (_, journal) => replaceWithCopy(journal),
    'its folder is replaced with a copy': ({ dir }) => replaceWithCopy(dir),
    'the whole store is replaced with a copy': ({ home }) => replaceWithCopy(home),
  };
  const lossy: typeof harmless = {
    'its journal is deleted': (_, journal) => fs.rmSync(journal),
    'its journal is emptied in place': (_, journal) => fs.truncateSync(journal, 0),
    'its folder is deleted': ({ dir }) => fs.rmSync(dir, { recursive: true }),
    'its folder is moved away': ({ dir }) => fs.renameSync(dir, `${dir}.moved`),
  };
  for (const [name, change] of Object.entries({ ...harmless, ...lossy })) {
    const next = name in harmless ? 'carries on' : 'has a fault';
    it(`acknowledges nothing once ${name}, and the next start ${next}`, async () => {
      const { store, ledger, journal } = await running();
      change(store, journal);
      const before = contents(store.home);
      await assert.rejects(ledger.append(call(3)), unavailable);
      await assert.rejects(ledger.append(call(4), { reserved: true }), unavailable);
      assert.match(ledger.fault!, /replaced, changed or removed/);
      await ledger.close();
      assert.deepEqual(contents(store.home), before);

      const reopened = await store.open();
      if (name in harmless) assert.deepEqual([reopened.fault, reopened.size], [undefined, 4]);
      else assert.ok(reopened.fault);
    });
  }

  it('shows at the next start that a stale copy lacks a record that no checkpoint covered', async () => {
    const { store, ledger, journal } = await running();
    fs.cpSync(journal, `${journal}.copy`);
    await ledger.append(call(3));
    fs.renameSync(`${journal}.copy`, journal);
    await ledger.close();
    assert.match((await store.open()).fault!, /Record 4 is missing/);
  });

  it('does not acknowledge a write during which the journal was replaced', async () => {
    let disk!: FaultyFiles;
    const { ledger, journal } = await running(({ home }) => ({
      files: (disk = new FaultyFiles(home)).files,
    }));
    disk.before = (_, operation) => {
      if (!/^write .*journal/.test(operation)) return;
      disk.before = () => false;
      replaceWithCopy(journal);
    };
    await assert.rejects(ledger.append(call(3)), unavailable);
  });

  it('does not write over what a second broker has appended', async () => {
    const { store, ledger } = await running();
    const second = await store.open();
    await second.append(call(3));
    await assert.rejects(ledger.append(call(4)), unavailable);
    await ledger.close();
    await second.close();
    assert.equal((await store.verify()).records_checked, 5);
  });

  it('stores no checkpoint once it has lost the lock', async () => {
    let held = true;
    const { ledger } = await running(() => ({ holdsLock: () => held }));
    held = false;
    await assert.rejects(ledger.checkpoint(), { message: /broker.lock/ });
  });

  it('starts no journal in a folder that was put back to an older state', async () => {
    const { store, ledger } = await running();
    const older = store.copy();
    await ledger.append(call(3));
    await ledger.seal();
    fs.rmSync(store.dir, { recursive: true });
    fs.cpSync(older.dir, store.dir, { recursive: true });
    await assert.rejects(ledger.append(call(4)), unavailable);
  });

  for (const change of ['rmSync', 'truncateSync'] as const) {
    it(`has a fault at its next checkpoint after ${change} of a segment`, async () => {
      const { store, ledger, segment } = await running();
      fs[change](segment);
      store.clock.advance(1000);
      await eventually(() => assert.match(ledger.fault!, /sqlite was replaced/));
    });
  }

  it('has a fault at once if the first segment that it reads after sealing is empty', async () => {
    const { ledger, segment } = await running();
    const readFirst = () => ledger.readEach([0])[Symbol.asyncIterator]().next();
    await readFirst();
    await ledger.seal();
    fs.truncateSync(segment);
    await assert.rejects(readFirst(), unavailable);
    assert.match(ledger.fault!, /was changed or removed/);
  });

  it('carries on when a segment is replaced with a copy, and writes lost checkpoints again', async () => {
    const { store, ledger, segment } = await running();
    replaceWithCopy(segment);
    fs.rmSync(join(store.dir, 'checkpoints'));
    await ledger.append(call(3));
    await ledger.close();
    assert.deepEqual([(await store.open()).fault, store.reported], [undefined, []]);
  });

  it('notices while idle, when asked', async () => {
    const { ledger, journal } = await running();
    replaceWithCopy(journal);
    await ledger.checkStorage();
    assert.ok(ledger.fault);
  });

  it('looks at the journal before and after a write, however many records share it', async () => {
    const { ledger } = await running();
    const { mock: statSync } = mock.method(fs, 'statSync');
    await Promise.all(calls(100).map((draft) => ledger.append(draft)));
    const stats = statSync.callCount();
    statSync.restore();
    assert.equal(stats, 2);
  });
});

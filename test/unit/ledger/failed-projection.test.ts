import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Entry } from '../../../server/src/store/ledger';
import { call, closeLedgers, Seen, TestStore } from './test-store';

class Failing extends Seen {
  override apply(entry: Entry) {
    if (entry.event?.n === 1) throw new Error('a bug');
    super.apply(entry);
  }
}

describe('a projection that throws', () => {
  afterEach(closeLedgers);

  it('stops the ledger, and is not saved in the snapshot', async () => {
    const store = await TestStore.create();
    const ledger = await store.open({ projections: [new Failing()] });
    await ledger.append(call(1));
    assert.match(ledger.fault!, /could not apply record 1 to seen \(a bug\)/);
    await assert.rejects(ledger.append(call(2)), { reason: 'ledger_unavailable' });
    await ledger.close();

    assert.equal((await store.open()).fault, undefined);
    assert.deepEqual(store.seen.kinds, ['genesis', 'result']);
  });

  for (const place of ['a journal', 'a segment']) {
    it(`at start-up, on a record in ${place}, opens the ledger with a fault and saves no snapshot`, async () => {
      const store = await TestStore.create();
      const ledger = await store.open();
      for (const n of [0, 1, 2]) await ledger.append(call(n));
      if (place === 'a segment') await ledger.seal();
      await ledger.close();
      rmSync(join(store.home, 'cache'), { recursive: true });

      const failed = await store.open({ projections: [new Failing()] });
      assert.match(failed.fault!, /could not apply record 2/);
      await failed.close();
      await store.open();
      assert.equal(store.seen.events.length, 4);
    });
  }

  it('as it loads a snapshot is built from the records instead', async () => {
    const store = await TestStore.create();
    const ledger = await store.open({ projections: [new Seen(), new Seen()] });
    await ledger.append(call(0));
    await ledger.close();
    const [other, choosy] = [new Seen(), new Seen()];
    choosy.load = (saved) => assert.deepEqual(saved, []);
    assert.equal((await store.open({ projections: [other, choosy] })).fault, undefined);
    for (const { kinds } of [other, choosy]) assert.deepEqual(kinds, ['genesis', 'intent']);
  });
});

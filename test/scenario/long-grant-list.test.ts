import assert from 'node:assert/strict';
import { startStore, type Store } from '../support/store';

describe('a list of grants that is larger than one answer', () => {
  let store: Store;
  const newestFirst: string[] = [];
  const idsOf = ({ grants }: { grants: { grant: string }[] }) => grants.map(({ grant }) => grant);

  before(async () => {
    store = await startStore();
    await store.addHttpTarget('ops', { url: 'http://127.0.0.1:9' });
    const agent = await store.agent();
    const allow = Array.from({ length: 64 }, (_, n) => `ops GET /${n}/${'long.'.repeat(780)}`);
    const terms = { task: 'INC-1', purpose: 'Look', duration: '5m', wait_ms: 0, allow };
    for (let made = 0; made < 36; made++) {
      const { grant } = await agent.request('grant/request', terms);
      await agent.request('grant/finish', { grant });
      newestFirst.unshift(grant);
    }
  });
  after(() => store.stop());

  it('stops at 8 MiB, counts the rest, and goes on from `before`', async () => {
    const first = await store.admin.request('grant/list', {});
    const shown = first.grants.length;
    assert.ok(JSON.stringify(first.grants).length < 8.01 * 2 ** 20);
    assert.ok(first.not_shown);
    assert.deepEqual([idsOf(first), first.not_shown], [newestFirst.slice(0, shown), 36 - shown]);

    const next = await store.admin.request('grant/list', { before: newestFirst[shown - 1], limit: 1 });
    assert.deepEqual([idsOf(next), next.not_shown], [[newestFirst[shown]], 35 - shown]);
    await assert.rejects(store.admin.request('grant/list', { before: 'g_none' }), {
      reason: 'grant_unknown',
    });
  });

  it('is printed whole by the command line, up to its --limit', async () => {
    const all = await store.json(['grant', 'list']);
    assert.deepEqual([idsOf(all), all.not_shown], [newestFirst, undefined]);
    const most = await store.json(['grant', 'list', '--limit', '35']);
    assert.deepEqual([idsOf(most), most.not_shown], [newestFirst.slice(0, 35), 1]);
  });
});

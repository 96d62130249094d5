import assert from 'node:assert/strict';
import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { settledCached, settledPerRun } from '../../server/src/core/grants/grants';
import { grantsReply } from '../../server/src/fronts/mcp/grant-reply';
import { eventually } from '../support/eventually';
import { startStore, type Store } from '../support/store';

describe('a list of grants that reaches a damaged segment', () => {
  let store: Store;
  let live: string;
  const inMemory = settledPerRun + settledCached + 1;
  const lost = 30;

  before(async () => {
    store = await startStore();
    await store.addHttpTarget('ops', { url: 'http://127.0.0.1:9' });
    const agent = await store.agent();
    live = await store.grant({ allow: ['ops GET /'] }, agent);
    // The first are large enough to fill a journal, and the rest push those out of memory.
    const large = Array.from({ length: 64 }, (_, n) => `ops GET /${n}/${'long.'.repeat(780)}`);
    for (let made = 1; made < lost + inMemory; made++) {
      const allow = made <= lost ? large : ['ops GET /'];
      const terms = {
        task: made <= lost ? 'OLD-1' : 'INC-1',
        purpose: 'Look',
        duration: '5m',
        wait_ms: 0,
        allow,
      };
      await agent.request('grant/finish', { grant: (await agent.request('grant/request', terms)).grant });
    }
    const folder = join(store.home, 'ledger');
    const names = (ending: string) => readdirSync(folder).filter((name) => name.endsWith(ending));
    await eventually(() => assert.ok(names('.sqlite').length > 0 && names('.journal').length === 1));
    appendFileSync(join(folder, names('.sqlite')[0]), 'x');
  });
  after(() => store.stop());

  it('has every grant that is in memory, the live one too, and counts the rest', async () => {
    const { grants, not_shown, unreadable } = await store.admin.request('grant/list', { limit: 1000 });
    assert.deepEqual([grants.length, not_shown, unreadable], [inMemory, lost, lost]);
    assert.deepEqual([grants.at(-1)?.grant, grants.at(-1)?.state], [live, 'active']);
  });

  it('is not shown as whole by the command line', async () => {
    const { grants, not_shown, unreadable } = await store.json(['grant', 'list', '--limit', '1000']);
    assert.deepEqual([grants.length, not_shown, unreadable], [inMemory, lost, lost]);
    const { stdout, stderr } = await store.cli(['grant', 'list', '--limit', '1000']);
    assert.ok(stdout.includes(live));
    assert.match(stderr, /30 that have ended were passed over/);
    assert.doesNotMatch(stderr, /--limit/);
  });

  it('does not say that there are none, if none can be read', async () => {
    const { stdout } = await store.cli(['grant', 'list', '--task', 'OLD-1']);
    assert.equal(stdout, 'None can be shown.\n');
    assert.doesNotMatch(grantsReply([], lost).text, /has no grant/);
  });
});

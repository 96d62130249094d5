import assert from 'node:assert/strict';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startMcp } from '../support/mcp-client';
import { startStore, type Store } from '../support/store';

const terms = { task: 'INC-482', purpose: 'Find why checkout fails', duration: '30m' };
const narrowInWide = { allow: ['api GET /api/**', 'api GET /api/customers/**'] };
const wideAroundNarrow = { allow: ['api GET /api/health'], ask: ['api GET /api/**'] };

describe('a rule that the approver drops, through the real broker', () => {
  let store: Store, api: HttpsServer;

  before(async () => {
    [store, api] = await Promise.all([startStore(), startHttpsServer()]);
    await store.addHttpTarget('api', api);
  });
  after(() => Promise.all([store.stop(), api.stop()]));

  const request = async (rules) =>
    (await store.admin.request('grant/request', { ...terms, ...rules, wait_ms: 0 })).grant;
  /** Approves with the CLI, without the second rule. */
  async function withoutSecond(rules) {
    const grant = await request(rules);
    const { code, stderr } = await store.cli(['approve', grant, '--drop', '2', '--yes']);
    assert.equal(code, 0, stderr);
    return { grant, card: stderr };
  }
  async function outcomes(grant: string, ...paths: string[]) {
    api.requests.length = 0;
    const results = [];
    for (const path of paths) {
      const call = { grant, method: 'GET', url: api.url + path, wait_for_approval: false };
      results.push((await store.admin.request('call/http', call)).outcome);
    }
    assert.deepEqual(
      api.requests.map(({ path }) => path),
      paths.filter((_, place) => results[place] === 'ok'),
    );
    return results;
  }

  it('is refused under the wider rule that was kept, also after a restart', async () => {
    const { grant } = await withoutSecond(narrowInWide);
    assert.deepEqual(await outcomes(grant, '/api/orders', '/api/customers/7'), ['ok', 'denied']);
    await store.restart();
    assert.deepEqual(await outcomes(grant, '/api/orders', '/api/Customers/7'), ['ok', 'denied']);
  });

  it('spares the kept rule that lies inside it', async () => {
    const { grant } = await withoutSecond(wideAroundNarrow);
    assert.deepEqual(await outcomes(grant, '/api/health', '/api/orders'), ['ok', 'denied']);
  });

  it('stays dropped in a renewal and in a wider grant, until that very rule is approved', async () => {
    const { grant } = await withoutSecond(narrowInWide);
    const renewal = await store.admin.request('grant/renew', { grant });
    await store.admin.approve(renewal);
    assert.deepEqual(await outcomes(renewal.id, '/api/orders', '/api/customers/7'), ['ok', 'denied']);

    const wider = await store.grant({ allow: ['api GET /**'], supersedes: renewal.id });
    assert.deepEqual(await outcomes(wider, '/status', '/api/customers/7'), ['ok', 'denied']);
    const whole = await store.grant({ ...narrowInWide, supersedes: wider });
    assert.deepEqual(await outcomes(whole, '/api/customers/7'), ['ok']);
  });

  it('asks in the grant file, which cannot exclude it', async () => {
    const { grant } = await withoutSecond(narrowInWide);
    const { yaml } = await store.admin.request('grant/file', { grant });
    assert.deepEqual(await outcomes(await store.grant({ file: yaml }), '/api/customers/7'), ['pending']);
  });

  it('changes what the terminal’s card says of the other rules', async () => {
    const pending = await request({ ...wideAroundNarrow, task: 'INC-1' });
    assert.match((await store.cli(['pending', pending])).stdout, /1 ask +api GET \/api\/health/);
    const { card } = await withoutSecond(wideAroundNarrow);
    assert.match(card, /1 allow +api GET \/api\/health/);
    assert.match(card, /Refused +api GET \/api\/\*\*\n +except api GET \/api\/health/);
    assert.match(
      (await withoutSecond(narrowInWide)).card,
      /1 allow +api GET \/api\/\*\*\n.*\n.*Kubernetes.*\n +WARNING: "api GET \/api\/customers\/\*\*" was dropped/,
    );
  });

  it('is in what an agent is told by the CLI and by MCP, and in the closure', async () => {
    const { grant } = await withoutSecond(narrowInWide);
    const told = /allow=api GET \/api\/\*\*\nexcept=.* are refused\.\ndropped=api GET \/api\/customers\/\*\*/;
    assert.match((await store.cli(['wait', grant])).stderr, told);
    const agent = await startMcp(store.env);
    try {
      assert.match((await agent.call('status', { grant })).text, told);
    } finally {
      await agent.close();
    }
    assert.match((await store.cli(['grant', 'show', grant])).stdout, /Refused +api GET \/api\/customers/);
    await store.admin.request('grant/finish', { grant });
    const { markdown } = await store.admin.request('grant/report', { grant });
    assert.match(markdown, /## Dropped by the approver\n\n- `api GET \/api\/customers\/\*\*`/);
  });

  it('is not the only cause of a refusal: a later mark shows on a live grant too', async () => {
    const grant = await store.grant({ allow: ['api GET /keys/*'] });
    const shown = async () => (await store.cli(['grant', 'show', grant])).stdout;
    assert.match(await shown(), /Allow +api GET \/keys/);
    await store.admin.request('target/mark', { name: 'api', action: 'GET /keys/**', as: 'never' });
    assert.match(await shown(), /Refused +api GET \/keys/);
  });
});

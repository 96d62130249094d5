import assert from 'node:assert/strict';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startMcp } from '../support/mcp-client';
import { needsSshd, type Sshd, startSshd } from '../support/sshd';
import { startStore, type Store } from '../support/store';

describe('an agent that never names its grant', () => {
  needsSshd();
  let store: Store, ops: HttpsServer, worker: Sshd;
  const allow = ['ops GET /status', 'worker echo *'];

  beforeEach(async () => {
    [store, ops, worker] = await Promise.all([startStore(), startHttpsServer(), startSshd()]);
    await store.addHttpTarget('ops', ops);
    await store.addSshTarget('worker', worker);
    ops.respond = (_, response) => response.end('healthy');
  });
  afterEach(() => Promise.all([store.stop(), ops.stop(), worker.stop()]));

  it('works from the command line, until a second task makes it unclear', async () => {
    const grant = await store.grant({ allow });
    assert.equal((await store.cli(['http', 'GET', `${ops.url}/status`])).stdout, 'healthy');
    assert.equal((await store.cli(['ssh', 'worker', 'echo hi'])).stdout, 'hi\n');
    assert.equal((await store.json(['check', 'worker echo hi'])).grant, grant);

    const other = await store.grant({ task: 'INC-9', allow });
    const { code, stdout, stderr } = await store.cli(['ssh', 'worker', 'echo hi']);
    assert.equal(code, 77);
    assert.match(stdout + stderr, new RegExp(`reason=grant_ambiguous[^]*${other}[^]*${grant}`));
    assert.match(stderr, /--grant/);
  });

  it('is told on the command line which grant a refusal speaks of', async () => {
    const grant = await store.grant({ allow });
    await store.admin.request('grant/revoke', { grant });
    const { stderr } = await store.cli(['ssh', 'worker', 'echo hi']);
    assert.match(stderr, new RegExp(`^reason=grant_ended$[^]*^grant=${grant}$`, 'm'));
  });

  it('is led over MCP from its first refusal to a grant, and is told when that has ended', async () => {
    const agent = await startMcp(store.env);
    const status = () => agent.call('http', { method: 'GET', url: `${ops.url}/status` });
    try {
      const refused = (await status()).fields;
      assert.equal(refused.reason, 'out_of_scope');
      const request = { ...JSON.parse(refused.request_access), allow, no_wait: true };
      const { grant } = (await agent.call('request_access', request)).fields;
      await store.approve(grant);

      const { fields, data } = await status();
      assert.deepEqual([fields.grant, data.body], [grant, 'healthy']);
      assert.equal((await agent.call('ssh', { target: 'worker', command: 'echo hi' })).fields.outcome, 'ok');
      assert.equal((await agent.call('status', { check: 'worker echo hi' })).fields.verdict, 'allow');

      await store.admin.request('grant/revoke', { grant });
      assert.equal((await status()).fields.reason, 'grant_ended');
    } finally {
      await agent.close();
    }
  });
});

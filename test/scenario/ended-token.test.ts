import assert from 'node:assert/strict';
import { startStore, type Store } from '../support/store';

describe('a job that goes on with a revoked token, through the real CLI', () => {
  let store: Store;
  before(async () => (store = await startStore()));
  after(() => store.stop());

  it("shows in the review, the grant's report and its bundle, by the socket and by WebSocket", async () => {
    const { admin, json, cli } = store;
    const [url, allow] = ['http://127.0.0.1:1', ['ops GET /status']];
    await store.addHttpTarget('ops', { url });
    await admin.request('role/set', { name: 'job', allow, unattended: { max_duration: '5m', max_calls: 9 } });
    await json(['token', 'create', 'nightly', '--role', 'job', '--for', '1d', '--out', 'job.token']);
    await admin.request('credential/set', {
      ...{
        name: 'ops',
        subject: 'system:nightly',
        auth: [{ kind: 'bearer', secret: { value: 'job-secret' } }],
      },
      surroundings: { home: store.folder, path: '' },
    });
    const ws = await admin.request('ws/on', {});
    const env = { CURFEW_TOKEN_FILE: 'job.token' };
    const request = ['request', '--task', 'NIGHTLY', '--purpose', 'Look', '--for', '5m', '--allow', allow[0]];
    const { grant } = await json(request, { env });
    await json(['token', 'revoke', 'nightly']);
    await admin.request('grant/show', { grant });

    for (const CURFEW_URL of [undefined, ws.url]) {
      const { stderr } = await cli(['http', '--grant', grant, 'GET', `${url}/status`], {
        env: { ...env, CURFEW_URL },
      });
      assert.match(stderr, /reason=unauthenticated/);
    }
    const { stdout } = await cli(['review']);
    assert.match(stdout, /\(system:nightly, revoked\): 2 attempts, the last at .* from 127\.0\.0\.1/);
    const { markdown } = await admin.request('grant/report', { grant });
    assert.match(markdown, /\| 2 \| a connection with the revoked token/);
    await json(['audit', 'export', '--grant', grant, '-o', 'bundle.html']);
    await json(['audit', 'verify', 'bundle.html', '--key', store.verifier_key]);
  });
});

import assert from 'node:assert/strict';
import { testCa } from '../../../support/https-server';
import { bearer, bodyOf, grant, summary, token, useRig } from './rig';
import type { ConnectionSpec } from '../../../../server/src/protocol/channel';

describe('HTTP redirects', () => {
  const rig = useRig();
  const signature = 'S1gn3d%2BQu3ry%3D77aa';

  async function redirecting(location: string, spec: Partial<ConnectionSpec> = {}, status = 302) {
    const server = await rig.serve((_, response) =>
      response.writeHead(status, { location }).end(`See ${location.replaceAll('&', '&amp;')}`),
    );
    const ops = await rig.target(`${server.url}/v2`, spec);
    return { server, ops, sent: await ops.send('GET /v2/old') };
  }

  it('one within the target is reported, and not followed', async () => {
    const { server, sent } = await redirecting('new?page=2');
    const url = `${server.url}/v2/new?page=2`;
    assert.deepEqual(
      [sent.redirect?.to, sent.redirect?.url.href, sent.headers?.location],
      ['target', url, url],
    );
    assert.equal(server.requests.length, 1);
  });

  it('one outside the base path is not within the target', async () => {
    assert.equal((await redirecting('/v2-admin')).sent.redirect?.to, 'elsewhere');
  });

  it('one to another origin sends nothing there, and its signed query is shown nowhere', async () => {
    const files = await rig.serve();
    const { sent } = await redirecting(`${files.url}/log?v=1&sig=${signature}`);
    assert.deepEqual(
      [sent.redirect?.to, sent.headers?.location, bodyOf(sent), files.connections],
      ['elsewhere', `${files.url}/log`, `See ${files.url}/log[redacted]`, 0],
    );
  });

  it('the location of a created thing loses its query too, and is no redirect', async () => {
    const { sent } = await redirecting(`https://files.example/new?sig=${signature}`, {}, 201);
    assert.deepEqual([sent.redirect, sent.headers?.location], [undefined, 'https://files.example/new']);
  });

  it("a listed host gets a bare GET: no token, certificate or agent's header", async () => {
    const files = await rig.serve(({ path }, response) => response.end(`got ${path}`), {
      clientCertificate: 'optional',
    });
    const { cert, key } = testCa().issue('agent');
    const { ops, sent } = await redirecting(`${files.url}/log?sig=${signature}`, {
      auth: [bearer, { kind: 'client-cert', secret: { value: cert + key } }],
      redirect_hosts: [`127.0.0.1:${files.port}`],
    });
    assert.equal(sent.redirect?.to, 'listed_host');
    const followed = await ops.send('GET /v2/old', {
      redirectTo: sent.redirect.url,
      headers: [['x-note', 'mine']],
    });
    const { path, headers, client } = files.requests[0];
    assert.deepEqual(
      [path, Object.keys(headers), client],
      [`/log?sig=${signature}`, ['host', 'connection', 'user-agent'], undefined],
    );
    assert.equal(bodyOf(followed), 'got /log[redacted]');
  });

  it('a host that is not listed is not fetched, even when asked', async () => {
    const files = await rig.serve();
    const { ops } = await redirecting(files.url, { redirect_hosts: ['127.0.0.1'] });
    const sent = await ops.send('GET /', { redirectTo: new URL(files.url) });
    assert.deepEqual([...summary(sent), files.connections], ['transport_error', false, 'invalid_request', 0]);
  });

  it('a listed host over plain http does not count', async () => {
    assert.equal(
      (await redirecting('http://files.example/', { redirect_hosts: ['files.example'] })).sent.redirect?.to,
      'elsewhere',
    );
  });

  it("a location loses the credential's query key, and one that holds a secret elsewhere leads nowhere", async () => {
    const auth = [{ ...bearer, kind: 'query', name: 'key' } as const];
    const encoded = encodeURIComponent(token);
    const { sent } = await redirecting(`/v2/new?key=${encoded}&page=2`, { auth });
    assert.deepEqual([sent.redirect?.to, sent.redirect?.url.search], ['target', '?page=2']);
    for (const location of [`/v2/${encoded}`, `https://files.example/?from=${encoded}`]) {
      assert.equal(
        (await redirecting(location, { auth, redirect_hosts: ['files.example'] })).sent.redirect?.to,
        'elsewhere',
      );
    }
  });
});

describe('HTTP cookies', () => {
  const rig = useRig();
  const session = 'sess10n-c00kie-value';

  async function site(cookies: boolean) {
    const server = await rig.serve(({ path }, response) => {
      if (path === '/login')
        response.setHeader('set-cookie', [`sid=${session}; Path=/app; Secure; HttpOnly`, 'n=1']);
      response.end(`1 ${session}`);
    });
    const sentCookies = () => server.requests.map(({ headers }) => headers.cookie);
    return { sentCookies, ...(await rig.target(server.url, { cookies })) };
  }

  it('by default a cookie reaches neither the agent nor the next request', async () => {
    const { send, sentCookies } = await site(false);
    const sent = await send('POST /login');
    await send('GET /app');
    assert.deepEqual(
      [sent.headers?.['set-cookie'], bodyOf(sent), sentCookies()],
      [undefined, '1 [redacted]', [undefined, undefined]],
    );
  });

  it("with cookies on, the jar is the grant's, is scrubbed from every body, and dies with the grant", async () => {
    const { send, sentCookies } = await site(true);
    for (const line of ['POST /login', 'GET /app', 'GET /other'])
      assert.equal(bodyOf(await send(line)), '1 [redacted]');
    await send('GET /app', { grant: grant('g2') });
    assert.deepEqual(rig.channel.release('g1').derived, [{ kind: 'cookies' }]);
    await send('GET /app');
    assert.deepEqual(sentCookies(), [undefined, `sid=${session}; n=1`, 'n=1', undefined, undefined]);
  });
});

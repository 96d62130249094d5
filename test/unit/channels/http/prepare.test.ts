import assert from 'node:assert/strict';
import { testCa } from '../../../support/https-server';
import { bearer, surroundings, useRig } from './rig';
import type { ConnectionSpec } from '../../../../server/src/protocol/channel';

describe('preparing an HTTP target', () => {
  const rig = useRig();

  it('the address is normalized, and the endpoint holds no secret', async () => {
    const { endpoint } = await rig.target('https://API.Example.com:443/v2/', {
      ca: `a note\r\n${testCa().key}${testCa().cert}`.replaceAll('\n', '\r\n'),
      proxy: 'http://on-call:planted@proxy.example:3128',
      redirect_hosts: ['Files.Example.com:443', 'files.example.com:8443'],
    });
    assert.deepEqual(endpoint, {
      channel: 'http',
      origin: 'https://api.example.com',
      base_path: '/v2',
      ca: testCa().cert,
      proxy: 'http://proxy.example:3128',
      redirect_hosts: ['files.example.com', 'files.example.com:8443'],
      cookies: false,
    });
  });

  it('plain http is accepted on loopback, or by opt-in', async () => {
    for (const url of ['http://localhost:81', 'http://127.0.0.2', 'http://[::1]:81']) {
      assert.equal((await rig.target(url)).endpoint.origin, url);
    }
    assert.equal(
      (await rig.target('http://ops.example', { allow_plain_http: true })).endpoint.origin,
      'http://ops.example',
    );
  });

  const secret = (value = 'planted') => ({ secret: { value } });
  const oauth = { kind: 'oauth2', client_id: 'agent', ...secret() } as const;
  const refusals: [string, Partial<ConnectionSpec>, RegExp][] = [
    ['a login in the URL', { url: 'https://u:planted@ops.example' }, /user or password/],
    ['a query', { url: 'https://ops.example/?key=planted' }, /query or fragment/],
    ['a fragment', { url: 'https://ops.example/#' }, /query or fragment/],
    ['no scheme', { url: 'ops.example:443/planted' }, /not an http or https/],
    ['plain http beyond loopback', { url: 'http://127.0.0.1.example' }, /Plain http/],
    [
      'plain http through a proxy',
      { url: 'http://localhost', proxy: 'http://proxy.example' },
      /to the proxy/,
    ],
    ['a SOCKS proxy', { proxy: 'socks5://u:planted@proxy.example' }, /proxy is not/],
    ['a CA file with no certificate', { ca: 'planted' }, /no PEM certificate/],
    [
      'a damaged CA file',
      { ca: '-----BEGIN CERTIFICATE-----\nplanted\n-----END CERTIFICATE-----' },
      /damaged/,
    ],
    ['a wildcard redirect host', { redirect_hosts: ['*.example'] }, /not a host name/],
    ['a line break inside a token', { auth: [{ kind: 'bearer', ...secret('planted\nx: y') }] }, /line break/],
    [
      'a curly quote in a header',
      { auth: [{ kind: 'header', name: 'k', ...secret('planted”') }] },
      /cannot carry/,
    ],
    ['a basic secret with no user', { auth: [{ kind: 'basic', ...secret() }] }, /no colon/],
    [
      'a header name with a value',
      { auth: [{ kind: 'header', name: 'k: planted', ...secret() }] },
      /That name/,
    ],
    ['a secret Host header', { auth: [{ kind: 'header', name: 'Host', ...secret() }] }, /That name/],
    [
      'two kinds for one header',
      { auth: [bearer, { kind: 'basic', ...secret('u:planted') }] },
      /authorization/,
    ],
    ['an SSH kind', { auth: [{ kind: 'ssh-password', ...secret() }] }, /cannot use ssh-password/],
    ['a plain token URL', { auth: [{ ...oauth, token_url: 'http://id.example/token' }] }, /token URL/],
    [
      'broken AWS JSON',
      { auth: [{ kind: 'aws-sigv4', region: 'r', service: 's', ...secret('{planted') }] },
      /not an AWS/,
    ],
    ['a client certificate that is not PEM', { auth: [{ kind: 'client-cert', ...secret() }] }, /needs both/],
  ];
  for (const [what, spec, message] of refusals) {
    it(`${what} is refused with a next step, quoting no secret`, async () => {
      const preparing = rig.channel.prepare({
        url: 'https://ops.example',
        auth: [bearer],
        surroundings,
        ...spec,
      });
      await assert.rejects(preparing, { reason: 'invalid_request', message, hint: /./ });
      await assert.rejects(
        preparing,
        (error: Error) => !(error.message + JSON.stringify(error)).includes('planted'),
      );
    });
  }

  it("a client certificate with another's key is refused", async () => {
    const auth = [{ kind: 'client-cert', ...secret(testCa().server.cert + testCa().key) } as const];
    await assert.rejects(rig.target('https://ops.example', { auth }), {
      message: /not for this private key/,
    });
  });
});

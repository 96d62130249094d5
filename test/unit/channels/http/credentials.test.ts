import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Respond, testCa } from '../../../support/https-server';
import { needsProgram } from '../../../support/programs';
import { scratch } from '../../../support/scratch';
import { bearer, bodyOf, summary, surroundings, token, useRig } from './rig';
import type { Auth } from '../../../../server/src/protocol/channel';

const secret = (value = token) => ({ secret: { value } });
const echo: Respond = ({ path, headers }, response) => response.end(JSON.stringify({ path, ...headers }));
const base64 = (text: string) => Buffer.from(text).toString('base64');

/** A secret command that prints what it was last given, and counts its runs. */
function secretCommand(first: string) {
  const [file, runs] = [join(scratch(), 'secret'), join(scratch(), 'runs')];
  writeFileSync(file, first);
  return {
    secret: { command: ['sh', '-c', 'echo >> "$1"; cat "$0"', file, runs] },
    set: (value: string) => writeFileSync(file, value),
    fail: () => rmSync(file),
    runs: () => readFileSync(runs).length,
  };
}

describe('HTTP credentials', () => {
  const rig = useRig();

  const kinds: [string, Auth, field: string, sent: string, returned: string][] = [
    [
      'a bearer token with a trailing newline',
      { kind: 'bearer', ...secret(`${token}\n`) },
      'authorization',
      `Bearer ${token}`,
      'Bearer [redacted]',
    ],
    [
      'a bearer token pasted with its scheme',
      { kind: 'bearer', ...secret(`Bearer ${token}`) },
      'authorization',
      `Bearer ${token}`,
      'Bearer [redacted]',
    ],
    [
      'a basic login',
      { kind: 'basic', ...secret(`me:${token}`) },
      'authorization',
      `Basic ${base64(`me:${token}`)}`,
      'Basic bWU6[redacted]==',
    ],
    [
      'a short basic password',
      { kind: 'basic', ...secret('me:pw') },
      'authorization',
      'Basic bWU6cHc=',
      'Basic [redacted]',
    ],
    [
      'a key as the basic user',
      { kind: 'basic', ...secret(`${token}:x`) },
      'authorization',
      `Basic ${base64(`${token}:x`)}`,
      'Basic [redacted]',
    ],
    [
      'a secret header',
      { kind: 'header', name: 'X-Key', ...secret(`ApiKey ${token}`) },
      'x-key',
      `ApiKey ${token}`,
      'ApiKey [redacted]',
    ],
    [
      'a query key',
      { kind: 'query', name: 'key', ...secret() },
      'path',
      `/?a=1&key=${encodeURIComponent(token)}`,
      '/?a=1&key=[redacted]',
    ],
  ];
  for (const [what, auth, field, sent, returned] of kinds) {
    it(`${what} reaches the server, and not the agent`, async () => {
      const server = await rig.serve(echo);
      const result = await (await rig.target(server.url, { auth: [auth] })).send('GET /?a=1');
      const { path, headers } = server.requests[0];
      assert.equal(field === 'path' ? path : headers[field], sent);
      assert.equal(JSON.parse(bodyOf(result)!)[field], returned);
    });
  }

  it('with none, nothing is added', async () => {
    const server = await rig.serve();
    await (await rig.target(server.url, { auth: [{ kind: 'none' }] })).send();
    assert.deepEqual(Object.keys(server.requests[0].headers), ['host', 'connection', 'user-agent']);
  });

  it('an encrypted client certificate, a bearer token and two secret headers combine', async () => {
    const { cert, key } = testCa().issue('agent');
    const locked = createPrivateKey(key).export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-256-cbc',
      passphrase: 'open sesame',
    });
    const server = await rig.serve((_, response) => response.end(key), { clientCertificate: 'required' });
    const auth: Auth[] = [
      { kind: 'client-cert', ...secret(locked.toString() + cert), passphrase: 'open sesame' },
      bearer,
      { kind: 'header', name: 'DD-API-KEY', ...secret('first-key') },
      { kind: 'header', name: 'DD-APPLICATION-KEY', ...secret('second-key') },
    ];
    const sent = await (await rig.target(server.url, { auth })).send();
    const { client, headers } = server.requests[0];
    assert.deepEqual(
      [client, headers.authorization, headers['dd-api-key'], headers['dd-application-key']],
      ['agent', `Bearer ${token}`, 'first-key', 'second-key'],
    );
    assert.match(bodyOf(sent)!, /^-----BEGIN PRIVATE KEY-----\n(\[redacted]\n)+-----END/);
  });

  it("an agent's header or query key that a server could take for the credential's is refused, by name", async () => {
    const server = await rig.serve();
    const auth: Auth[] = [
      { kind: 'header', name: 'X-Api-Key', ...secret() },
      { kind: 'query', name: 'api_key', ...secret() },
    ];
    const ops = await rig.target(server.url, { auth });
    for (const name of ['x-api-key', 'X_API_KEY', 'Cookie']) {
      const sent = await ops.send('GET /', { headers: [[name, 'mine']] });
      assert.deepEqual(
        [...summary(sent), sent.error?.message],
        ['transport_error', false, 'invalid_request', `The ${name} header is set by Curfew.`],
      );
    }
    for (const query of ['api_key=1', 'a=1&API%5Fkey', 'a=1;api.key=2', 'api_key[]=1']) {
      assert.match((await ops.send(`GET /?${query}`)).error!.message, /query key api_key/);
    }
    assert.equal(server.requests.length, 0);
    assert.equal((await ops.send('GET /?api_key_id=1&q=api_key')).outcome, 'ok');
  });

  it('a rotated credential serves at once, on a new connection', async () => {
    const server = await rig.serve();
    const ops = await rig.target(server.url);
    await ops.send();
    const spec = { auth: [{ kind: 'bearer', ...secret('rotated') } as const], surroundings };
    await ops.send('GET /', {
      credential: await rig.channel.prepareCredential(ops.endpoint, spec, ops.credential),
    });
    assert.deepEqual([server.requests[1].headers.authorization, server.connections], ['Bearer rotated', 2]);
  });

  describe('from a command', () => {
    it('calls share one run; it runs again after five minutes or a 401, and old secrets stay scrubbed', async () => {
      const command = secretCommand('first-secret');
      const server = await rig.serve(({ path }, response) =>
        response.writeHead(path === '/401' ? 401 : 200).end('first-secret'),
      );
      const ops = await rig.target(server.url, { auth: [{ kind: 'bearer', secret: command.secret }] });
      await Promise.all([ops.send(), ops.send(), ops.send()]);
      assert.equal(command.runs(), 2, 'once when saved, once for the calls');
      command.set('second-secret');
      rig.clock.sleep(5 * 60_000);
      await ops.send('GET /401');
      command.set('third-secret');
      assert.equal(bodyOf(await ops.send()), '[redacted]');
      assert.deepEqual(
        server.requests.slice(2).map(({ headers }) => headers.authorization),
        ['Bearer first-secret', 'Bearer second-secret', 'Bearer third-secret'],
      );
    });

    it('a failing command sends nothing, and the next call tries again', async () => {
      const command = secretCommand(token);
      const server = await rig.serve();
      const ops = await rig.target(server.url, { auth: [{ kind: 'bearer', secret: command.secret }] });
      command.fail();
      assert.deepEqual(summary(await ops.send()), ['transport_error', false, 'no_credential']);
      command.set(token);
      assert.deepEqual([(await ops.send()).outcome, server.requests.length], ['ok', 1]);
    });
  });

  describe('SigV4', () => {
    needsProgram('openssl', 'apt-get install openssl');
    const aws = { kind: 'aws-sigv4', region: 'eu-west-1', service: 'logs' } as const;
    const digest = (input: string, ...options: string[]) =>
      execFileSync('openssl', ['dgst', '-sha256', '-r', ...options], { input })
        .toString()
        .slice(0, 64);
    const hmac = (key: string, input: string) => digest(input, '-mac', 'HMAC', '-macopt', `hexkey:${key}`);

    it('the signature is the one that the specification gives, and the path is left as it was', async () => {
      const server = await rig.serve(echo);
      const ops = await rig.target(server.url, {
        auth: [{ ...aws, ...secret(`AKID:${token}:session-token`) }],
      });
      const sent = await ops.send('POST /a%2Fb?z=%7e&a=1', {
        headers: [['X-Amz-Target', 'Logs.Get']],
        body: Buffer.from('{}'),
      });

      const [time, scope] = ['20310418T160000Z', '20310418/eu-west-1/logs/aws4_request'];
      const names = 'host;x-amz-date;x-amz-security-token;x-amz-target';
      const headers = [
        `host:127.0.0.1:${server.port}`,
        `x-amz-date:${time}`,
        'x-amz-security-token:session-token',
        'x-amz-target:Logs.Get',
      ];
      const canonical = ['POST', '/a%252Fb', 'a=1&z=~', ...headers, '', names, digest('{}')].join('\n');
      const key = scope.split('/').reduce(hmac, Buffer.from(`AWS4${token}`).toString('hex'));
      const signature = hmac(key, ['AWS4-HMAC-SHA256', time, scope, digest(canonical)].join('\n'));
      const unsigned = `AWS4-HMAC-SHA256 Credential=AKID/${scope}, SignedHeaders=${names}, Signature=`;

      assert.deepEqual(
        [server.requests[0].path, server.requests[0].headers.authorization],
        ['/a%2Fb?z=%7e&a=1', unsigned + signature],
      );
      const echoed = JSON.parse(bodyOf(sent)!);
      assert.deepEqual(
        [echoed.authorization, echoed['x-amz-security-token']],
        [`${unsigned}[redacted]`, '[redacted]'],
      );
    });

    it("a credential_process's keys serve until just before they expire, and their end is reported", async () => {
      const lapsesAt = rig.clock.now() + 3_600_000;
      const keys = {
        Version: 1,
        AccessKeyId: 'ASIA1',
        SecretAccessKey: token,
        SessionToken: 'session',
        Expiration: new Date(lapsesAt),
      };
      const command = secretCommand(JSON.stringify(keys, null, 2));
      const server = await rig.serve();
      const ops = await rig.target(server.url, { auth: [{ ...aws, service: 's3', secret: command.secret }] });
      await ops.send();
      assert.equal(server.requests[0].headers['x-amz-content-sha256'], digest(''));
      rig.clock.sleep(58 * 60_000);
      await ops.send();
      assert.equal(command.runs(), 2);
      rig.clock.sleep(2 * 60_000);
      assert.match((await ops.send()).error!.message, /has expired/);
      assert.deepEqual([command.runs(), server.requests.length], [3, 2]);
      assert.deepEqual(rig.channel.release('g1').derived, [{ kind: 'aws-session', lapsesAt }]);
    });
  });
});

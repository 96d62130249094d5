import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type HttpsServer, startHttpsServer } from '../../support/https-server';
import { type InProcess, startInProcess } from '../../support/in-process';
import { scratch } from '../../support/scratch';
import { needsSshd, startSshd } from '../../support/sshd';
import { stopAfterSuite } from '../../support/stop-after-suite';
import type { Auth } from '../../../server/src/protocol/channel';

describe('a call that never leaves', () => {
  const own = stopAfterSuite();
  let broker: InProcess, server: HttpsServer, agent: ReturnType<InProcess['agent']>;
  let targets = 0;
  const secret = { value: 'planted-token' };
  const surroundings = { home: scratch(), path: '' };

  before(async () => {
    own((server = await startHttpsServer(undefined, { plain: true })));
    broker = await startInProcess();
    own({ stop: broker.close });
    agent = broker.agent();
  });

  async function target(auth: Auth, url = server.url) {
    const name = `t${++targets}`;
    await broker.person.request('target/add', { name, url: `${url}/${name}`, auth: [auth], surroundings });
    const get = (grant: string, path = '/a', headers: string[] = []) =>
      agent.request('call/http', {
        ...{ grant, method: 'GET', url: `${url}/${name}${path}`, headers },
        wait_for_approval: false,
      });
    return { name, get };
  }
  const used = async (grant: string) => (await broker.person.request('grant/show', { grant })).calls_used;

  const bearer: Auth = { kind: 'bearer', secret };
  const aws = (keys: object): Auth => ({
    ...{ kind: 'aws-sigv4', region: 'eu-west-1', service: 's3' },
    secret: { value: JSON.stringify({ AccessKeyId: 'AKID', SecretAccessKey: secret.value, ...keys }) },
  });
  const exchange: Auth = { kind: 'token-exchange', token_url: 'https://id.example', client_id: 'a', secret };
  const cases: [string, Auth, reason: string, hint: RegExp, path?: string, headers?: string[]][] = [
    ['a byte range', bearer, 'invalid_request', /Range/, '/a', ['Range: bytes=0-3']],
    [
      'the secret header',
      { kind: 'header', name: 'X-Key', secret },
      'invalid_request',
      /x_key/,
      '/a',
      ['x_key: 1'],
    ],
    ['the secret query key', { kind: 'query', name: 'key', secret }, 'invalid_request', /key/, '/a?KEY=1'],
    ['a header that SigV4 sets', aws({}), 'invalid_request', /X-Amz-Date/, '/a', ['X-Amz-Date: 1']],
    ['a path that SigV4 cannot sign', aws({}), 'invalid_request', /signed/, '/a%E9'],
    ['AWS keys that have expired', aws({ Expiration: '2020-01-01T00:00:00Z' }), 'no_credential', /expired/],
    ['token exchange with no person', exchange, 'no_credential', /person's own token/],
  ];
  for (const [what, auth, reason, hint, path = '/a', headers] of cases) {
    it(`${what}: nobody is asked, no limit is touched, and a check says the same`, async () => {
      const { name, get } = await target(auth);
      for (const mode of ['allow', 'ask']) {
        const grant = await broker.grant(agent, { [mode]: [`${name} GET /**`], max_calls: 1, rate: '1/min' });
        for (const { call, ...result } of [
          await get(grant, path, headers),
          await get(grant, path, headers),
        ]) {
          assert.deepEqual([result.outcome, result.reason], ['denied', reason]);
          assert.match(result.hint!, hint);
          assert.deepEqual(
            (await broker.log({ call })).map(({ kind }) => kind),
            ['call_refused'],
          );
          assert.deepEqual(
            await agent.request('call/check', { grant, action: `${name} GET ${path}`, headers }),
            { verdict: 'refuse', reason, hint: result.hint },
          );
        }
        assert.equal(await used(grant), 0);
      }
    });
  }

  it('a range that is allowed is sent, and a check says so', async () => {
    const { name, get } = await target({ kind: 'none' });
    const grant = await broker.grant(agent, { allow: [`${name} GET /a`] });
    const headers = ['Range: bytes=0-3'];
    assert.equal(
      (await agent.request('call/check', { grant, action: `${name} GET /a`, headers })).verdict,
      'allow',
    );
    assert.equal((await get(grant, '/a', headers)).outcome, 'ok');
  });

  it('because its secret command failed does not use up max_calls, also after a restart', async () => {
    const file = join(scratch(), 'secret');
    const print = `process.stdout.write(require('fs').readFileSync(process.argv[1]))`;
    writeFileSync(file, secret.value);
    const { name, get } = await target({
      kind: 'bearer',
      secret: { command: [process.execPath, '-e', print, file] },
    });
    const grant = await broker.grant(agent, { allow: [`${name} GET /a`], max_calls: 1 });
    rmSync(file);
    assert.equal((await get(grant)).reason, 'no_credential');
    await broker.restart(() => rmSync(join(broker.home, 'cache'), { recursive: true, force: true }));
    writeFileSync(file, secret.value);
    assert.equal((await get(grant)).outcome, 'ok');
    assert.equal((await get(grant)).reason, 'call_limit');
  });

  it('because no connection was made does not use up max_calls, but its attempts keep to the rate', async () => {
    const hangsUp = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    own({ stop: () => hangsUp.close() });
    await once(hangsUp, 'listening');
    const { name, get } = await target(
      bearer,
      `https://127.0.0.1:${(hangsUp.address() as { port: number }).port}`,
    );
    const grant = await broker.grant(agent, { allow: [`${name} GET /a`], max_calls: 1, rate: '2/min' });
    const results = [await get(grant), await get(grant), await get(grant)];
    assert.deepEqual(
      results.map(({ outcome, reason }) => reason ?? outcome),
      ['transport_error', 'transport_error', 'rate_limit'],
    );
    assert.equal(await used(grant), 0);
  });

  it('gives nothing back if it had not counted, and one that may have arrived still counts', async () => {
    const { name, get } = await target(bearer);
    const grant = await broker.grant(agent, {
      allow: [`${name} GET /a`],
      ask: [`${name} GET /b`],
      max_calls: 5,
    });
    server.respond = (_, response) => response.destroy();
    assert.equal((await get(grant)).outcome, 'unknown');
    const { call } = await get(grant, '/b');
    await broker.approver.deny(await broker.person.request('request/show', { id: call }));
    assert.equal((await get(grant, '/c')).reason, 'out_of_scope');
    assert.equal(await used(grant), 1);
  });

  describe('over SSH', () => {
    needsSshd();

    it('because the login failed does not use up max_calls', async () => {
      const sshd = await startSshd();
      own(sshd);
      const auth: Auth[] = [{ kind: 'ssh-password', secret }];
      const spec = { name: 'worker', url: sshd.url, auth, host_keys: [sshd.hostKey] };
      await broker.person.request('target/add', {
        ...spec,
        surroundings: { ...surroundings, path: process.env.PATH! },
      });
      const grant = await broker.grant(agent, { allow: ['worker uptime'], max_calls: 1 });
      const { outcome } = await agent.request('call/ssh', { grant, target: 'worker', command: 'uptime' });
      assert.deepEqual([outcome, await used(grant)], ['transport_error', 0]);
    });
  });
});

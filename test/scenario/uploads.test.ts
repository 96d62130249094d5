import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { callWithInput } from '../../server/src/sdk/input';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer, testCa } from '../support/https-server';
import { needsSshd, type Sshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { cliScript, startStore, type Store } from '../support/store';

const MiB = 2 ** 20;
const bytes = randomBytes(24 * MiB + 7);
const staging = { environment: 'staging' };
const digest = hash('sha256', bytes);

describe('large bodies, through the real broker', () => {
  const stopLater = stopAfterSuite();
  let store: Store, ops: HttpsServer, grant: string;
  /** A server that leaves the request's body to the test. */
  const slow = {
    url: '',
    handle: (_request: IncomingMessage, _response: ServerResponse): unknown => undefined,
  };

  before(async () => {
    store = await startStore();
    ops = await startHttpsServer(({ body }, response) => response.end(hash('sha256', body)));
    const server = createServer(testCa().server, (request, response) => void slow.handle(request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    slow.url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    stopLater(store, ops, { stop: () => server.close().closeAllConnections() });
    await store.addHttpTarget('ops', ops, staging);
    await store.addHttpTarget('slow', { url: slow.url, ca: ops.ca }, staging);
    grant = await store.grant({
      allow: ['ops PUT /files/*', 'slow PUT /files/*'],
      ask: ['ops PUT /releases/*'],
    });
    writeFileSync(join(store.folder, 'large.bin'), bytes);
  });
  beforeEach(() => (ops.requests.length = 0));

  const put = (data: string, url: string, ...more: string[]) => [
    'http',
    '--grant',
    grant,
    '-d',
    data,
    ...more,
    'PUT',
    url,
  ];
  const spoolFiles = () => {
    const folder = `/proc/${store.admin.broker.pid}/fd`;
    const links = readdirSync(folder).map((name) => readlinkSync(join(folder, name)));
    return links.filter((link) => link.includes('/upload-')).length;
  };
  /** The command line, with a standard input that stays open. */
  function startCli(words: string[]) {
    const child = spawn(process.execPath, [cliScript, ...words], {
      env: store.env,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    child.stdin.on('error', () => undefined).write(bytes);
    stopLater({ stop: () => child.kill() });
    return child;
  }

  it('sends a file and a pipe whole', async () => {
    assert.equal((await store.json(put('@large.bin', `${ops.url}/files/a`))).body, digest);
    assert.equal((await store.json(put('@-', `${ops.url}/files/a`), { input: bytes })).body, digest);
  });

  it('sends one over WebSocket', async () => {
    const { url } = await store.admin.request('ws/on', {});
    const tokenFile = join(store.folder, 'token');
    writeFileSync(tokenFile, (await store.admin.request('token/delegate', { duration: '1h' })).secret);
    const client = await store.agent({ url, tokenFile });
    const params = {
      grant: await store.grant({ allow: ['ops PUT /files/*'] }, client),
      method: 'PUT',
      url: `${ops.url}/files/a`,
    };
    assert.equal(
      (await callWithInput(client, 'call/http', params, [bytes], { size: bytes.length })).body,
      digest,
    );
  });

  it('keeps one for approval after its command has exited, and the card says what it does not show', async () => {
    const { call } = await store.json(put('@large.bin', `${ops.url}/releases/1`, '--no-wait'), { code: 75 });
    const { stderr } = await store.cli(['approve', call, '--yes']);
    assert.match(stderr, /The body: .*Only the start is shown\. The rest is sent too, and is not shown/);
    assert.ok(stderr.includes(digest) && stderr.length < 8000);
    assert.equal((await store.json(['wait', call])).body, digest);
  });

  it('signs its digest for AWS', async () => {
    const auth = [
      {
        kind: 'aws-sigv4' as const,
        region: 'eu-west-1',
        service: 's3',
        secret: { value: 'AKID:made-up-secret-key' },
      },
    ];
    await store.addHttpTarget('bucket', { ...ops, url: `${ops.url}/bucket` }, { auth, ...staging });
    const params = {
      grant: await store.grant({ allow: ['bucket PUT /a'] }),
      method: 'PUT',
      url: `${ops.url}/bucket/a`,
    };
    assert.equal((await callWithInput(store.admin, 'call/http', params, [bytes])).body, digest);
    const [{ headers }] = ops.requests;
    assert.equal(headers['x-amz-content-sha256'], digest);
    assert.match(headers.authorization ?? '', /SignedHeaders=host;x-amz-content-sha256;x-amz-date,/);
  });

  it('exits on a refusal, though its pipe has not ended', async () => {
    assert.deepEqual(await once(startCli(put('@-', `${ops.url}/admin`)), 'exit'), [77, null]);
  });

  it('sends nothing, and frees the spool, if the client is killed half way', async function () {
    if (!existsSync('/proc/self/fd')) this.skip();
    await eventually(() => assert.equal(spoolFiles(), 0));
    const child = startCli(put('@-', `${ops.url}/files/a`));
    await eventually(() => assert.equal(spoolFiles(), 1));
    child.kill('SIGKILL');
    await eventually(() => assert.equal(spoolFiles(), 0));
    assert.deepEqual(ops.requests, []);
  });

  it('sends nothing if the SDK’s input fails half way, or is shorter than stated', async () => {
    const params = { grant, method: 'PUT', url: `${ops.url}/files/a` };
    function* failing() {
      yield bytes;
      throw new Error('The dump failed.');
    }
    await assert.rejects(callWithInput(store.admin, 'call/http', params, failing()), /The dump failed/);
    for (const input of [bytes, bytes.subarray(0, 10)])
      await assert.rejects(
        callWithInput(store.admin, 'call/http', params, [input], { size: 25 * MiB }),
        /were stated/,
      );
    assert.deepEqual(ops.requests, []);
  });

  it('is no success if the server says 200 before it has read the body, and gives an early 413 as it is', async () => {
    const answerEarly = (status: number) => {
      slow.handle = (request, response) => {
        request.once('data', () => request.pause());
        response.writeHead(status, { 'content-length': 2 }).write('no');
      };
      return store.json(put('@large.bin', `${slow.url}/files/a`), { code: 1 });
    };
    const [accepted, refused] = [await answerEarly(200), await answerEarly(413)];
    assert.deepEqual(
      [accepted.outcome, accepted.status, accepted.error_class],
      ['partial', 200, 'input_cut'],
    );
    assert.deepEqual([refused.outcome, refused.status, refused.body], ['remote_error', 413, 'no']);
  });

  it('stops sending to the target at a revoke', async () => {
    const own = await store.grant({ allow: ['slow [cancel] PUT /files/*'] });
    const arrived = new Promise<IncomingMessage>((resolve) => (slow.handle = resolve));
    const answer = callWithInput(
      store.admin,
      'call/http',
      { grant: own, method: 'PUT', url: `${slow.url}/files/a` },
      [bytes],
    );
    const request = await arrived;
    await store.admin.request('grant/revoke', { grant: own });
    assert.equal((await answer).outcome, 'cancelled');
    await assert.rejects(once(request.resume(), 'end'), { code: 'ECONNRESET' });
  });
});

describe('large input to commands, through the real broker', () => {
  needsSshd();
  const stopLater = stopAfterSuite();
  let store: Store, sshd: Sshd, grant: string;

  before(async () => {
    [store, sshd] = await Promise.all([startStore(), startSshd()]);
    stopLater(sshd, store);
    await store.addSshTarget('worker', sshd);
    grant = await store.grant({
      allow: ['worker [stdin] sha256sum', 'worker [stdin] head -c 1', 'worker wc'],
    });
  });
  const ssh = (command: string, code = 0) =>
    store.json(['ssh', '--grant', grant, '--stdin', 'worker', command], { input: bytes, code });

  it('arrives whole from a pipe', async () =>
    assert.equal((await ssh('sha256sum')).stdout, `${digest}  -\n`));

  it('is refused where the rule permits no input', async () =>
    assert.match((await ssh('wc', 77)).hint, /\[stdin\]/));

  it('is no success if the command exits before it has all been sent', async () => {
    const params = { grant, target: 'worker', command: 'head -c 1' };
    const { outcome, exit_code, error_class } = await callWithInput(store.admin, 'call/ssh', params, [bytes]);
    assert.deepEqual([outcome, exit_code, error_class], ['partial', 0, 'input_cut']);
  });

  it('is stopped by a revoke while the command is not reading', async () => {
    const [started, finished] = [join(sshd.home, 'started'), join(sshd.home, 'finished')];
    const own = await store.grant({ ask: ['worker [stdin,cancel] **'] });
    const command = `touch ${started}; sleep 600; cat > /dev/null; touch ${finished}`;
    const params = { grant: own, target: 'worker', command, wait_for_approval: false };
    const { call } = await callWithInput(store.admin, 'call/ssh', params, [bytes]);
    await store.approve(call);
    await eventually(() => assert.ok(existsSync(started)));
    const answer = store.admin.request('request/wait', { id: call });
    await store.admin.request('grant/revoke', { grant: own });
    assert.deepEqual([(await answer).call?.outcome, existsSync(finished)], ['cancelled', false]);
  });
});

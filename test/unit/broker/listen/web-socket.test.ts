import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import { promisify } from 'node:util';
import { WebSocket } from 'ws';
import { listenLimits } from '../../../../server/src/fronts/rpc/connection-limits';
import { messageCounter } from '../../../../server/src/fronts/rpc/ws-connection';
import { listenOnWebSocket } from '../../../../server/src/fronts/rpc/ws-listener';
import { limits } from '../../../../server/src/protocol/limits';
import { reconnecting } from '../../../../server/src/sdk/reconnecting';
import { eventually } from '../../../support/eventually';
import { needsProgram } from '../../../support/programs';
import { scratch } from '../../../support/scratch';
import { program, smallStores } from '../../../support/small-broker';

const loopback = { host: '127.0.0.1', port: 0 };
const authorization = 'Bearer good';
const request = (id, method = 'echo') => JSON.stringify({ jsonrpc: '2.0', id, method, params: [id] });
const answerOn = async (socket) => JSON.parse((await once(socket, 'message'))[0]);

function fileWith(content) {
  const path = join(scratch(), 'file');
  writeFileSync(path, content);
  return path;
}

async function open(url, headers: Record<string, string> = { authorization }) {
  const socket = new WebSocket(url, { headers });
  await once(socket, 'open');
  return socket;
}

describe('the broker over WebSocket', () => {
  const store = smallStores();

  async function listening(settings: object = loopback, service = {}) {
    const broker = store(service);
    const local = await broker.connect();
    const { url } = (await local.request('ws', { settings })) as { url: string };
    const options = { url, tokenFile: fileWith('good\n') };
    const remote = (more = {}) => broker.connect({ ...options, ...more });
    return { broker, local, url, options, remote };
  }

  it('serves a client with a token, without language features', async () => {
    const client = await (await listening()).remote();
    assert.deepEqual(await client.request('peer'), { transport: 'ws', token: 'good' });
    await assert.rejects(client.request('initialize', { capabilities: {} }), { reason: 'unknown_method' });
    await assert.rejects(client.request('textDocument/hover', {}), { reason: 'unknown_method' });
  });

  it('refuses a missing or bad token, and any origin', async () => {
    const { url, remote } = await listening();
    await assert.rejects(open(url, {}), /401/);
    await assert.rejects(remote({ tokenFile: fileWith('stolen') }), {
      reason: 'unauthenticated',
      hint: 'Ask for another.',
    });
    for (const origin of ['http://127.0.0.1', 'null', '']) {
      await assert.rejects(open(url, { authorization, origin }), /403/);
    }
  });

  it('neither listens nor sends a token beyond loopback without TLS, and keeps the listener it had', async () => {
    const { local, remote } = await listening();
    await assert.rejects(local.request('ws', { settings: { host: 'broker.invalid', port: 0 } }), /needs TLS/);
    await assert.rejects(remote({ url: 'ws://broker.invalid' }), /in the clear/);
    assert.equal(await (await remote()).request('echo', 1), 1);
  });

  it('drops its clients and its port when turned off', async () => {
    const { local, remote } = await listening();
    const client = await remote();
    await local.request('ws', {});
    await new Promise<void>((closed) => client.onClose(closed));
    await assert.rejects(remote(), { reason: 'broker_unreachable' });
  });

  it('answers bad messages, and closes only the connection that sends an oversized one', async () => {
    const { url, remote } = await listening();
    const [socket, other] = [await open(url), await remote()];
    for (const [text, code] of [
      ['{', -32700],
      ['['.repeat(1000), -32600],
    ] as const) {
      socket.send(text);
      assert.equal((await answerOn(socket)).error.code, code);
    }
    socket.send(request(1));
    assert.deepEqual((await answerOn(socket)).result, [1]);
    socket.send(Buffer.alloc(limits.messageBytes + 1));
    assert.equal((await once(socket, 'close'))[0], 1009);
    assert.equal(await other.request('echo', 1), 1);
  });

  it("lets a second's worth of messages through at once, and paces the rest", () => {
    const { messagesPerSecond } = listenLimits.ws;
    let now = 0;
    const pace = messageCounter(() => now);
    const burst = () => Array.from({ length: messagesPerSecond + 1 }, pace).filter((waitMs) => waitMs > 0);
    assert.deepEqual(burst(), [1000 / messagesPerSecond]);
    now += 3_600_000;
    assert.deepEqual(burst(), [1000 / messagesPerSecond]);
  });

  it('drops an idle client, but not one that is waiting for an answer', async () => {
    mock.timers.enable({ apis: ['setInterval'] });
    let answer;
    const session = { request: () => new Promise((resolve) => (answer = resolve)), close: () => undefined };
    const service = { checkToken: () => undefined, connect: () => session };
    const listener = await listenOnWebSocket(loopback, {
      service: Promise.resolve({ ...service, close: () => Promise.resolve() }),
      report: assert.ifError,
    });
    try {
      const [idle, waiting] = [await open(listener.url), await open(listener.url)];
      waiting.send(request(1));
      await eventually(() => assert(answer));
      mock.timers.tick(2 * listenLimits.ws.idleMs);
      await once(idle, 'close');
      answer('late');
      assert.equal((await answerOn(waiting)).result, 'late');
    } finally {
      listener.close();
      for (const connection of listener.connections()) connection.drop();
      mock.timers.reset();
    }
  });

  describe('with TLS', () => {
    needsProgram('openssl', 'apt-get install openssl');

    it('is reached by a client that trusts its certificate, and by no other', async () => {
      const [key, cert] = [fileWith(''), fileWith('')];
      const options = '-x509 -newkey ed25519 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1';
      execFileSync('openssl', ['req', ...options.split(' '), '-keyout', key, '-out', cert], {
        stdio: 'pipe',
      });
      const tls = { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') };
      const { url, remote, local } = await listening({ ...loopback, tls });
      assert.match(url, /^wss:/);
      assert.equal(await (await remote({ caFile: cert })).request('echo', 1), 1);
      await assert.rejects(remote(), { reason: 'broker_unreachable', hint: /CURFEW_CA_FILE/ });
      const settings = { ...loopback, tls: { ...tls, key: 'not a key' } };
      await assert.rejects(local.request('ws', { settings }), /cannot be used/);
    });
  });

  describe('and its runs', () => {
    needsProgram('ps', 'apt-get install procps');

    const runOf = (client) => client.broker.run_secret;

    it('gives each client its own, which it renews and keeps across a dropped connection', async () => {
      const { broker, local, options, remote } = await listening(loopback, { lease_ms: 600 });
      const client = broker.keep(reconnecting(options));
      const run = runOf(await client.connect());
      assert.notEqual(runOf(await remote()), run);
      await eventually(async () => assert(((await local.request('renewals')) as object)[run] >= 2));
      await assert.rejects(client.request('disconnect'), { reason: 'broker_unreachable' });
      assert.equal(runOf(await client.connect()), run);
    });

    it('gives one to all who name a run file, and a new one once that has ended', async () => {
      const { local, remote } = await listening();
      const runFile = join(scratch(), 'run');
      const runs = (await Promise.all([1, 2, 3].map(() => remote({ runFile })))).map(runOf);
      assert.equal(new Set(runs).size, 1);
      assert.equal(statSync(runFile).mode & 0o077, 0);
      await local.request('end-runs');
      const next = runOf(await remote({ runFile }));
      assert.notEqual(next, runs[0]);
      assert.equal(runOf(await remote({ runFile })), next);
      await assert.rejects(remote({ runFile: fileWith('notes') }), /holds something else/);
    });

    it("gives an agent's separate commands one, renewed between them until the agent ends", async function () {
      if (process.platform !== 'linux') this.skip();
      const { options } = await listening(loopback, { lease_ms: 600 });
      const command = program('return (await sdk.connect({ shareRun: true })).broker.run_secret;');
      const agent = program(`
        const { execFileSync } = require('node:child_process');
        const run = () => JSON.parse(execFileSync('/bin/sh', ['-c', '("$NODE" -e "$COMMAND"; :); :']));
        const [first, watcher] = [run(), await sdk.connect()];
        while ((await watcher.request('renewals'))[first] < 3) await new Promise((r) => setTimeout(r, 50));
        return [first, run(), process.pid];`);
      const env = {
        NODE: process.execPath,
        COMMAND: command,
        CURFEW_URL: options.url,
        CURFEW_TOKEN_FILE: options.tokenFile,
      };
      const play = async () =>
        JSON.parse((await promisify(execFile)(process.execPath, ['-e', agent], { env })).stdout);
      const [one, two] = await Promise.all([play(), play()]);
      assert.equal(one[0], one[1]);
      assert.equal(two[0], two[1]);
      assert.notEqual(one[0], two[0]);
      const keepers = new RegExp(`run-keeper.js (${one[2]}|${two[2]}):`);
      await eventually(() =>
        assert.doesNotMatch(execFileSync('ps', ['-eww', '-o', 'args']).toString(), keepers),
      );
    });
  });
});

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { constants, createGzip, gzipSync } from 'node:zlib';
import type { CallResult } from '../../server/src/protocol/call';
import type { Digest } from '../../server/src/protocol/events/calls';
import type { Requester } from '../../server/src/sdk/client';
import { receiveOutput } from '../../server/src/sdk/output-stream';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startMcp } from '../support/mcp-client';
import { scratch } from '../support/scratch';
import { needsSshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { cliScript, startStore, type Store } from '../support/store';

const MiB = 2 ** 20;
const secret = 'planted-bearer-token';
const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');

describe('output that streams', () => {
  const own = stopAfterSuite();
  let store: Store, ops: HttpsServer, grant: string;

  before(async () => {
    own((store = await startStore()));
    own((ops = await startHttpsServer(undefined, { plain: true })));
    await store.addHttpTarget('ops', ops, { secret });
  });
  beforeEach(async () => (grant = await store.grant({ allow: ['ops GET /**'], ask: ['ops POST /export'] })));
  afterEach(() => store.admin.request('grant/revoke', { grant }));

  const get = (...words: string[]) => ['http', '--grant', grant, ...words, 'GET', `${ops.url}/object`];
  const bySdk = (options: object = {}, client: Requester = store.admin) =>
    client.request('call/http', {
      grant,
      method: 'GET',
      url: `${ops.url}/object`,
      stream: true,
      encoding: 'base64',
      ...options,
    });

  /** The next response, with its head sent, for the test to write to. */
  const nextResponse = (headers: OutgoingHttpHeaders = {}) =>
    new Promise<ServerResponse>((resolve) => {
      ops.respond = (_, response) => {
        response.writeHead(200, headers).flushHeaders();
        resolve(response);
      };
    });

  /** Serves `piece` for as long as it is taken. */
  function serveEndlessly(piece = Buffer.alloc(MiB / 4, 'a line of a log\n')) {
    const served = { bytes: 0, isClosed: false };
    function* pieces() {
      for (; ; served.bytes += piece.length) yield piece;
    }
    ops.respond = (_, response) =>
      Readable.from(pieces(), { objectMode: false }).pipe(
        response.on('close', () => (served.isClosed = true)),
      );
    return served;
  }

  function startCli(words: string[], { reads = true, env = store.env } = {}) {
    const child = spawn(process.execPath, [cliScript, ...words], { env, stdio: 'pipe' });
    const chunks: Buffer[] = [];
    if (reads) child.stdout.on('data', (chunk: Buffer) => chunks.push(chunk));
    const printed = () => Buffer.concat(chunks);
    return {
      child,
      printed,
      shows: (expected: string) => eventually(() => assert.equal(printed().toString(), expected)),
      ended: Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code], stderr]) => ({
        code,
        stderr,
      })),
    };
  }

  async function readAll(first: CallResult, client: Requester = store.admin) {
    const chunks: Buffer[] = [];
    const result = await receiveOutput(client, first, (bytes) => chunks.push(bytes));
    return { result, bytes: Buffer.concat(chunks) };
  }

  const outcomeOf = async (id: string) =>
    (await store.admin.request('request/wait', { id, max_bytes: 1000 })).call!;

  it('each line is printed before the target sends the next, and a secret split across a pause is redacted', async () => {
    const responding = nextResponse();
    const cli = startCli(get());
    const response = await responding;
    response.write(`one\nkey ${secret.slice(0, 11)}`);
    await cli.shows('one\nkey ');
    response.write(`${secret.slice(11)}\n`);
    await cli.shows('one\nkey [redacted]\n');
    response.end('last');
    const { code, stderr } = await cli.ended;
    assert.deepEqual([code, cli.printed().toString()], [0, 'one\nkey [redacted]\nlast']);
    assert.match(stderr, /^redactions=1$/m);
  });

  it('a line of a body that is compressed for the transfer is printed before the next', async () => {
    const responding = nextResponse({ 'content-encoding': 'gzip' });
    const cli = startCli(get('-H', 'Accept-Encoding: gzip'));
    const gzip = createGzip();
    gzip.pipe(await responding);
    gzip.write(`one ${secret}\n`, () => gzip.flush());
    await cli.shows('one [redacted]\n');
    gzip.end('two\n');
    assert.equal((await cli.ended).code, 0);
  });

  it('status and headers arrive before any of the body, and only that connection can read on', async () => {
    const responding = nextResponse({ 'x-echo': secret });
    const first = await bySdk();
    assert.deepEqual([first.streaming, first.status, first.headers?.['x-echo']], [true, 200, '[redacted]']);
    const { call } = first;
    await assert.rejects((await store.agent()).request('output/next', { call, offset: 0 }), {
      reason: 'not_found',
    });
    await assert.rejects(store.admin.request('output/next', { call, offset: 1 }), {
      reason: 'invalid_request',
    });
    (await responding).end('all');
    const { result, bytes } = await readAll(first);
    assert.deepEqual([result.outcome, result.truncated, bytes.toString()], ['ok', false, 'all']);
  });

  it('40 MiB reach a file and a pipe whole, and the record’s digest covers every byte', async () => {
    const body = randomBytes(40 * MiB);
    ops.respond = (_, response) => response.writeHead(200, { connection: 'close' }).end(body);
    const file = join(scratch(), 'saved');
    const { call, saved, streams } = await store.json(get('-o', file));
    assert.deepEqual(
      [saved, streams.body.cut, sha256(fs.readFileSync(file))],
      [true, undefined, sha256(body)],
    );
    const { records } = await store.admin.request('log/read', { call });
    const { size, salt, digest } = records.find(({ kind }) => kind === 'call_result')!.body as Digest;
    const salted = Buffer.concat([Buffer.from(salt, 'base64'), Buffer.from(sha256(body), 'hex')]);
    assert.deepEqual([size, digest], [body.length, sha256(salted)]);

    const cli = startCli(get());
    assert.deepEqual([(await cli.ended).code, sha256(cli.printed())], [0, sha256(body)]);
  });

  it('a large body arrives whole over WebSocket', async () => {
    const body = randomBytes(20 * MiB);
    ops.respond = (_, response) => response.end(body);
    const { url } = await store.admin.request('ws/on', {});
    const tokenFile = join(store.folder, 'token');
    fs.writeFileSync(tokenFile, (await store.admin.request('token/delegate', { duration: '1h' })).secret);
    const remote = await store.agent({ url, tokenFile });
    const theirs = await store.grant({ allow: ['ops GET /**'] }, remote);
    const { result, bytes } = await readAll(await bySdk({ grant: theirs }, remote), remote);
    assert.deepEqual([result.outcome, sha256(bytes)], ['ok', sha256(body)]);
  });

  for (const [what, headers] of [
    ['a .gz file', { 'content-type': 'application/gzip' }],
    ['a compressed object', { 'content-encoding': 'gzip' }],
  ] as const) {
    it(`${what} of any size streams unchanged, but not from where it holds the credential`, async () => {
      const before = gzipSync(randomBytes(18 * MiB), { level: 0 });
      ops.respond = (_, response) => response.writeHead(200, headers).end(before);
      const whole = await readAll(await bySdk());
      assert.deepEqual([whole.result.outcome, sha256(whole.bytes)], ['ok', sha256(before)]);

      const unclean = Buffer.concat([before, gzipSync(`${'.'.repeat(100)}${secret}`), before]);
      ops.respond = (_, response) => response.writeHead(200, headers).end(unclean);
      const { result, bytes } = await readAll(await bySdk());
      assert.deepEqual([result.outcome, result.error_class], ['partial', 'redacted']);
      assert.ok(bytes.length > 0 && bytes.length <= before.length);
    });
  }

  it('binary output that turns out to hold the credential stops there and fails', async () => {
    const responding = nextResponse();
    const cli = startCli(get());
    const response = await responding;
    response.write(Buffer.of(0, 0xff, 0x0a));
    await eventually(() => assert.equal(cli.printed().length, 3));
    response.end(`${secret} and more`);
    const { code, stderr } = await cli.ended;
    assert.deepEqual([code, cli.printed().length], [1, 3]);
    assert.match(stderr, /^outcome=partial$[^]*credential/m);
  });

  it('the body of a redirect that is followed is not streamed', async () => {
    ops.respond = ({ path }, response) =>
      path === '/object'
        ? response.writeHead(302, { location: '/moved' }).end(Buffer.alloc(4 * MiB, 'moved\n'))
        : response.end(Buffer.alloc(3 * MiB, 'found\n'));
    const { result, bytes } = await readAll(await bySdk());
    assert.deepEqual([result.status, bytes.equals(Buffer.alloc(3 * MiB, 'found\n'))], [200, true]);
  });

  it('a reader that does not read holds the target back, until the time limit fails the call', async () => {
    const served = serveEndlessly();
    const first = await bySdk({ timeout: '4s' });
    assert.equal((await outcomeOf(first.call)).error_class, 'timeout');
    // What the broker keeps, and the sockets' own buffers.
    assert.ok(served.bytes < 64 * MiB, `${served.bytes} bytes`);
    assert.equal((await readAll(first)).result.outcome, 'partial');
  });

  it('output that is cut short inside a secret shows none of it, streamed, kept or compressed', async () => {
    const cut = `one\nkey ${secret.slice(0, -1)}`;
    ops.respond = (_, response) => response.write(cut);
    const { result, bytes } = await readAll(await bySdk({ timeout: '1s' }));
    const kept = await store.admin.request('output/read', { call: result.call });
    assert.deepEqual([result.outcome, bytes.toString(), kept.text], ['partial', 'one\nkey ', 'one\nkey ']);

    const compressed = gzipSync(cut, { finishFlush: constants.Z_SYNC_FLUSH });
    ops.respond = (_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).write(compressed);
    assert.equal((await readAll(await bySdk({ timeout: '1s' }))).bytes.length, 0);
  });

  it('an error’s output that is withheld for the credential counts as truncated', async () => {
    const file = Buffer.concat([gzipSync(randomBytes(2 * MiB)), gzipSync(secret)]);
    for (const body of [file, gzipSync(secret), Buffer.from(`\0${secret}`)]) {
      ops.respond = (_, response) => response.writeHead(500).end(body);
      const { result } = await readAll(await bySdk());
      assert.deepEqual([result.outcome, result.truncated], ['remote_error', true]);
    }
  });

  it('output that the broker keeps whole waits for a slow reader past the call’s end', async () => {
    ops.respond = (_, response) => response.end(Buffer.alloc(10 * MiB, 'a line\n'));
    const first = await bySdk();
    assert.equal((await outcomeOf(first.call)).outcome, 'ok');
    const { result, bytes } = await readAll(first);
    assert.deepEqual([result.outcome, bytes.length], ['ok', 10 * MiB]);
  });

  it('a pipe that closes, as into head, cancels the call', async () => {
    const served = serveEndlessly();
    const { child, ended } = startCli(get('--timeout', '1h'), { reads: false });
    await once(child.stdout, 'readable');
    child.stdout.destroy();
    assert.deepEqual(await ended, { code: 0, stderr: '' });
    await eventually(() => assert.ok(served.isClosed));
  });

  it('Ctrl-C during -o leaves no file, not even a draft', async () => {
    const folder = scratch();
    const responding = nextResponse();
    const { child, ended } = startCli(get('-o', join(folder, 'saved')));
    (await responding).write('half\n');
    await eventually(() => assert.match(fs.readdirSync(folder).join(), /^\.curfew-\w+$/));
    child.kill('SIGINT');
    await ended;
    assert.deepEqual([child.signalCode, fs.readdirSync(folder)], ['SIGINT', []]);
  });

  it('after a revoke, what was still unread is not handed over, also of a call that had finished', async () => {
    ops.respond = (_, response) => response.end(Buffer.alloc(3 * MiB, 'a line\n'));
    const finished = await bySdk();
    await outcomeOf(finished.call);
    serveEndlessly();
    const running = await bySdk();
    await store.admin.request('grant/revoke', { grant });
    for (const first of [finished, running]) {
      const { result, bytes } = await readAll(first);
      assert.deepEqual([result.outcome, result.reason, bytes.length], ['cancelled', 'grant_ended', 0]);
    }
  });

  it('after an emergency stop, not even a finished call that may finish hands over what was unread', async () => {
    await store.admin.request('grant/revoke', { grant });
    grant = await store.grant({ allow: ['ops [finish] GET /**'] });
    ops.respond = (_, response) => response.end(Buffer.alloc(3 * MiB, 'a line\n'));
    const finished = await bySdk();
    await outcomeOf(finished.call);
    await store.json(['stop', '--reason', 'A drill']);
    const { result, bytes } = await readAll(finished);
    await store.json(['resume']);
    assert.deepEqual([result.outcome, bytes.length], ['cancelled', 0]);
  });

  /** Starts a write, approves it, and waits for its first line. */
  async function approvedExport() {
    const responding = nextResponse();
    const cli = startCli(['http', '--grant', grant, 'POST', `${ops.url}/export`]);
    const { requests } = await eventually(async () => {
      const pending = await store.admin.request('request/list', {});
      assert.equal(pending.requests.length, 1);
      return pending;
    });
    await store.approve(requests[0].id);
    const response = await responding;
    response.write('one\n');
    await cli.shows('one\n');
    return { cli, response, call: requests[0].id };
  }

  it('an approved write streams, and goes on to its end after a revoke', async () => {
    const { cli, response } = await approvedExport();
    await store.admin.request('grant/revoke', { grant });
    response.end('two\n');
    assert.deepEqual([(await cli.ended).code, cli.printed().toString()], [0, 'one\ntwo\n']);
  });

  it('an approved write is not cancelled when its reader leaves', async () => {
    const { cli, response, call } = await approvedExport();
    cli.child.kill('SIGINT');
    await cli.ended;
    await store.admin.request('output/read', { call });
    response.end('two\n');
    const { outcome, body } = await outcomeOf(call);
    assert.deepEqual([outcome, body], ['ok', 'one\ntwo\n']);
  });

  it('over MCP, read_output pages and searches a call that is still running', async () => {
    const agent = await startMcp(store.env);
    try {
      const responding = nextResponse();
      const { fields } = await agent.call('http', {
        grant,
        method: 'GET',
        url: `${ops.url}/log`,
        background: true,
      });
      assert.equal(fields.outcome, 'pending');
      const response = await responding;
      const read = (more = {}) => agent.call('read_output', { call: fields.call, ...more });
      response.write(`one\n${secret.slice(0, 11)}`);
      await eventually(async () => assert.equal((await read()).data.body, 'one'));
      const { running, next_offset } = (await read()).fields;
      assert.deepEqual([running, next_offset], ['true', '4']);
      response.write(`${secret.slice(11)} two\n`);
      await eventually(async () => assert.equal((await read({ offset: 4 })).data.body, '[redacted] two'));
      assert.equal((await read({ search: 'TWO' })).data.body, '4: [redacted] two');
      response.end();
      assert.equal((await agent.call('wait', { id: fields.call })).fields.outcome, 'ok');
      assert.equal((await read()).fields.running, undefined);
    } finally {
      await agent.close();
    }
  });

  describe('from a command', () => {
    needsSshd();
    const ownHere = stopAfterSuite();
    let file: string;
    before(async () => {
      const sshd = await startSshd({ unprivileged: true });
      ownHere(sshd);
      await store.addSshTarget('worker', sshd);
      file = join(sshd.home, 'log');
    });
    const ssh = async (command: string) => [
      'ssh',
      '--grant',
      await store.grant({ allow: [`worker ${command}`] }),
      'worker',
      command,
    ];

    it('tail -f prints each line as it is written, and Ctrl-C stops it', async () => {
      fs.writeFileSync(file, 'one\n', { mode: 0o644 });
      const words = await ssh(`tail -f ${file}`);
      const cli = startCli(words);
      await cli.shows('one\n');
      fs.appendFileSync(file, 'two\n');
      await cli.shows('one\ntwo\n');
      cli.child.kill('SIGINT');
      await eventually(async () => {
        const { records } = await store.admin.request('log/read', { grant: words[2] });
        const { outcome, remote } = records.find(({ kind }) => kind === 'call_result')!;
        assert.deepEqual([outcome, remote], ['cancelled', 'stopped']);
      });
    });

    it('a command that also writes to stderr is held back all the same, and then gives every byte', async () => {
      const script = `for n in $(seq 60); do head -c ${MiB} /dev/zero; echo $n >&2; echo $n > ${file}.count; done`;
      fs.writeFileSync(file, script, { mode: 0o644 });
      const [, , own, target, command] = await ssh(`sh ${file}`);
      const call = (more: object) =>
        store.admin.request('call/ssh', {
          grant: own,
          target,
          command,
          stream: true,
          encoding: 'base64',
          ...more,
        });
      await outcomeOf((await call({ timeout: '5s' })).call);
      assert.ok(Number(fs.readFileSync(`${file}.count`, 'utf8')) < 30);

      const sizes = { body: 0, stdout: 0, stderr: 0 };
      const result = await receiveOutput(
        store.admin,
        await call({}),
        ({ length }, stream) => (sizes[stream] += length),
      );
      assert.deepEqual([result.outcome, sizes.stdout, sizes.stderr], ['ok', 60 * MiB, 171]);
    });

    it('a command that nobody reads is held back, and is still stopped at its time limit', async () => {
      const [, , own] = await ssh('yes');
      const params = { grant: own, target: 'worker', command: 'yes', timeout: '5s', stream: true };
      const first = await store.admin.request('call/ssh', params);
      const { outcome, remote } = await outcomeOf(first.call);
      assert.deepEqual([outcome, remote], ['partial', 'stopped']);
      assert.ok((await readAll(first)).bytes.length < 20 * MiB);
    });
  });

  it('a broker that dies mid-stream gives a failing exit code, and no file', async () => {
    const dying = await startStore();
    own(dying);
    await dying.addHttpTarget('ops', ops, { secret });
    const folder = scratch();
    const words = [
      'http',
      '--grant',
      await dying.grant({ allow: ['ops GET /**'] }),
      'GET',
      `${ops.url}/object`,
    ];
    const responding = nextResponse();
    const cli = startCli([...words, '-o', join(folder, 'saved')], { env: dying.env });
    (await responding).write('half\n');
    await eventually(() => assert.equal(fs.readdirSync(folder).length, 1));
    process.kill(dying.admin.broker.pid, 'SIGKILL');
    assert.deepEqual([(await cli.ended).code, fs.readdirSync(folder)], [69, []]);
  });
});

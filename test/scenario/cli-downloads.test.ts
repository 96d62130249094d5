import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { buffer, text } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { needsProgram } from '../support/programs';
import { scratch } from '../support/scratch';
import { needsSshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { cliScript, startStore, type Store } from '../support/store';

const MiB = 2 ** 20;
const secret = 'planted-bearer-token';

describe('saving a call’s output', () => {
  const own = stopAfterSuite();
  let store: Store, ops: HttpsServer, grant: string, folder: string, file: string;

  before(async () => {
    own((store = await startStore()));
    own((ops = await startHttpsServer(undefined, { plain: true })));
    await store.addHttpTarget('ops', ops, { secret });
    grant = await store.grant({ allow: ['ops GET /object'] });
  });
  beforeEach(() => (file = join((folder = scratch()), 'saved')));

  const serve = (body: Buffer | string, headers: OutgoingHttpHeaders = {}, status = 200) =>
    (ops.respond = (_, response) => response.writeHead(status, headers).end(body));
  const get = (...words: string[]) => ['http', '--grant', grant, ...words, 'GET', `${ops.url}/object`];
  const bySdk = (options: object) =>
    store.admin.request('call/http', { grant, method: 'GET', url: `${ops.url}/object`, ...options });

  /** Runs the CLI into a pipe, and keeps the bytes. */
  async function piped(words: string[]) {
    const child = spawn(process.execPath, [cliScript, ...words], { env: store.env, stdio: 'pipe' });
    const [stdout, stderr] = [buffer(child.stdout), text(child.stderr)];
    const [code] = await once(child, 'close');
    return { code, stdout: await stdout, stderr: await stderr };
  }

  /** The call must fail, and leave a file that was there as it was, with nothing beside it. */
  async function failsToSave(words: string[], why: RegExp) {
    fs.writeFileSync(file, 'yesterday');
    const { code, stderr } = await piped([...words, '-o', file]);
    assert.deepEqual([code, fs.readdirSync(folder), fs.statSync(file).size], [1, ['saved'], 9]);
    assert.match(stderr, why);
    assert.match(stderr, /^saved=false$/m);
  }

  it('a 20 MiB body is saved whole, and asking for it again fails, since only its ends were kept', async () => {
    const body = Buffer.alloc(20 * MiB, 'a line\n');
    serve(body);
    const { call } = await store.json(get('-o', file));
    assert.ok(fs.readFileSync(file).equals(body));
    await failsToSave(['wait', call], /^outcome=partial$[^]*^error=.*16 MiB/m);
    const { code, stdout } = await piped(['wait', call]);
    assert.deepEqual([code, stdout.length], [1, 0]);

    const json = await store.json(['wait', call], { code: 1 });
    assert.deepEqual([json.outcome, json.error_class, json.truncated], ['partial', 'too_large', true]);
    const { call: excerpt } = await store.admin.request('request/wait', { id: call, max_bytes: 1000 });
    assert.deepEqual(
      [excerpt?.outcome, excerpt?.truncated, excerpt?.streams?.body?.cut],
      ['ok', true, 18 * MiB],
    );
  });

  it('a body of exactly 16 MiB replaces a file, through a link, and the file keeps its mode', async () => {
    const body = Buffer.alloc(16 * MiB, 'a line\n');
    serve(body);
    fs.writeFileSync(file, 'yesterday', { mode: 0o640 });
    fs.symlinkSync(file, join(folder, 'link'));
    assert.equal((await piped(get('-o', join(folder, 'link')))).code, 0);
    assert.ok(fs.readFileSync(file).equals(body));
    assert.deepEqual([fs.statSync(file).mode & 0o777, fs.readdirSync(folder)], [0o640, ['link', 'saved']]);
  });

  it('a file with a second name, a link to no file yet, and a redirected /dev/stdout stay what they are', async () => {
    serve('healthy');
    const [second, link, linked] = ['second', 'link', 'linked'].map((name) => join(folder, name));
    fs.writeFileSync(file, 'yesterday');
    fs.linkSync(file, second);
    fs.symlinkSync(linked, link);
    for (const name of [file, link]) assert.equal((await piped(get('-o', name))).code, 0);
    assert.deepEqual(
      [fs.readFileSync(second, 'utf8'), fs.readFileSync(linked, 'utf8')],
      ['healthy', 'healthy'],
    );

    const stdout = fs.openSync(join(folder, 'stdout'), 'w+');
    const words = [cliScript, ...get('-o', '/dev/stdout')];
    await once(
      spawn(process.execPath, words, { env: store.env, stdio: ['ignore', stdout, 'ignore'] }),
      'close',
    );
    assert.equal(fs.readFileSync(stdout, 'utf8'), 'healthy');
    fs.closeSync(stdout);
  });

  describe('in a named pipe', () => {
    needsProgram('mkfifo', 'sudo apt-get install coreutils');

    it('writes to it, and does not replace it', async () => {
      serve('healthy');
      execFileSync('mkfifo', [file]);
      const reader = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      assert.equal((await piped(get('-o', file))).code, 0);
      assert.deepEqual([fs.readFileSync(reader, 'utf8'), fs.statSync(file).isFIFO()], ['healthy', true]);
      fs.closeSync(reader);
    });
  });

  it('a body cut by a lost connection or the time limit is not saved', async () => {
    ops.respond = (_, response) =>
      response.writeHead(200, { 'content-length': 100 }).write('half', () => response.destroy());
    await failsToSave(get(), /outcome=partial/);
    ops.respond = (_, response) => response.write('half');
    await failsToSave(get('--timeout', '1s'), /time limit/);
  });

  it('a body cut by the time limit comes with the limit, and the flag that raises it', async () => {
    ops.respond = (_, response) => response.write('half');
    await failsToSave(get('--timeout', '1s'), /^hint=The limit was 1s\..*up to 1h.*--timeout/m);
  });

  it('reading a call that is finishing after its grant’s end says that the grant has ended', async () => {
    const ending = await store.grant({ allow: ['ops [finish] GET /object'] });
    const responding = new Promise<ServerResponse>(
      (resolve) => (ops.respond = (_, response) => resolve(response)),
    );
    const { call } = await bySdk({ grant: ending, wait_ms: 0 });
    const response = await responding;
    response.write('half\n');
    await store.admin.request('grant/revoke', { grant: ending });
    await assert.rejects(store.admin.request('output/read', { call }), /grant has ended/);
    response.end();
  });

  it('a full disk behind standard output is reported', async function () {
    if (!fs.existsSync('/dev/full')) this.skip();
    serve('whole');
    const full = fs.openSync('/dev/full', 'w');
    const child = spawn(process.execPath, [cliScript, ...get()], {
      env: store.env,
      stdio: ['ignore', full, 'pipe'],
    });
    fs.closeSync(full);
    const [stderr, [code]] = await Promise.all([text(child.stderr!), once(child, 'close')]);
    assert.equal(code, 1);
    assert.match(stderr, /Cannot write to standard output.*ENOSPC/);
  });

  it('a broker that dies half way is reported with the call, and as not saved', async () => {
    const dying = await startStore();
    own(dying);
    await dying.addHttpTarget('ops', ops, { secret });
    await dying.grant({ allow: ['ops GET /object'] });
    ops.respond = (_, response) => response.write('half\n');
    const ended = dying.cli(['http', '-o', file, 'GET', `${ops.url}/object`]);
    await eventually(() => assert.equal(fs.readdirSync(folder).length, 1));
    process.kill(dying.admin.broker.pid, 'SIGKILL');
    const { code, stderr } = await ended;
    assert.equal(code, 69);
    assert.match(stderr, /not whole[^]*^request_id=c_\w+\nsaved=false$/m);
  });

  it('a body cut by the grant’s end is not saved, nor is output that went with the grant', async () => {
    const ending = await store.grant({ allow: ['ops GET /object'] });
    const words = ['http', '--grant', ending, 'GET', `${ops.url}/object`];
    serve('whole');
    const { call } = await store.json(words);
    let started = false;
    ops.respond = (_, response) => response.write('half', () => (started = true));
    const saving = failsToSave(words, /outcome=cancelled/);
    await eventually(() => assert.ok(started));
    await store.admin.request('grant/revoke', { grant: ending });
    await saving;
    await failsToSave(['wait', call], /no longer kept/);
    assert.equal((await piped(['wait', call])).code, 1);
  });

  it('an error page or a redirect replaces no file, and an error page is saved only where nothing is lost', async () => {
    serve('moved', { location: 'https://elsewhere.example/' }, 302);
    await failsToSave(get(), /status=302/);
    serve('no such object', {}, 404);
    await failsToSave(get(), /status=404/);
    serve('', {}, 304);
    assert.deepEqual([(await piped(get('-o', file))).code, fs.readFileSync(file, 'utf8')], [0, 'yesterday']);
    fs.rmSync(file);
    serve('no such object', {}, 404);
    const { saved } = await store.json(get('-o', file), { code: 1 });
    assert.deepEqual([saved, fs.readFileSync(file, 'utf8')], [true, 'no such object']);
  });

  it('a binary body that held the credential is not saved, and redacted text is saved with a notice', async () => {
    serve(Buffer.concat([Buffer.of(0xff, 0), Buffer.from(secret), randomBytes(100)]));
    await failsToSave(get(), /outcome=partial[^]*credential/);
    const { code, stdout } = await piped(get());
    assert.deepEqual([code, stdout.length], [1, 0]);
    assert.equal((await bySdk({ encoding: 'base64' })).outcome, 'partial');

    serve(`token: ${secret}`);
    const saving = await piped(get('-o', file));
    assert.deepEqual([saving.code, fs.readFileSync(file, 'utf8')], [0, 'token: [redacted]']);
    assert.match(saving.stderr, /^redactions=1$/m);
  });

  it('a compressed object is saved byte for byte, and read as text', async () => {
    const stored = gzipSync('a line\n'.repeat(1000), { level: 1 });
    serve(stored, { 'content-encoding': 'gzip', 'content-type': 'text/plain' });
    const result = await store.json(get('-o', file, '-H', 'Accept-Encoding: gzip'));
    assert.deepEqual(fs.readFileSync(file), stored);
    assert.deepEqual(
      [result.headers['content-encoding'], result.streams.body.sha256],
      ['gzip', createHash('sha256').update(stored).digest('hex')],
    );
    const { stdout, stderr } = await piped(get());
    assert.deepEqual(stdout, stored);
    assert.match(stderr, /^content_encoding=gzip; to read it decoded, use --json$/m);
    assert.equal((await store.json(get())).body, 'a line\n'.repeat(1000));
    assert.equal((await bySdk({ encoding: 'base64' })).body, stored.toString('base64'));

    assert.equal((await bySdk({})).body, 'a line\n'.repeat(1000));
    const negotiated = await bySdk({ encoding: 'base64', headers: ['Accept-Encoding: gzip'] });
    assert.deepEqual(
      [negotiated.streams?.body?.size, negotiated.headers?.['content-encoding']],
      [7000, undefined],
    );
  });

  it('a compressed object is whole if it expands past the limit, or has bytes after its end', async () => {
    const objects = {
      gzip: gzipSync(Buffer.alloc(17 * MiB, 'a')),
      br: Buffer.concat([brotliCompressSync('short'), Buffer.alloc(MiB, 'z')]),
    };
    for (const [coding, stored] of Object.entries(objects)) {
      serve(stored, { 'content-encoding': coding });
      const { outcome, body = '' } = await bySdk({ encoding: 'base64' });
      assert.deepEqual([outcome, Buffer.from(body, 'base64').equals(stored)], ['ok', true]);
    }
  });

  it('a compressed object with the credential inside it, or in its header, is not handed over', async () => {
    const plain = gzipSync('harmless');
    const named = Buffer.concat([plain.subarray(0, 10), Buffer.from(`${secret}\0`), plain.subarray(10)]);
    named[3] = 8; // The flag for a file name.
    const deep = gzipSync(Buffer.alloc(18 * MiB, ' ').fill(secret, 9 * MiB, 9 * MiB + secret.length));
    const cases = [[gzipSync(`<${secret}>`), '<[redacted]>'] as const, [named, 'harmless'] as const];
    for (const [stored, decoded] of cases) {
      serve(stored, { 'content-encoding': 'gzip' });
      await failsToSave(get(), /credential/);
      const { outcome, body } = await bySdk({ encoding: 'base64' });
      assert.deepEqual([outcome, body], ['partial', Buffer.from(decoded).toString('base64')]);
    }
    serve(deep, { 'content-encoding': 'gzip' });
    const { outcome, headers } = await bySdk({ encoding: 'base64', max_bytes: 1000 });
    assert.deepEqual([outcome, headers?.['content-encoding']], ['partial', undefined]);
  });

  it('a .gz file is saved as it is, unless it holds the credential or cannot be checked', async () => {
    const type = { 'content-type': 'application/gzip' };
    const clean = gzipSync('a line\n'.repeat(1000));
    serve(clean, type);
    assert.deepEqual([(await piped(get('-o', file))).code, fs.readFileSync(file)], [0, clean]);

    const unclean = gzipSync(`${'a line\n'.repeat(1000)}${secret}`);
    const damaged = Buffer.concat([unclean.subarray(0, -8), Buffer.alloc(8, 1)]);
    const twice = { ...type, 'content-encoding': 'gzip' };
    for (const [stored, headers] of [
      [unclean, type],
      [damaged, type],
      [gzipSync(unclean), twice],
    ] as const) {
      serve(stored, headers);
      await failsToSave(get(), /withheld/);
      const { outcome, body } = await bySdk({ encoding: 'base64' });
      assert.deepEqual([outcome, body], ['partial', undefined]);
    }
  });

  describe('from a command', () => {
    needsSshd();
    const ownHere = stopAfterSuite();

    it('output cut by the time limit comes with the limit, and the flag that raises it', async () => {
      const sshd = await startSshd();
      ownHere(sshd);
      await store.addSshTarget('slow', sshd);
      await store.grant({ allow: ['slow sleep 5'] });
      const { stderr } = await piped(['ssh', '--timeout', '1s', 'slow', 'sleep 5']);
      assert.match(stderr, /^hint=The limit was 1s\..*--timeout/m);
    });

    it('long output reaches a pipe whole, and binary output with the key in it fails and puts nothing there', async () => {
      const sshd = await startSshd();
      ownHere(sshd);
      await store.addSshTarget('worker', sshd);
      const reading = await store.grant({ allow: [`worker cat ${file}`] });
      fs.writeFileSync(file, Buffer.alloc(17 * MiB, 'a'));
      const long = await piped(['ssh', '--grant', reading, 'worker', `cat ${file}`]);
      assert.deepEqual([long.code, long.stdout.length], [0, 17 * MiB]);
      for (const content of [`\0\0${sshd.clientKey}`, gzipSync(sshd.clientKey)]) {
        fs.writeFileSync(file, content);
        const { code, stdout, stderr } = await piped(['ssh', '--grant', reading, 'worker', `cat ${file}`]);
        assert.deepEqual([code, stdout.length], [1, 0]);
        assert.match(stderr, /^outcome=partial$/m);
      }
    });
  });
});

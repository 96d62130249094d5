import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { needsSshd, type Sshd, startSshd } from '../support/sshd';
import { startStore, type Store } from '../support/store';

describe('the CLI, for an agent', () => {
  needsSshd();
  let store: Store, ops: HttpsServer, sshd: Sshd, grant: string;
  const terms = ['--task', 'INC-482', '--purpose', 'Find the fault', '--for', '30m'];
  const http = (...words: string[]) => ['http', '--grant', grant, ...words];
  const waiting = () =>
    eventually(async () => {
      const { requests } = await store.admin.request('request/list', {});
      assert.equal(requests.length, 1);
      return requests[0].id;
    });

  before(async () => {
    [store, ops, sshd] = await Promise.all([startStore(), startHttpsServer(), startSshd()]);
    await store.addHttpTarget('ops', ops, { environment: 'staging' });
    await store.addSshTarget('worker', sshd);
    grant = await store.grant({
      allow: ['ops GET /read/**', 'ops POST /query', 'worker ls *', 'worker [stdin] cat'],
      ask: ['ops POST /restart'],
    });
  });
  beforeEach(() => (ops.respond = (_, response) => response.end('healthy')));
  after(() => Promise.all([store.stop(), ops.stop(), sshd.stop()]));

  it('prints a body and nothing else, or with --json the whole result', async () => {
    assert.deepEqual(await store.cli(http('GET', `${ops.url}/read/a`)), {
      code: 0,
      stdout: 'healthy',
      stderr: '',
    });
    const { call, outcome, status, body, truncated } = JSON.parse(
      (await store.cli(http('GET', `${ops.url}/read/a`, '--json'))).stdout,
    );
    assert.match(call, /^c_/);
    assert.deepEqual(
      { outcome, status, body, truncated },
      { outcome: 'ok', status: 200, body: 'healthy', truncated: false },
    );
  });

  it('sends the same request by the quick path and by the whole program', async () => {
    const words = http(
      '-H',
      'X-A: 1',
      '--header=X-B: 2',
      '-d',
      '{"id":1234567890123456789}',
      '--timeout',
      '20s',
      'POST',
      `${ops.url}/query`,
    );
    await store.cli(words);
    await store.json(words);
    const [quick, whole] = ops.requests.slice(-2);
    assert.deepEqual(quick, whole);
    assert.deepEqual(
      [quick.headers['x-a'], quick.headers['x-b'], quick.body.toString()],
      ['1', '2', '{"id":1234567890123456789}'],
    );
  });

  it('keeps a plain call to one small bundle, and away from costly built-in modules', async () => {
    const probe = join(store.folder, 'probe.cjs');
    writeFileSync(
      probe,
      `process.on('exit', () => console.error(JSON.stringify([Object.keys(require.cache), process.moduleLoadList])))`,
    );
    const { stdout, stderr } = await store.cli(http('GET', `${ops.url}/read/a`), {
      env: { NODE_OPTIONS: `-r ${probe}` },
    });
    const [files, builtIn] = JSON.parse(stderr);
    assert.equal(stdout, 'healthy');
    assert.equal(files.length, 2);
    assert.ok(readFileSync(files[1]).length < 40_000);
    assert.deepEqual(
      builtIn.filter((name: string) => /^NativeModule (crypto|tls|http|child_process)$/.test(name)),
      [],
    );
  });

  it('passes bytes through unchanged: from a file, from standard input, and into -o', async () => {
    const bytes = randomBytes(4096);
    ops.respond = ({ body }, response) => response.end(body);
    writeFileSync(join(store.folder, 'in.bin'), bytes);
    assert.equal(
      (await store.cli(http('-d', '@in.bin', '-o', 'one.bin', 'POST', `${ops.url}/query`))).code,
      0,
    );
    const result = await store.json(http('-d', '@-', '-o', 'two.bin', 'POST', `${ops.url}/query`), {
      input: bytes,
    });
    assert.equal(result.body, undefined);
    for (const file of ['one.bin', 'two.bin'])
      assert.deepEqual(readFileSync(join(store.folder, file)), bytes);
  });

  it('sends nothing if -o cannot be written or the body is too large, and a refusal spares the file', async () => {
    const sent = ops.requests.length;
    writeFileSync(join(store.folder, 'huge'), '');
    truncateSync(join(store.folder, 'huge'), 2 ** 30 + 1);
    assert.match(
      (await store.json(http('-o', 'no/such', 'GET', `${ops.url}/read/a`), { code: 2 })).hint,
      /Nothing was sent/,
    );
    assert.equal(
      (await store.json(http('-d', '@huge', 'POST', `${ops.url}/query`), { code: 2 })).reason,
      'too_large',
    );
    await store.json(http('-o', 'refused.bin', 'GET', `${ops.url}/admin`), { code: 77 });
    assert.equal(existsSync(join(store.folder, 'refused.bin')), false);
    assert.equal(ops.requests.length, sent);
  });

  it('exits with 1 on an HTTP error, and still prints its body', async () => {
    ops.respond = (_, response) => response.writeHead(503).end('down');
    const { code, stdout, stderr } = await store.cli(http('GET', `${ops.url}/read/a`));
    assert.deepEqual([code, stdout], [1, 'down']);
    assert.match(stderr, /^outcome=remote_error\nstatus=503$/m);
  });

  it('exits with 69 when the target cannot be reached', async () => {
    const gone = await startHttpsServer();
    await store.addHttpTarget('gone', gone);
    await gone.stop();
    const words = ['http', '--grant', await store.grant({ allow: ['gone GET /'] }), 'GET', `${gone.url}/`];
    assert.equal((await store.json(words, { code: 69 })).outcome, 'transport_error');
  });

  it('leaves options after the program to the command, and refuses a mix with its own', async () => {
    const allow = ['worker df -h /', 'worker ls -d -- /'];
    const worker = ['--grant', await store.grant({ task: 'INC-483', allow }), 'worker'];
    const run = (...words) => store.cli(['ssh', ...worker, ...words]);
    assert.match((await run('df', '-h', '/')).stdout, /^Filesystem +Size/);
    assert.equal((await run('ls', '-d', '--', '/')).stdout, '/\n');
    assert.equal((await run('--', 'ls', '-d', '--', '/')).stdout, '/\n');
    assert.match((await store.cli(['check', ...worker, 'df', '-h', '/'])).stdout, /^verdict=allow$/m);
    const header = await store.cli(['check', '--grant', grant, 'ops', 'GET', '/read/a', '-HX-A: 1']);
    assert.match(header.stdout, /^verdict=allow$/m);

    const [mixed, slip] = [await run('df', '-h', '/', '--timeout', '5s'), await run('df -h /', '--no-wiat')];
    assert.deepEqual([mixed.code, slip.code], [2, 2]);
    assert.match(mixed.stderr, /--timeout could be the command’s or Curfew’s[^]*in quotes/);
    assert.match(slip.stderr, /Unknown option '--no-wiat'/);
    await store.admin.request('task/close', { task: 'INC-483' });
  });

  it('passes on a command’s streams and exit code, and its standard input where asked', async () => {
    const missing = await store.cli(['ssh', '--grant', grant, 'worker', 'ls /no-such-file']);
    assert.deepEqual([missing.code, missing.stdout], [2, '']);
    assert.match(missing.stderr, /^ls: .*no-such-file.*\n$/);
    const result = await store.json(['ssh', '--grant', grant, 'worker', 'ls', '/no-such-file'], { code: 2 });
    assert.deepEqual([result.outcome, result.exit_code], ['remote_error', 2]);
    assert.equal(
      (await store.cli(['ssh', '--grant', grant, '--stdin', 'worker', 'cat'], { input: 'a\x1bb' })).stdout,
      'a\x1bb',
    );
  });

  it('refuses a call outside the rules with 77 and a request that is ready to run', async () => {
    const own = await store.grant({ purpose: "It's $(down)", allow: ['ops GET /read/a'] });
    const { code, stdout, stderr } = await store.cli(['http', '--grant', own, 'GET', `${ops.url}/read/b`]);
    assert.deepEqual([code, stdout], [77, '']);
    assert.match(stderr, /^request_id=c_\w+\nstatus=403\nreason=out_of_scope\nhint=.+\n/);
    assert.ok(
      stderr.includes(
        `request=curfew request --task INC-482 --purpose 'It'\\''s $(down)' --for 30m --supersedes ${own} --allow 'ops GET /read/a' --allow 'ops GET /read/b'\n`,
      ),
    );
  });

  it('checks a call without sending it', async () => {
    const sent = ops.requests.length;
    const check = (action: string, code = 0) => store.json(['check', '--grant', grant, action], { code });
    assert.equal((await check('ops GET /read/a')).verdict, 'allow');
    assert.equal((await check('ops POST /restart')).verdict, 'ask');
    assert.equal((await check('worker reboot', 77)).reason, 'out_of_scope');
    assert.equal(ops.requests.length, sent);
  });

  it('pages and searches kept output without another request', async () => {
    ops.respond = (_, response) => response.end(`${'fine\n'.repeat(100)}FATAL disk\n`);
    const { call } = await store.json(http('GET', `${ops.url}/read/log`));
    const sent = ops.requests.length;
    assert.equal((await store.cli(['output', call, '--search', 'fatal'])).stdout, '500: FATAL disk\n');
    assert.equal((await store.cli(['output', call, '--max-bytes', '300'])).stderr, 'next_offset=300\n');
    assert.equal(ops.requests.length, sent);
  });

  it('joins a pending POST that is sent three times into one prompt and one request', async () => {
    const post = http('-d', 'now', 'POST', `${ops.url}/restart`);
    const first = await store.json([...post, '--no-wait'], { code: 75 });
    assert.equal((await store.json([...post, '--no-wait'], { code: 75 })).call, first.call);
    assert.match(
      (await store.cli([...post, '--no-wait'])).stderr,
      new RegExp(`^request_id=${first.call}\noutcome=pending`),
    );
    assert.equal(
      (await store.json(['wait', first.call, '--timeout', '1s'], { code: 75 })).outcome,
      'pending',
    );
    await store.json(['approve', await waiting(), '--yes']);
    assert.equal((await store.cli(['wait', first.call])).stdout, 'healthy');
    assert.equal((await store.json(['approve', first.call, '--yes'], { code: 1 })).reason, 'already_decided');
    assert.equal(ops.requests.filter(({ path }) => path === '/restart').length, 1);
  });

  it('waits for a person by default, and passes on the note of a denial', async () => {
    const calling = store.cli(http('POST', `${ops.url}/restart`));
    await store.json(['deny', await waiting(), '--note', 'Not at peak']);
    const { code, stderr } = await calling;
    assert.equal(code, 77);
    assert.match(
      stderr,
      /^Waiting for a person.*reason=approval_denied\nhint=Denied by dana: Not at peak\n/s,
    );
  });

  it('prints only the id of a grant, and tells the agent how it was narrowed', async () => {
    const asking = store.cli([
      'request',
      ...terms,
      ...['a', 'b', 'c'].flatMap((path) => ['--allow', `ops GET /${path}`]),
    ]);
    const id = await waiting();
    assert.match((await store.json(['approve', id, '--yes', '--drop', '4'], { code: 2 })).error, /no rule 4/);
    const { grant: view } = await store.json([
      'approve',
      id,
      '--yes',
      '--for',
      '10m',
      '--drop',
      '1',
      '--ask',
      '3',
    ]);
    assert.ok(Math.abs(Date.parse(view.ends_at) - Date.parse(view.approved_at) - 600_000) < 10_000);
    const { code, stdout, stderr } = await asking;
    assert.deepEqual([code, stdout], [0, `${id}\n`]);
    assert.match(
      stderr,
      /state=active\nends_at=.*\nallow=ops GET \/b\nask=ops GET \/c\ndropped=ops GET \/a\nends_when_item_closes=false\ntracking=.*no tracker is set up\.\n$/,
    );
  });

  it('approves nothing without --yes or a terminal', async () => {
    const { grant: id, state } = await store.json(
      ['request', ...terms, '--allow', 'ops GET /a', '--no-wait'],
      { code: 75 },
    );
    assert.equal(state, 'pending');
    assert.match((await store.json(['approve', id], { code: 2 })).hint, /--yes/);
    const env = { CURFEW_PASSPHRASE_FILE: undefined };
    assert.equal((await store.json(['approve', id, '--yes'], { code: 77, env })).reason, 'not_permitted');
    await store.json(['deny', await waiting()]);
    assert.equal((await store.json(['wait', id], { code: 77 })).state, 'denied');
  });

  it('requests from a grant file that was printed for another grant, and saved with a BOM and CRLF', async () => {
    const first = await store.grant({ allow: ['ops GET /read/a'], done_when: 'It is found' });
    const { stdout: yaml } = await store.cli(['grant', 'show', first, '--yaml']);
    writeFileSync(join(store.folder, 'a.grant.yaml'), `\ufeff${yaml.replaceAll('\n', '\r\n')}`);
    const view = await store.json(['request', '--file', 'a.grant.yaml', '--task', 'INC-9', '--no-wait'], {
      code: 75,
    });
    assert.deepEqual(
      [view.task, view.done_when, view.rules[0].text],
      ['INC-9', 'It is found', 'ops GET /read/a'],
    );
    await store.json(['finish', view.grant]);
  });

  for (const [words, source] of [
    [(id: string) => ['revoke', id], 'revoked'],
    [(id: string) => ['finish', id], 'finished'],
    [() => ['task', 'close', 'INC-7'], 'task_closed'],
  ] as const) {
    it(`ends a grant as ${source} with no passphrase, and refuses the same call afterwards`, async () => {
      const id = await store.grant({ task: 'INC-7', allow: ['ops GET /read/a'] });
      const call = ['http', '--grant', id, 'GET', `${ops.url}/read/a`];
      await store.json(call);
      await store.json(words(id), { env: { CURFEW_PASSPHRASE_FILE: undefined } });
      const view = await store.json(['grant', 'show', id]);
      assert.deepEqual([view.state, view.end_source, view.closure.verified], ['ended', source, true]);
      const { code, stderr } = await store.cli(call);
      assert.equal(code, 77);
      assert.ok(stderr.includes(`status=403\nreason=grant_ended\nended_at=${view.ended_at}\nhint=`), stderr);
    });
  }

  for (const words of [
    ['nonsense'],
    ['target'],
    ['http', 'GET'],
    ['ssh', '--grant', 'g', '--bogus', 'a', 'b'],
    ['log', '--limit', 'ten'],
    ['revoke'],
    ['request', ...terms, '--for', '30', '--allow', 'ops GET /a'],
  ]) {
    it(`fails with 2, in JSON, on: ${words.join(' ')}`, async () => {
      const { code, stdout } = await store.cli([...words, '--json']);
      const { reason, error, hint } = JSON.parse(stdout);
      assert.deepEqual([code, reason], [2, 'invalid_request']);
      assert.ok(error && hint);
    });
  }

  it('names the request to wait for if the broker stops meanwhile, and the request outlasts that', async () => {
    const asking = store.json(['request', ...terms, '--allow', 'ops GET /a'], { code: 75 });
    const id = await waiting();
    await store.restart();
    assert.equal((await asking).grant, id);
    await store.approve(id);
    assert.equal((await store.json(['wait', id])).state, 'active');
  });

  it('says that the outcome is unknown if the broker dies during a call', async () => {
    ops.respond = () => process.kill(store.admin.broker.pid, 'SIGKILL');
    assert.equal((await store.json(http('GET', `${ops.url}/read/a`), { code: 69 })).outcome, 'unknown');
  });
});

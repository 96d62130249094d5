import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { needsProgram } from '../support/programs';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';

describe('curfew http, with curl’s flags', () => {
  needsProgram('curl', 'apt-get install curl');
  const stopLater = stopAfterSuite();
  let store: Store, server: HttpsServer;
  const curfew = (...words: string[]) => store.cli(['http', ...words]);
  const curl = (...words: string[]) =>
    promisify(execFile)('curl', ['-q', '--noproxy', '*', ...words], { cwd: store.folder });

  before(async () => {
    server = await startHttpsServer(
      ({ path }, response) => {
        if (path === '/moved') return response.writeHead(302, { location: '/a' }).end();
        response.sendDate = false;
        response.statusCode = path === '/missing' ? 404 : 200;
        return response.setHeader('content-type', 'text/plain').end('the body\n');
      },
      { plain: true },
    );
    stopLater(server, (store = await startStore()));
    await store.addHttpTarget('ops', server, { environment: 'staging' });
    await store.grant({ allow: ['GET', 'HEAD', 'POST', 'PUT'].map((method) => `ops ${method} /**`) });
    writeFileSync(join(store.folder, 'in.txt'), 'a+b &\nc');
  });

  /** What the server makes of its last request. Encoders differ in how they write a space. */
  function received() {
    const { method, path, headers, body } = server.requests.pop()!;
    const type = headers['content-type'];
    const decoded = (text: string) => [...new URLSearchParams(text)];
    const accept = headers.accept === '*/*' ? undefined : headers.accept;
    const [address, query = ''] = path.split('?');
    const content = type?.includes('urlencoded') ? decoded(body.toString()) : body.toString();
    return { method, address, query: decoded(query), type, accept, content };
  }

  for (const line of [
    ['/a'],
    ['-sSL', '/moved'],
    ['-fsS', '-m', '7.5', '--compressed', '/a'],
    ['-XPUT', '-H', 'content-type: text/csv', '--data-binary', '@in.txt', '/a'],
    ['-d', 'a=1', '--data-urlencode', 'b=x+y &é', '--data-raw', '@c', '/a'],
    [
      '/a',
      '-X',
      'POST',
      '--data-urlencode',
      'f@in.txt',
      '--data-urlencode',
      '=a=b',
      '--data-urlencode',
      'a b',
    ],
    ['-sG', '--data-urlencode', 'query=up{job=~".+"}', '-d', 'limit=5', '/a?x=1'],
    ['--json', '{"id":1234567890123456789}', '/a'],
    ['--json', '@in.txt', '-X', 'PUT', '/a'],
    ['-s', '-o', '/dev/null', '-w', '%{http_code} %{size_download} %{content_type}\\n', '/a'],
  ]) {
    it(`sends and prints what curl does for ${line.join(' ')}`, async () => {
      const words = line.map((word) => (/^\/(a|moved)/.test(word) ? server.url + word : word));
      const expected = [(await curl(...words)).stdout, received()];
      const { code, stdout, stderr } = await curfew(...words);
      assert.deepEqual([code, stderr, stdout, received()], [0, '', ...expected]);
    });
  }

  it('prints the head as curl does, less the headers of the connection', async () => {
    for (const flag of ['-si', '-sI']) {
      const expected = (await curl(flag, `${server.url}/a`)).stdout;
      const { stdout } = await curfew(flag, `${server.url}/a`);
      assert.equal(stdout, expected.replace(/^(connection|keep-alive|content-length):.*\r\n/gim, ''));
    }
  });

  it('with -f neither prints nor saves an error page', async () => {
    const printed = await curfew('-f', '-w', '%{http_code}', 'ops/missing');
    assert.deepEqual([printed.code, printed.stdout], [1, '404']);
    assert.equal((await curfew('-f', '-o', 'page', 'ops/missing')).code, 1);
    assert.ok(!existsSync(join(store.folder, 'page')));
  });

  it('adds no type to -d before a METHOD, and takes --json with no body as its own', async () => {
    for (const more of [[], ['--timeout', '9s', '-i']]) {
      const { stdout } = await curfew('--json', 'POST', 'ops/a', '-d', '{}', ...more);
      assert.deepEqual([JSON.parse(stdout).body, received().type], ['the body\n', undefined]);
    }
  });

  it('refuses what it cannot honour, sends nothing, and repeats no password', async () => {
    server.requests.length = 0;
    for (const [fault, ...words] of [
      [/not take -k or --insecure[^]*--ca-file/, '-sk', 'ops/a'],
      [/not take -u or --user[^]*adds the credential/, '-udana:opensesame', 'ops/a'],
      [/method is given twice/, '-X', 'PUT', 'POST', 'ops/a'],
      [/no URL/, 'GET'],
      [/-w has no %{time_total}/, '-w', '%{time_total}', 'ops/a'],
      [/cannot be used with -i/, '-i', '-o', 'page', 'ops/a'],
      [/not a path/, '--fields', '.a | length', 'ops/a'],
    ] as [RegExp, ...string[]][]) {
      const { code, stderr } = await curfew(...words);
      assert.deepEqual([code, fault.test(stderr), stderr.includes('opensesame')], [2, true, false], stderr);
    }
    assert.deepEqual(server.requests, []);
  });
});

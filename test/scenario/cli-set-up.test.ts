import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type HttpsServer, startHttpsServer, testCa } from '../support/https-server';
import { makeSshKey, needsSshd, type Sshd, startSshd } from '../support/sshd';
import { emptyStore, startStore, type Store } from '../support/store';

describe('the CLI, making a store', () => {
  const place = emptyStore(`${'répertoire très long '.repeat(6)}store`);
  after(() => place.stop());

  it('says what to do before there is one, and helps without one', async () => {
    assert.match((await place.json(['target', 'list'], { code: 69 })).hint, /curfew init/);
    const help = await place.cli(['request', '--help']);
    assert.equal(help.code, 0);
    assert.match(help.stdout, /Examples:\n {2}curfew request/);
  });

  it('makes none without a passphrase', async () => {
    const env = { CURFEW_PASSPHRASE_FILE: undefined };
    assert.match(
      (await place.json(['init', '--key-file', place.keyFile], { code: 2, env })).hint,
      /CURFEW_PASSPHRASE_FILE/,
    );
    assert.equal(existsSync(place.home), false);
  });

  it('makes one, once, at a 150-byte path with spaces and accents', async () => {
    assert.ok(Buffer.byteLength(place.home) >= 150);
    const made = await place.json(['init', '--person', 'dana', '--org', 'acme', '--key-file', place.keyFile]);
    assert.equal((await place.cli(['audit', 'key'])).stdout, `${made.verifier_key}\n`);
    assert.equal(
      (await place.json(['init', '--key-file', place.keyFile], { code: 1 })).reason,
      'already_exists',
    );
  });

  it('warns of a very short passphrase, on standard error, and accepts it', async () => {
    const other = emptyStore();
    writeFileSync(other.passphraseFile, 'abc\n');
    const { code, stdout, stderr } = await other.cli(['--json', 'init', '--key-file', other.keyFile]);
    assert.deepEqual([code, JSON.parse(stdout).home], [0, other.home]);
    assert.match(stderr, /has under 10 characters/);
  });

  it('starts one broker for three commands at once, and stops it', async () => {
    await place.json(['broker', 'status'], { code: 69 });
    const started = await Promise.all([1, 2, 3].map(() => place.json(['broker', 'start'])));
    const { pid, person, org } = await place.json(['broker', 'status']);
    assert.deepEqual([person, org, ...started.map((status) => status.pid)], ['dana', 'acme', pid, pid, pid]);
    assert.deepEqual(await place.json(['broker', 'stop']), { stopped: true, pid });
    assert.deepEqual(await place.json(['broker', 'stop']), { stopped: false });
  });

  it('names the sandbox when connect() gives EPERM, and starts no broker', async () => {
    const sandbox = join(place.folder, 'sandbox.cjs');
    writeFileSync(
      sandbox,
      `require('net').Socket.prototype.connect = function () {
        return this.destroy(Object.assign(new Error('connect EPERM'), { code: 'EPERM' }));
      };`,
    );
    const { code, stderr } = await place.cli(['ssh', '--grant', 'g', 'worker', 'true'], {
      env: { NODE_OPTIONS: `-r ${sandbox}` },
    });
    assert.equal(code, 69);
    assert.match(stderr, /Blocked by the agent's sandbox; use the MCP tools/);
    await place.json(['broker', 'status'], { code: 69 });
  });
});

describe('the CLI, adding targets', () => {
  needsSshd();
  let store: Store, api: HttpsServer, sshd: Sshd;
  const file = (name: string, text: string) => (writeFileSync(join(store.folder, name), text), name);
  const add = (name: string, ...words: string[]) => [
    'target',
    'add',
    name,
    `${api.url}/${name}`,
    '--ca-file',
    api.caFile,
    ...words,
  ];

  /** What the server receives of one call to the target. */
  async function received(name: string) {
    const grant = await store.grant({ allow: [`${name} GET /x`] });
    const { outcome } = await store.admin.request('call/http', {
      grant,
      method: 'GET',
      url: `${api.url}/${name}/x`,
    });
    assert.equal(outcome, 'ok');
    return api.requests.at(-1)!;
  }

  before(async () => {
    const token = JSON.stringify({ access_token: 'derived-token', token_type: 'Bearer' });
    const serving = startHttpsServer(
      (_, response) => response.setHeader('content-type', 'application/json').end(token),
      { clientCertificate: 'optional' },
    );
    [store, api, sshd] = await Promise.all([startStore(), serving, startSshd()]);
  });
  after(() => Promise.all([store.stop(), api.stop(), sshd.stop()]));

  it('tests one with a path, and prints the status and no body', async () => {
    await store.json(add('tried', '--auth', 'bearer', '--secret-stdin'), { input: 'tried-token' });
    const { stdout } = await store.cli(['target', 'test', 'tried', '--path', '/me']);
    assert.match(stdout, /^GET \S+\/tried\/me answered 200\.[^{]*$/);
    assert.equal(api.requests.at(-1)?.headers.authorization, 'Bearer tried-token');
    await store.json(['target', 'remove', 'tried']);
  });

  it('saves a secret of 8,000 characters without its line end, and rotates it in the same kind', async () => {
    const long = 'k7Qp'.repeat(2000);
    const { target } = await store.json(
      add('ops', '--auth', 'bearer', '--secret-stdin', '--account', '4410'),
      { input: `${long}\r\n` },
    );
    assert.deepEqual([target.environment, target.account], ['production', '4410']);
    assert.equal((await received('ops')).headers.authorization, `Bearer ${long}`);
    await store.json(['target', 'rotate', 'ops', '--secret-file', file('next', '\ufeffthe-next-token\n')]);
    assert.equal((await received('ops')).headers.authorization, 'Bearer the-next-token');
  });

  it('combines kinds, with one line of standard input for each', async () => {
    const { cert, key } = testCa().issue('curfew-client');
    const kinds = ['header:X-Api-Key', 'client-cert', 'query:key', 'basic'].flatMap((kind) => [
      '--auth',
      kind,
    ]);
    const input = 'first-secret\r\nsecond-secret\r\nuser:third-secret\r\n';
    await store.json(add('many', ...kinds, '--cert-file', file('client.pem', cert + key), '--secret-stdin'), {
      input,
    });
    const { headers, path, client } = await received('many');
    assert.deepEqual(
      [headers['x-api-key'], path, headers.authorization, client],
      ['first-secret', '/many/x?key=second-secret', `Basic ${btoa('user:third-secret')}`, 'curfew-client'],
    );
  });

  it('takes a secret from a quoted command, and signs for AWS with it', async () => {
    await store.json(
      add(
        'aws',
        '--auth',
        'aws-sigv4:eu-west-1:logs',
        '--secret-command',
        `printf '%s:%s' "AKID"EXAMPLE 'a/secret+key'`,
      ),
    );
    assert.match(
      (await received('aws')).headers.authorization!,
      /Credential=AKIDEXAMPLE\/\d+\/eu-west-1\/logs\//,
    );
  });

  it('fetches an OAuth token with the options given', async () => {
    const client = [
      '--token-url',
      `${api.url}/token`,
      '--client-id',
      'agent',
      '--scope',
      'read',
      '--audience',
      'billing',
    ];
    await store.json(add('oauth', '--auth', 'oauth2', ...client, '--secret-stdin'), {
      input: 'client-secret',
    });
    assert.equal((await received('oauth')).headers.authorization, 'Bearer derived-token');
    assert.match(api.requests.at(-2)!.body.toString(), /scope=read.*audience=billing/);
  });

  for (const [words, input, expected] of [
    [[], '', /--auth/],
    [['--auth', 'bearer'], '', /--secret-stdin/],
    [['--auth', 'bearer:planted'], '', /--auth bearer\./],
    [['--auth', 'planted'], '', /not a kind/],
    [['--auth', 'bearer', '--secret-stdin'], 'planted\nsecret', /line break/],
    [['--auth', 'header:A', '--auth', 'header:B', '--secret-stdin'], 'planted', /2 secrets/],
    [['--auth', 'bearer', '--secret-command', 'echo planted | cat'], '', /no shell/],
    [['--auth', 'bearer', '--secret-stdin', '--force-command', 'x'], 'planted', /only with --auth ssh-ca/],
  ] as const) {
    it(`refuses "${words.join(' ')}" with the next step, and echoes no secret`, async () => {
      const { code, stdout, stderr } = await store.cli(add('bad', ...words), { input });
      assert.equal(code, 2);
      assert.match(stderr, expected);
      assert.doesNotMatch(stdout + stderr, /planted/);
    });
  }

  it('saves the HTTP options, and reads a proxy’s login from a file', async () => {
    const proxy = [`http://127.0.0.1:${api.port}`, '--proxy-login-file', file('login', 'user:planted\r\n')];
    await store.json(
      add('far', '--auth', 'none', '--proxy', ...proxy, '--cookies', '--redirect-host', 'cdn.example'),
    );
    const { records } = await store.admin.request('log/read', { kind: ['target_saved'], target: 'far' });
    const saved = JSON.stringify(records);
    assert.ok(saved.includes(`"proxy":"http://127.0.0.1:${api.port}`), saved);
    assert.match(saved, /"cookies":true/);
    assert.match(saved, /"redirect_hosts":\["[^"]*cdn\.example/);
    assert.doesNotMatch(saved, /planted/);
  });

  it('saves no SSH target until its host key is vouched for', async () => {
    const words = ['target', 'add', 'worker', sshd.url, '--auth', 'ssh-key', '--secret-stdin'];
    const refused = await store.json(words, { input: sshd.clientKey, code: 1 });
    assert.equal(refused.reason, 'host_key_unknown');
    assert.ok(refused.hint.endsWith(`--host-key ${sshd.hostKey}`));
    await store.json([...words, '--host-key', sshd.hostKey], { input: sshd.clientKey });
    await store.json(['target', 'test', 'worker']);
    assert.match(sshd.log(), /Accepted publickey/);
  });

  it('mints certificates from a locked CA key, with the principal and forced command given', async () => {
    const ca = makeSshKey({ passphrase: 'open sesame' });
    sshd.authorize(`cert-authority,principals="oncall" ${ca.publicKey}`);
    const words = [
      'target',
      'add',
      'minted',
      sshd.url,
      '--host-key',
      sshd.hostKey,
      '--auth',
      'ssh-ca',
      '--secret-file',
      ca.file,
    ];
    const limits = ['--principal', 'oncall', '--force-command', 'echo forced'];
    await store.json([...words, ...limits, '--key-passphrase-file', file('sesame', 'open sesame\n')]);
    const grant = await store.grant({ allow: ['minted uptime'] });
    assert.equal((await store.cli(['ssh', '--grant', grant, 'minted', 'uptime'])).stdout, 'forced\n');
    assert.match(
      (await store.json(['target', 'rotate', 'minted', '--secret-file', ca.file], { code: 2 })).error,
      /--auth/,
    );
  });

  it('marks a route so that a live grant cannot use it, and removes a target with its grants', async () => {
    await store.addHttpTarget('marked', { url: `${api.url}/marked`, ca: api.ca });
    const grant = await store.grant({ allow: ['marked GET /a/**'] });
    await store.json(['target', 'mark', 'marked', 'never', 'GET /a/keys']);
    await store.json(['check', '--grant', grant, 'marked GET /a/keys'], { code: 77 });
    assert.match((await store.cli(['target', 'list'])).stdout, /^marked is marked never: GET \/a\/keys$/m);
    assert.deepEqual((await store.json(['target', 'remove', 'marked'])).ended_grants, [grant]);
  });

  it('lists each preset as a rule writes it, with the settings that may be left out', async () => {
    const { stdout } = await store.cli(['preset', 'list']);
    assert.match(stdout, /^@file-read folder=\/FOLDER \[sudo=yes\]\n {2}List, read and search files/m);
  });

  it('prints a preset in a form that it takes back', async () => {
    const { stdout } = await store.cli(['preset', 'show', 'journal-read']);
    await store.json(['preset', 'add', '-'], { input: stdout.replace('"journal-read"', '"our-journal"') });
    assert.deepEqual(await store.json(['preset', 'show', '@our-journal']), {
      ...JSON.parse(stdout),
      name: 'our-journal',
    });
    await store.json(['preset', 'remove', 'our-journal']);
    await store.json(['preset', 'show', 'our-journal'], { code: 1 });
  });
});

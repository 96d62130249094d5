import assert from 'node:assert/strict';
import { createPrivateKey, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually';
import { type HttpsServer, type Respond, startHttpsServer, testCa } from '../support/https-server';
import { type McpAgent, startMcp } from '../support/mcp-client';
import { type OidcIssuer, startOidcIssuer } from '../support/oidc-issuer';
import { findProgram } from '../support/programs';
import { scratch } from '../support/scratch';
import { isRoot, makeSshKey, needsSshd, type Sshd, startSshd } from '../support/sshd';
import { standInPrograms } from '../support/stand-in-programs';
import { stopAfterSuite } from '../support/stop-after-suite';
import { type CliOptions, startStore, type Store } from '../support/store';
import { needsTinyproxy, startTinyproxy } from '../support/tinyproxy';

/** What each planted secret looks like as text: raw, URL-encoded, hex, and base64 at each alignment. */
const planted = new Map<string, string[]>();

function plant(
  name: string,
  secret = `${randomBytes(9).toString('base64url')}+/${randomBytes(6).toString('hex')}`,
) {
  const aligned = [0, 1, 2].map((skip) => Buffer.from(secret.slice(skip)).toString('base64').slice(0, -4));
  planted.set(name, [secret, encodeURIComponent(secret), Buffer.from(secret).toString('hex'), ...aligned]);
  return secret;
}

/** The lines that all keys of a type share, and those that hold only the public half, are no secret. */
function plantSshKey(name: string, key = makeSshKey()) {
  plant(name, key.text.split('\n')[4]);
  return key;
}

function secretsIn(text: string) {
  return [...planted].filter(([, forms]) => forms.some((form) => text.includes(form))).map(([name]) => name);
}

/** Arguments and environment of these processes and all that they have started. */
function processesFrom(pids: number[]): string[] {
  return pids.flatMap((pid) => {
    const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, 'latin1');
    try {
      const children = readdirSync(`/proc/${pid}/task`).flatMap(
        (task) => read(`task/${task}/children`).match(/\d+/g) ?? [],
      );
      return [read('cmdline') + read('environ'), ...processesFrom(children.map(Number))];
    } catch {
      return [];
    }
  });
}

describe('a planted credential of each kind', () => {
  needsSshd();
  needsTinyproxy();
  let store: Store, agent: McpAgent, server: HttpsServer, issuer: OidcIssuer, sshd: Sshd;
  let proxy: Awaited<ReturnType<typeof startTinyproxy>>, programs: ReturnType<typeof standInPrograms>;
  const stopLater = stopAfterSuite();
  let brokerPid: number;
  /** All that Curfew said, to agent and person alike. */
  const said: string[] = [];
  const processes: string[] = [];
  const folder = scratch();
  /** By SSH target: the file, on that host, that holds its own credential. */
  const sshFiles: Record<string, string> = {};
  const httpTargets: string[] = [];

  function fileWith(text: string) {
    const file = join(folder, randomBytes(4).toString('hex'));
    writeFileSync(file, text);
    return file;
  }
  async function cli(words: string[], code = 0, options: CliOptions = {}) {
    const result = await store.cli(words, {
      env: { PATH: `${programs.folder}:${store.env.PATH}` },
      ...options,
    });
    said.push(result.stdout, result.stderr);
    processes.push(words.join(' '));
    assert.equal(result.code, code, `curfew ${words.join(' ')}\n${result.stderr}`);
  }
  async function tool(name: string, input: Record<string, unknown>) {
    const reply = await agent.call(name, input);
    said.push(reply.text);
    return reply;
  }

  /** A careless service, which repeats what it was sent and what it holds in every way that it can. */
  const holds: Record<string, string> = {};
  const careless: Respond = ({ path, headers, body }, response) => {
    const [, target, how] = path.split(/[/?]/);
    if (target === 'oauth2' || target === 'exchange')
      plant(`${target} token ${headers.authorization?.slice(-4)}`, headers.authorization?.slice(7));
    const basic = Buffer.from(/^Basic (.*)/.exec(headers.authorization ?? '')?.[1] ?? '', 'base64');
    const echo = [path, JSON.stringify(headers), basic, body, holds[target]].join('\n');
    processes.push(...processesFrom([brokerPid, agent.pid]));
    if (how === 'drop') return response.destroy();
    if (how === 'redirect')
      return response
        .writeHead(302, { location: `https://localhost:${server.port}/${encodeURIComponent(echo)}` })
        .end();
    if (how === 'gzip') return response.writeHead(500, { 'content-encoding': 'gzip' }).end(gzipSync(echo));
    const forms = [
      echo,
      encodeURIComponent(echo),
      Buffer.from(echo).toString('base64'),
      Buffer.from(echo).toString('hex'),
    ];
    response.writeHead(200, { 'x-echo': encodeURIComponent(echo), 'set-cookie': `sid=${cookie}` });
    for (const piece of forms.join('\n').match(/[^]{1,7}/g) ?? []) response.write(piece);
    return response.end();
  };
  const cookie = plant('cookie');

  async function addHttp(name: string, words: string[], input?: string) {
    await cli(['target', 'add', name, `${server.url}/${name}`, '--ca-file', server.caFile, ...words], 0, {
      input,
    });
    httpTargets.push(name);
  }

  async function addHttpTargets() {
    const piped = (name: string, kinds: string[], input: string, ...more: string[]) =>
      addHttp(name, [...kinds.flatMap((kind) => ['--auth', kind]), '--secret-stdin', ...more], input);
    const client = ['--token-url', issuer.tokenUrl, '--client-id', issuer.client.id];
    const clientSecret = plant('client secret', issuer.client.secret);
    const { cert, key } = testCa().issue('agent');
    plant('client key', key.split('\n')[2]);
    const passphrase = plant('client key passphrase');
    const locked = createPrivateKey(key).export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-128-cbc',
      passphrase,
    });
    Object.assign(holds, {
      aws: plant('AWS secret key'),
      oauth2: clientSecret,
      exchange: clientSecret,
      mutual: key,
    });

    await piped('bearer', ['bearer'], `${plant('bearer')}\n`, '--cookies');
    await piped('basic', ['basic'], `agent:${plant('basic')}`);
    await piped(
      'headers',
      ['header:X-One', 'header:X-Two'],
      `${plant('first header')}\n${plant('second header')}\n`,
    );
    await piped('query', ['query:k'], plant('query'));
    await piped('oauth2', ['oauth2'], clientSecret, ...client);
    await piped('exchange', ['token-exchange'], clientSecret, ...client);
    await piped(
      'aws',
      ['aws-sigv4:eu-west-1:logs'],
      `AKIAEXAMPLE0EXAMPLE0:${holds.aws}:${plant('AWS session token')}`,
    );
    await addHttp('mutual', [
      '--auth',
      'client-cert',
      '--cert-file',
      fileWith(cert + String(locked)),
      '--key-passphrase-file',
      fileWith(passphrase),
    ]);
    await addHttp('command', [
      '--auth',
      'bearer',
      '--secret-command',
      `cat ${fileWith(plant('from a command'))}`,
    ]);
    const { origin, username, password } = new URL(proxy.url);
    holds.proxied = password;
    await addHttp('proxied', [
      '--auth',
      'none',
      '--proxy',
      origin,
      '--proxy-login-file',
      fileWith(`${username}:${password}\n`),
    ]);
  }

  async function addSshTargets(ca: ReturnType<typeof makeSshKey>, password: string) {
    const add = async (name: string, kind: string, text: string, ...more: string[]) => {
      sshFiles[name] = join(sshd.home, name);
      writeFileSync(sshFiles[name], text);
      await cli([
        'target',
        'add',
        name,
        sshd.url,
        '--host-key',
        sshd.hostKey,
        '--auth',
        kind,
        '--secret-file',
        sshFiles[name],
        ...more,
      ]);
    };
    const passphrase = plant('SSH key passphrase');
    const [key, locked] = [
      plantSshKey('SSH key'),
      plantSshKey('locked SSH key', makeSshKey({ passphrase, flags: ['-a', '1'] })),
    ];
    for (const { publicKey } of [key, locked]) sshd.authorize(publicKey);
    await add('key', 'ssh-key', key.text);
    await add('locked', 'ssh-key', locked.text, '--key-passphrase-file', fileWith(passphrase));
    await add('minted', 'ssh-ca', ca.text);
    // Only root can run an sshd that checks a password.
    if (isRoot) await add('password', 'ssh-password', password);
  }

  before(async function () {
    if (process.platform !== 'linux') this.skip();
    this.timeout(180_000);
    const real = (name: string) => [name, `exec ${findProgram(name)} "$@"`];
    programs = standInPrograms(Object.fromEntries(['ssh', 'ssh-keygen', 'cat'].map(real)));
    const [ca, password] = [plantSshKey('SSH CA key'), plant('SSH password')];
    [store, server, issuer, proxy, sshd] = await Promise.all([
      startStore(),
      startHttpsServer(careless, { clientCertificate: 'optional' }),
      startOidcIssuer(),
      startTinyproxy({ user: 'corp', password: plant('proxy password', randomBytes(10).toString('hex')) }),
      startSshd({ unprivileged: true, password, config: [`TrustedUserCAKeys ${ca.file}.pub`] }),
    ]);
    stopLater(server, issuer, proxy, sshd, store);
    plant('approver passphrase', store.passphrase);
    plant('master key', readFileSync(store.keyFile, 'utf8').trim());
    ({ pid: brokerPid } = await store.admin.request('broker/status', {}));
    agent = await startMcp(store.env);
    stopLater({ stop: agent.close });
    await addHttpTargets();
    await addSshTargets(ca, password);
  });

  async function granted(allow: string[], more = {}) {
    const terms = { task: 'INC-482', purpose: 'Look', duration: '30m', allow, no_wait: true, ...more };
    const { fields, text } = await tool('request_access', terms);
    assert.equal(fields.state, 'pending', text);
    said.push(JSON.stringify(await store.admin.request('request/show', { id: fields.grant })));
    await store.approve(fields.grant);
    return fields.grant;
  }

  it('is in no result, although each HTTP target repeats its own', async () => {
    const allow = httpTargets.map((name) => `${name} GET /*`);
    await store.admin.request('role/set', { name: 'readers', allow });
    await store.admin.request('issuer/set', {
      issuer: issuer.url,
      audience: issuer.audience,
      roles: ['readers'],
    });
    const person = { person_token: await issuer.tokenFor('kim') };
    plant("person's token", person.person_token.split('.')[2]);
    const own = { grant: await granted(allow) };
    const delegated = { grant: await granted(['exchange GET /*'], person), ...person };

    for (const name of httpTargets) {
      const { grant, ...who } = name === 'exchange' ? delegated : own;
      const get = (how: string) =>
        tool('http', { grant, ...who, method: 'GET', url: `${server.url}/${name}/${how}` });
      const replies = [
        await get('echo'),
        await get('echo'),
        await get('gzip'),
        await get('redirect'),
        await get('drop'),
      ];
      assert.deepEqual(
        replies.map(({ fields }) => fields.outcome),
        ['ok', 'ok', 'remote_error', 'ok', 'unknown'],
        replies[0].text,
      );
      assert.match(replies[2].data.body, /\[redacted\]/, name);
      const call = replies[1].fields.call;
      said.push((await store.admin.request('output/read', { call, ...who })).text);
      await tool('read_output', { call, ...who, search: 'authorization' });
    }
    await cli(['http', '--grant', own.grant, 'GET', `${server.url}/query/echo`]);
    await cli(['http', '--grant', own.grant, '--json', 'GET', `${server.url}/query/drop`], 1);
    assert.deepEqual(secretsIn(said.join('\n')), []);

    // The search does find each one where it belongs.
    const received = secretsIn(JSON.stringify(server.requests.map(({ path, headers }) => [path, headers])));
    assert.deepEqual(received.map((name) => name.replace(/ token \S{4}$/, '')).sort(), [
      ...['AWS session token', 'basic', 'bearer', 'cookie', 'exchange', 'first header'],
      ...['from a command', 'oauth2', 'query', 'second header'],
    ]);
    assert.ok(server.requests.some(({ client }) => client === 'agent') && proxy.tunnels().length > 0);
  });

  it('is in no result, although each SSH host prints its own', async () => {
    const grant = await granted(
      Object.keys(sshFiles).flatMap((name) => [`${name} cat *`, `${name} base64 -w0 *`, `${name} sh -c *`]),
    );
    for (const [target, file] of Object.entries(sshFiles)) {
      assert.equal(secretsIn(readFileSync(file, 'utf8')).length, 1);
      for (const command of [`cat ${file}`, `base64 -w0 ${file}`, `sh -c 'cat ${file} >&2'`]) {
        const { fields, text } = await tool('ssh', { grant, target, command });
        assert.equal(fields.outcome, 'ok', text);
        assert.match(text, /\[redacted\]/);
        processes.push(...processesFrom([brokerPid, agent.pid]));
      }
    }
    assert.deepEqual(secretsIn(said.join('\n')), []);
  });

  it('is in no error', async () => {
    const add = (words: string[], input: string, url = server.url) =>
      cli(['target', 'add', 'bad', url, '--secret-stdin', '--auth', ...words], 2, { input });
    await add(['bearer'], `${plant('before a line break')}\n${plant('after a line break')}`);
    await add(['basic'], plant('with no user'));
    await add(['aws-sigv4:eu-west-1:logs'], `{"SecretAccessKey":"${plant('in broken JSON')}`);
    await add(['client-cert'], `-----BEGIN PRIVATE KEY-----\n${plant('in a broken PEM file')}\n`);
    await add(['ssh-key', '--host-key', sshd.hostKey], plant('not a key'), sshd.url);
    const failing = `sh -c 'cat ${fileWith(plant('from a failed command'))} | tee /dev/stderr; exit 1'`;
    await cli(['target', 'add', 'bad', server.url, '--auth', 'bearer', '--secret-command', failing], 77);

    // A token server and a tracker that repeat what they refuse, and then a target that has gone.
    const refusing = await startHttpsServer(({ headers, body }, response) => {
      const words = `${headers.authorization} ${body.toString()}`;
      response.writeHead(401).end(JSON.stringify({ error: words, error_description: words }));
    });
    const client = {
      token_url: refusing.url,
      client_id: 'agent',
      secret: { value: plant('refused client secret') },
    };
    await store.addHttpTarget('refused', server, { auth: [{ kind: 'oauth2', ...client }] });
    await store.addHttpTarget('gone', refusing, {
      auth: [{ kind: 'query', name: 'k', secret: { value: plant('unsent query') } }],
    });
    const tracker = [
      'tracker',
      'add',
      'hub',
      refusing.url,
      '--kind',
      'github',
      '--ca-file',
      refusing.caFile,
      '--secret-stdin',
    ];
    await cli([...tracker, '--webhook-secret-file', fileWith(plant('webhook secret'))], 0, {
      input: plant('tracker token'),
    });
    await cli(['tracker', 'test', `${refusing.url}/acme/shop/issues/1`], 69);
    const grant = await granted(['refused GET /', 'gone GET /']);
    const get = async (url: string) =>
      (await tool('http', { grant, method: 'GET', url: `${url}/` })).fields.outcome;
    assert.equal(await get(server.url), 'transport_error');
    const sentThere = secretsIn(
      JSON.stringify(refusing.requests.map(({ headers, body }) => [headers, body.toString()])),
    );
    assert.deepEqual(sentThere, ['refused client secret', 'tracker token']);
    await refusing.stop();
    assert.equal(await get(refusing.url), 'transport_error');
    assert.deepEqual(secretsIn(said.join('\n')), []);
  });

  it('is in no record, view or closure, with every protected part revealed', async () => {
    const { grants } = await store.admin.request('task/close', { task: 'INC-482' });
    for (const { grant } of grants) {
      await eventually(async () => assert.ok((await store.admin.request('grant/show', { grant })).closure));
      said.push((await store.admin.request('grant/report', { grant })).markdown);
    }
    const { records } = await store.admin.request('log/read', {});
    assert.ok(records.length > 150 && records.length < 1000, `${records.length} records`);
    const views = await Promise.all([
      store.admin.request('log/reveal', { seqs: records.map(({ seq }) => seq) }),
      store.admin.request('task/report', { task: 'INC-482', reveal: true }),
      ...(['overview/read', 'credential/list', 'tracker/status'] as const).map((name) =>
        store.admin.request(name, {}),
      ),
    ]);
    await tool('list_targets', {});
    assert.deepEqual(secretsIn([JSON.stringify([records, views]), ...said].join('\n')), []);
  });

  it("is in no process's arguments or environment", () => {
    const started = programs.runs();
    for (const name of ['ssh', 'cat'])
      assert.ok(
        started.some(([program]) => program === name),
        name,
      );
    for (const name of ['broker.js', 'curfew.js\0mcp'])
      assert.ok(
        processes.some((one) => one.includes(name)),
        name,
      );
    assert.deepEqual(secretsIn([...processes, ...started.flat()].join('\n')), []);
  });

  it('is in no file of the store, while the broker runs or after it', async () => {
    const check = () => {
      const files = readdirSync(store.home, { recursive: true, encoding: 'utf8' })
        .map((name) => join(store.home, name))
        .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
      assert.ok(
        files.some((path) => path.includes('vault')) && files.some((path) => path.includes('ledger')),
      );
      for (const path of files) assert.deepEqual(secretsIn(readFileSync(path, 'latin1')), [], path);
    };
    await store.admin.request('audit/checkpoint', {});
    check();
    await store.stop();
    check();
  });
});

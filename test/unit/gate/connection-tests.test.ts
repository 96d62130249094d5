import assert from 'node:assert/strict';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { eventually } from '../../support/eventually';
import { FaultyFiles } from '../../support/faulty-files';
import { FakeClock } from '../../support/fake-clock';
import { type HttpsServer, startHttpsServer } from '../../support/https-server';
import { type InProcess, startInProcess } from '../../support/in-process';
import { scratch } from '../../support/scratch';
import { makeSshKey, needsSshd, type Sshd, startSshd } from '../../support/sshd';
import { stopAfterSuite } from '../../support/stop-after-suite';
import { startStandIn } from '../../support/tracker';

/** Call inside `describe`. A broker whose disk can be made to refuse the ledger's writes. */
function brokerOnFaultyDisk() {
  const stopLater = stopAfterSuite();
  const t = {
    stopLater,
    broker: undefined as unknown as InProcess,
    diskFails: (): boolean => false,
    surroundings: { home: scratch(), path: process.env.PATH! },
    last: async (kind: string) => (await t.broker.log({ kind: [kind] })).at(-1)!,
    async assertRefusedWithNoLedger(test: () => Promise<unknown>) {
      t.diskFails = () => true;
      await assert.rejects(test(), { reason: 'ledger_unavailable' });
      t.diskFails = () => false;
    },
  };
  before(async () => {
    const files = { ...fs };
    const clock = new FakeClock();
    clock.jump(Date.now() - clock.now());
    t.broker = await startInProcess({ files, clock });
    stopLater({ stop: t.broker.close });
    await t.broker.restart(() => {
      const disk = new FaultyFiles(dirname(t.broker.home));
      disk.before = (_, operation) => operation.startsWith('sync') && t.diskFails();
      Object.assign(files, disk.files);
    });
  });
  afterEach(() => void (t.diskFails = () => false));
  return t;
}

describe('a connection test over HTTP', () => {
  const t = brokerOnFaultyDisk();

  it('asks for a token only once it is recorded, and is recorded even if the login fails', async () => {
    const server = await startHttpsServer();
    t.stopLater(server);
    const { url, ca } = server;
    const auth = {
      kind: 'oauth2',
      token_url: `${url}/token`,
      client_id: 'curfew',
      secret: { value: 'made-up' },
    } as const;
    const { person } = t.broker;
    await person.request('target/add', { name: 'ops', url, ca, auth: [auth], surroundings: t.surroundings });
    const test = () => person.request('target/test', { name: 'ops' });

    await t.assertRefusedWithNoLedger(test);
    assert.equal(server.requests.length, 0);
    await assert.rejects(test(), /token/);
    assert.equal(server.requests.length, 1);
    const { by, subject, target, destination } = await t.last('target_tested');
    assert.deepEqual([by, subject, target, destination], ['on-call', 'on-call', 'ops', url]);
  });

  it("uses a tracker's token only once it is recorded", async () => {
    const tracker = await startStandIn('github');
    t.stopLater(tracker);
    await t.broker.person.request('tracker/add', tracker.spec);
    const test = () => t.broker.person.request('tracker/test', { item: tracker.page });

    await t.assertRefusedWithNoLedger(test);
    assert.equal(tracker.requests.length, 0);
    const { key } = await test();
    const record = await t.last('tracker_tested');
    assert.deepEqual([record.by, record.tracker, record.key], ['on-call', tracker.spec.name, key]);
  });
});

describe('a connection test with a path', () => {
  const t = brokerOnFaultyDisk();
  let server: HttpsServer;
  const login = (value: string) => ({
    auth: [{ kind: 'bearer', secret: { value } } as const],
    surroundings: t.surroundings,
  });
  const add = (name: string, token: string, test?: { path?: string }) =>
    t.broker.person.request('target/add', {
      name,
      url: `${server.url}/api`,
      ca: server.ca,
      ...login(token),
      test,
    });
  const test = (path: string) => t.broker.person.request('target/test', { name: 'ops', path });

  before(async () => {
    server = await startHttpsServer(({ path, headers }, response) => {
      if (headers.authorization !== 'Bearer right-token') response.statusCode = 401;
      else if (path === '/api/moved') response.writeHead(302, { location: '/api/me' });
      else if (!path.startsWith('/api/me')) response.statusCode = 404;
      response.write('private body, which never ends');
    });
    t.stopLater(server);
    await add('ops', 'right-token');
  });
  beforeEach(() => void server.requests.splice(0));

  it('sends one GET once that is recorded, and gives its status with no body or query', async () => {
    await t.assertRefusedWithNoLedger(() => test('/me'));
    assert.equal(server.requests.length, 0);
    const { message } = await test('/me?of=dana');
    assert.equal(
      message,
      `GET ${server.url}/api/me answered 200. If that path needs a login, the credential works.`,
    );
    assert.deepEqual(
      server.requests.map(({ method, path }) => `${method} ${path}`),
      ['GET /api/me?of=dana'],
    );
    assert.equal((await t.last('target_tested')).request, 'GET /me');
  });

  it('fails on any answer but a 2xx, and follows no redirect', async () => {
    await assert.rejects(test('/moved'), /answered 302, which does not show/);
    await assert.rejects(test('/missing'), /answered 404, which does not show/);
    assert.equal(server.requests.length, 2);
  });

  it('sends nothing outside the target, to what is marked never, or to what may change something', async () => {
    const mark = (as: 'never' | 'irreversible', action: string) =>
      t.broker.person.request('target/mark', { name: 'ops', as, action });
    await mark('never', 'GET /secrets/**');
    await mark('irreversible', 'GET /purge');
    for (const path of ['/../admin', '/%2e%2e/admin', 'https://127.0.0.1:1/', 'me', '/a b'])
      await assert.rejects(test(path), { reason: 'invalid_request' }, path);
    for (const path of ['/secrets/db', '/purge', '/?Action=DeleteQueue'])
      await assert.rejects(test(path), { reason: 'not_permitted' }, path);
    assert.equal(server.requests.length, 0);
  });

  it('before a target is added, saves it only if it passes', async () => {
    await assert.rejects(
      add('new', 'wrong-token', { path: '/me' }),
      /401: the target refused the credential/,
    );
    const { targets } = await t.broker.person.request('target/list', {});
    assert.deepEqual(
      targets.map(({ name }) => name),
      ['ops'],
    );
    assert.equal((await t.last('target_tested')).target, 'new');
    assert.match((await add('new', 'right-token', { path: '/me' })).tested!, /answered 200/);
    assert.match((await add('other', 'wrong-token', {})).tested!, /^No request was sent/);
  });

  it('before a credential is replaced, keeps the old one if it fails', async () => {
    const replacing = { name: 'ops', ...login('wrong-token'), test: { path: '/me' } };
    await assert.rejects(t.broker.person.request('credential/set', replacing), { reason: 'no_credential' });
    assert.match((await test('/me')).message, /answered 200/);
  });

  it('that is slow holds up no change, and saves no credential for an address that has changed', async () => {
    const waiting: (() => void)[] = [];
    const slow = await startHttpsServer((_, response) => waiting.push(() => response.end()));
    t.stopLater(slow);
    const { person } = t.broker;
    await t.broker.addTarget('slow', slow);
    const replacing = person.request('credential/set', {
      name: 'slow',
      ...login('new'),
      test: { path: '/me' },
    });
    await eventually(() => assert.equal(waiting.length, 1));
    await person.request('target/remove', { name: 'slow' });
    await t.broker.addTarget('slow', { ...slow, url: `${slow.url}/other` });
    waiting[0]();
    await assert.rejects(replacing, /slow has been changed meanwhile/);
  });
});

describe('a login over SSH', () => {
  needsSshd();
  const t = brokerOnFaultyDisk();
  let sshd: Sshd;
  const add = (name: string, url: string, auth: object) =>
    t.broker.person.request('target/add', {
      ...{ name, url, host_keys: [sshd.hostKey], surroundings: t.surroundings },
      auth: [auth as never],
    });
  const accepted = () => sshd.log().match(/^Accepted publickey .*/gm) ?? [];
  /** sshd logs in order, so a login that should not have happened would be counted with this one. */
  async function onlyLoginSince(before: number) {
    await eventually(() => assert.ok(accepted().length > before));
    assert.equal(accepted().length, before + 1);
    return accepted()[before];
  }

  before(async () => {
    const authority = makeSshKey();
    sshd = await startSshd({ config: [`TrustedUserCAKeys ${authority.file}.pub`] });
    t.stopLater(sshd);
    await add('minted', sshd.url, { kind: 'ssh-ca', secret: { value: authority.text } });
  });

  it("is recorded before a connection test makes it, with its certificate's serial", async () => {
    const before = accepted().length;
    const test = () => t.broker.person.request('target/test', { name: 'minted' });
    await t.assertRefusedWithNoLedger(test);
    await test();
    const [tested, issued] = [await t.last('target_tested'), await t.last('certificate_issued')];
    assert.deepEqual([tested.by, tested.destination], ['on-call', sshd.url]);
    assert.deepEqual([issued.by, issued.target, issued.grant], ['on-call', 'minted', undefined]);
    assert.ok((await onlyLoginSince(before)).includes(`ID ${issued.key_id} (serial ${issued.serial})`));
  });

  it("uses a grant's certificate only once its serial is recorded", async () => {
    const before = accepted().length;
    const agent = t.broker.agent();
    const grant = await t.broker.grant(agent, { allow: ['minted true'] });
    const call = () => agent.request('call/ssh', { grant, target: 'minted', command: 'true' });
    // The intent is written, and what follows it is not.
    let syncs = 0;
    t.diskFails = () => ++syncs > 1;
    assert.equal((await call()).outcome, 'transport_error');
    t.diskFails = () => false;

    assert.equal((await call()).outcome, 'ok');
    const [, serial] = /\(serial (\d+)\)/.exec(await onlyLoginSince(before))!;
    const found = await t.broker.log({ identifier: serial });
    assert.deepEqual(
      found.map((record) => [record.kind, record.grant, record.task]),
      [['certificate_issued', grant, 'INC-482']],
    );
  });

  it('is recorded before it is made to a jump host, while a target is added', async () => {
    const before = accepted().length;
    const folder = join(t.surroundings.home, '.ssh');
    await fs.mkdir(folder);
    const config = [
      `IdentityFile ${sshd.clientKeyFile}`,
      'Host inner',
      'HostName localhost',
      `ProxyJump ${sshd.url}`,
    ];
    await fs.writeFile(join(folder, 'config'), config.join('\n'), { mode: 0o600 });
    await fs.writeFile(
      join(folder, 'known_hosts'),
      `[127.0.0.1]:${sshd.port} ${sshd.hostKeys[0].publicKey}\n`,
    );
    const addInner = () => add('inner', `ssh://${sshd.user}@inner:${sshd.port}`, { kind: 'ssh-config' });

    await t.assertRefusedWithNoLedger(addInner);
    await addInner();
    await onlyLoginSince(before);
    const { target, destination } = await t.last('target_tested');
    assert.deepEqual([target, destination], ['inner', sshd.url]);
  });
});

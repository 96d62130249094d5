import assert from 'node:assert/strict';
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  existsSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join, parse } from 'node:path';
import { mock } from 'node:test';
import { tryLock } from '../../../server/src/platform/native';
import { lockFile, socketPath, startingFile } from '../../../server/src/machine/paths';
import { version } from '../../../server/src/protocol/version';
import { connect } from '../../../server/src/sdk/connect';
import { stopBroker } from '../../../server/src/sdk/local';
import { answerInTime } from '../../../server/src/sdk/removal';
import { runBroker } from '../../../server/src/sdk/spawn';
import { eventually } from '../../support/eventually';
import { scratch } from '../../support/scratch';
import { gone, inProcess, smallDist, smallStores } from '../../support/small-broker';

const brokerPid = 'return (await sdk.connect()).broker.pid;';

/** Confines the process as agents' sandboxes do: the kernel answers each `connect` with EPERM. */
const sandbox = `
  const libc = require(${JSON.stringify(require.resolve('koffi'))});
  const prctl = libc.load(null).func('int prctl(int, long, void *, long, long)');
  const connect = { x64: 42, arm64: 203 }[process.arch];
  const filter = Uint32Array.of(0x20, 0, 0x01000015, connect, 6, 0x50001, 6, 0x7fff0000);
  if (prctl(38, 1, null, 0, 0) || prctl(22, 2, BigUint64Array.of(4n, libc.address(filter)), 0, 0)) {
    return 'no seccomp';
  }`;

describe('finding and starting the broker', () => {
  const store = smallStores();

  it('starts one broker when three windows start together', async () => {
    const broker = store();
    const pids = await Promise.all([1, 2, 3].map(() => inProcess(brokerPid, { CURFEW_HOME: broker.home })));
    assert.deepEqual(pids, Array(3).fill((await broker.connect()).broker.pid));
    assert.deepEqual(broker.diary(), ['start']);
  });

  it('tells the winner and the losers of the race alike why the broker could not start', async () => {
    const broker = store({ awaits: 'prompt-closed', locked: true });
    const failure = { reason: 'vault_locked', message: 'The keychain is locked.', hint: 'Unlock it.' };
    const winner = assert.rejects(broker.connect(), failure);
    await eventually(() => assert.deepEqual(broker.diary(), ['start']));
    const loser = assert.rejects(broker.connect(), failure);
    assert.equal(await runBroker(broker, 'serve'), 'busy');
    const pid = Number(readFileSync(lockFile(broker.home), 'utf8'));
    writeFileSync(join(broker.home, 'prompt-closed'), '');
    await Promise.all([winner, loser, gone(pid)]);
    assert.deepEqual(broker.diary(), ['start']);

    writeFileSync(join(broker.home, 'store.json'), '{}');
    assert.equal((await broker.connect()).broker.version, version);
  });

  describe('while a broker that another client started reads its ledger', () => {
    let broker: ReturnType<typeof store>, starter: Promise<unknown>, longWaits: number;
    const finish = () => (writeFileSync(join(broker.home, 'read'), ''), starter);

    beforeEach(async () => {
      broker = store({ readsLedger: true, awaits: 'read' });
      starter = runBroker(broker, 'serve');
      await eventually(() => assert.ok(existsSync(startingFile(broker.home))));
      const real = setTimeout;
      longWaits = 0;
      mock.method(globalThis, 'setTimeout', (wake, ms) =>
        real(wake, ms === 150_000 && longWaits++ < 3 ? 0 : ms),
      );
    });
    afterEach(() => (mock.restoreAll(), finish()));

    it('a client waits beyond its usual limit, and is served', async () => {
      const waiting = broker.connect();
      await Promise.race([waiting, eventually(() => assert.ok(longWaits > 3))]);
      await finish();
      assert.equal((await waiting).broker.version, version);
      await eventually(() => assert.ok(!existsSync(startingFile(broker.home))));
    });

    it('a client gives up once the reading has stood still', async () => {
      utimesSync(startingFile(broker.home), 1, 1);
      await assert.rejects(broker.connect(), /does not answer/);
    });

    it('a client that takes access away does not wait, and is told the cause', async () => {
      const never = new Promise(() => undefined);
      await assert.rejects(answerInTime(never, 1, broker.home), /still reading its ledger/);
    });
  });

  it('starts nothing and writes nothing for a store that is not set up', async () => {
    const home = scratch();
    const refusal = { reason: 'not_set_up', hint: 'Run `curfew init`.' };
    await assert.rejects(connect({ home, dist: smallDist() }), refusal);
    await assert.rejects(connect({ home: join(home, 'missing'), dist: smallDist() }), refusal);
    assert.deepEqual(readdirSync(home), []);
  });

  it('starts nothing when told not to', async () => {
    const broker = store();
    await assert.rejects(broker.connect({ start: false }), { reason: 'broker_unreachable' });
    assert.equal(await stopBroker(broker), undefined);
    assert.deepEqual(broker.diary(), []);
  });

  it('says so when the broker program cannot run', async () => {
    await assert.rejects(store().connect({ dist: scratch() }), { message: /ended as it started/ });
  });

  it("gives the broker what the keychain needs, and nothing else of the starter's", async () => {
    const broker = store();
    const kept = { CURFEW_HOME: broker.home, HOME: scratch(), DBUS_SESSION_BUS_ADDRESS: 'unix:path=/none' };
    const planted = { NODE_OPTIONS: '--no-warnings', NODE_TLS_REJECT_UNAUTHORIZED: '0', PATH: '/planted' };
    const { env, cwd } = await inProcess(`return (await sdk.connect()).request('process');`, {
      ...kept,
      ...planted,
    });
    const own = { ELECTRON_RUN_AS_NODE: '1', MALLOC_ARENA_MAX: '2', MALLOC_MMAP_THRESHOLD_: '1048576' };
    assert.deepEqual(env, { ...kept, ...own, PATH: env.PATH });
    assert.doesNotMatch(env.PATH, /planted/);
    assert.equal(cwd, parse(process.execPath).root);
  });

  it('finds one broker for a 150-byte path with spaces and accents, by any name and environment', async () => {
    const folder = scratch();
    const long = join(folder, 'dépôt de clés '.repeat(9));
    const [one, two] = [store({}, `${long}1`), store({}, `${long}2`)];
    const { pid } = (await one.connect()).broker;
    symlinkSync(one.home, join(folder, 'link'));
    const elsewhere = { TMPDIR: scratch(), XDG_RUNTIME_DIR: scratch() };
    assert.equal(await inProcess(brokerPid, { CURFEW_HOME: one.home, ...elsewhere }), pid);
    assert.equal(await inProcess(brokerPid, { CURFEW_HOME: join(folder, 'link') }), pid);
    assert.notEqual((await two.connect()).broker.pid, pid);
  });

  it('names the sandbox when connecting gives EPERM, and starts no broker', async function () {
    if (process.platform !== 'linux') this.skip();
    const broker = store();
    const answer = await inProcess(sandbox + brokerPid, { CURFEW_HOME: broker.home });
    assert.equal(answer.reason, 'sandboxed', JSON.stringify(answer));
    assert.equal(answer.message, "Blocked by the agent's sandbox; use the MCP tools.");
    assert.deepEqual(readdirSync(broker.home), ['store.json']);
  });

  it('passes a token to the local broker, and does not go on without one that it cannot read', async () => {
    const broker = store();
    const tokenFile = join(scratch(), 'token');
    await assert.rejects(broker.connect({ tokenFile }), { message: /Cannot read the token file/ });
    writeFileSync(tokenFile, '\uFEFFnightly\r\n');
    assert.equal((await broker.connect({ tokenFile })).broker.org, 'nightly');
  });

  describe('of another version', () => {
    const install = () => {
      const dist = join(scratch(), 'dist');
      cpSync(smallDist(), dist, { recursive: true });
      return dist;
    };

    it('replaces an older broker, closing it cleanly, however many clients notice', async () => {
      const dist = install();
      const broker = store({ versions: { [dist]: '0.9.0' } });
      const old = await broker.connect({ dist });
      assert.equal((await broker.connect({ start: false })).broker.version, '0.9.0');
      const [one, two] = await Promise.all([broker.connect(), broker.connect()]);
      assert.equal(one.broker.version, version);
      assert.deepEqual(two.broker, one.broker);
      assert.deepEqual(broker.diary(), ['start', 'close', 'start']);
      await gone(old.broker.pid);
    });

    it('uses a newer broker as it is', async () => {
      const dist = install();
      const broker = store({ versions: { [dist]: '10.0.0' } });
      const { pid } = (await broker.connect({ dist })).broker;
      assert.equal((await broker.connect()).broker.pid, pid);
    });
  });

  describe('that ends', () => {
    it('has left the lock free when stopBroker returns, and goes', async () => {
      const broker = store();
      const { pid } = (await broker.connect()).broker;
      assert.equal(tryLock(lockFile(broker.home)), undefined);
      assert.equal(await stopBroker(broker), pid);
      tryLock(lockFile(broker.home))!.release();
      await gone(pid);
      assert.deepEqual(broker.diary(), ['start', 'close']);
    });

    it('closes cleanly on SIGTERM, and is replaced after SIGKILL despite its stale socket', async () => {
      const broker = store();
      for (const signal of ['SIGTERM', 'SIGKILL']) {
        const { pid } = (await broker.connect()).broker;
        process.kill(pid, signal);
        await gone(pid);
      }
      await broker.connect();
      assert.deepEqual(broker.diary(), ['start', 'close', 'start', 'start']);
    });

    it('exits when its store is removed, leaving alone the store that took its place', async () => {
      const broker = store();
      const { pid } = (await broker.connect()).broker;
      rmSync(broker.home, { recursive: true });
      mkdirSync(broker.home);
      const next = await store({}, broker.home).connect();
      await gone(pid);
      assert.equal((await broker.connect({ start: false })).broker.pid, next.broker.pid);
      assert.deepEqual(broker.diary(), ['start']);
    });

    it('makes room for another when its socket is swept away', async () => {
      const broker = store();
      const { pid } = (await broker.connect()).broker;
      rmSync(socketPath(broker.home));
      assert.notEqual((await broker.connect()).broker.pid, pid);
      assert.deepEqual(broker.diary(), ['start', 'close', 'start']);
    });
  });
});

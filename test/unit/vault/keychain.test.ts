import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { KeychainSource } from '../../../server/src/store/vault/keychain';
import { keychainLimitMs } from '../../../server/src/store/vault/keychain-process';
import { createVault, openVault } from '../../../server/src/store/vault/vault';
import { eventually } from '../../support/eventually';
import { FakeClock } from '../../support/fake-clock';
import { type Keyring, needsKeyring, startKeyring } from '../../support/keyring';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';

const locked = { reason: 'vault_locked', hint: /Unlock the keychain/ };

/** The pids of this process's children that ask the keychain. */
function keychainProcesses() {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean);
  return children.filter((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('keychain.js'));
}

describe('the OS keychain', () => {
  needsKeyring();
  let keyring: Keyring;
  let clock: FakeClock;
  beforeEach(async () => {
    clock = new FakeClock();
    keyring = await startKeyring();
  });
  afterEach(async () => {
    clock.advance(60_000);
    await keyring.stop();
    await eventually(() => assert.deepEqual(keychainProcesses(), []));
  });
  const source = (store = 'one', env = keyring.env) => new KeychainSource({ store, dist, env, clock });
  const onBus = (path: string) =>
    source('one', { ...keyring.env, DBUS_SESSION_BUS_ADDRESS: `unix:path=${path}` });

  it('keeps a rotated key, and with it a secret of 8,000 characters, until the next login', async () => {
    const store = { home: scratch(), source: source(), files };
    const vault = await createVault(store);
    await vault.put('long', 'k'.repeat(8000));
    const first = await store.source.read();
    await vault.rotateMasterKey();
    await keyring.unlock();
    assert.notDeepEqual(await source().read(), first);
    assert.equal((await openVault({ ...store, source: source() })).get('long'), 'k'.repeat(8000));
  });

  it('gives each store its own key, and makes none on a read', async () => {
    const one = await source().create();
    await assert.rejects(source('two').read(), locked);
    assert.notDeepEqual(await source('two').create(), one);
    assert.deepEqual(await source().create(), one);
  });

  it('when locked refuses everything, says "no anchor" for none, and keeps the key', async () => {
    const store = { home: scratch(), source: source(), files };
    const vault = await createVault(store);
    await vault.put('ops', 'token');
    await store.source.anchor.write('note');
    await keyring.lock();
    await assert.rejects(openVault(store), locked);
    await assert.rejects(store.source.anchor.read(), locked);
    await assert.rejects(store.source.create(), locked);
    await assert.rejects(vault.rotateMasterKey(), locked);
    await keyring.unlock();
    assert.equal((await openVault(store)).get('ops'), 'token');
    assert.equal(await store.source.anchor.read(), 'note');
  });

  it('takes many anchors through one process, which ends when idle', async () => {
    const keychain = source();
    await keychain.create();
    assert.equal(await keychain.anchor.read(), undefined);
    const running = keychainProcesses();
    assert.equal(running.length, 1);
    for (let second = 0; second < 20; second++) {
      clock.advance(1000);
      await keychain.anchor.write(`note ${second}`);
    }
    await Promise.all(['a', 'b', 'origin\n3\n\n— last\n'].map((note) => keychain.anchor.write(note)));
    assert.deepEqual(keychainProcesses(), running);
    clock.advance(60_000);
    await eventually(() => assert.deepEqual(keychainProcesses(), []));
    assert.equal(await keychain.anchor.read(), 'origin\n3\n\n— last\n');
  });

  it('after refusing an anchor is left in peace for a minute', async () => {
    const keychain = source();
    await keychain.create();
    await keyring.lock();
    await assert.rejects(keychain.anchor.write('1'), locked);
    await keyring.unlock();
    await assert.rejects(keychain.anchor.write('2'), locked);
    clock.advance(60_000);
    await keychain.anchor.write('3');
    assert.equal(await keychain.anchor.read(), '3');
  });

  it('when absent makes no vault, and suggests a key file', async () => {
    const home = join(scratch(), 'store');
    const absent = onBus(join(scratch(), 'no-bus'));
    await assert.rejects(createVault({ home, source: absent, files }), { ...locked, hint: /--key-file/ });
    assert.equal(existsSync(home), false);
  });

  it('when silent is given up on at the limit', async () => {
    const path = join(scratch(), 'bus');
    const bus = createServer().listen(path);
    try {
      const reading = onBus(path).read();
      const [socket] = (await once(bus, 'connection')) as [Socket];
      clock.advance(keychainLimitMs);
      await assert.rejects(reading, { ...locked, message: /no answer in 45 s/ });
      socket.destroy();
    } finally {
      bus.close();
    }
  });

  it('that crashes the process which asks it gives an error', async () => {
    const crashing = scratch();
    writeFileSync(
      join(crashing, 'keychain.js'),
      `process.on('message', () => process.kill(process.pid, 'SIGKILL'))`,
    );
    await assert.rejects(
      new KeychainSource({ store: 'one', dist: crashing, env: keyring.env, clock }).read(),
      locked,
    );
  });
});

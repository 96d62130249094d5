import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { KeyFileSource } from '../../../server/src/store/vault/key-file';
import { createVault, openVault, restoreVault } from '../../../server/src/store/vault/vault';
import { keyFileStore } from './setup';

async function filled() {
  const store = keyFileStore();
  const vault = await createVault(store);
  await vault.put('ops', 'ops-token');
  await vault.put('billing', 'billing-token');
  return { store, vault };
}

describe('the vault', () => {
  it('reads back long, empty and odd secrets, under any name', async () => {
    const store = keyFileStore();
    const vault = await createVault(store);
    const secrets = [
      ['__proto__', '\uFEFFa\0b\r\né🔑'],
      ['empty', ''],
      ['long', 'k'.repeat(8000)],
    ];
    for (const [name, value] of secrets) await vault.put(name, value);
    const reopened = await openVault(store);
    assert.deepEqual(
      reopened.names().map((name) => [name, reopened.get(name)]),
      secrets,
    );
    assert.equal(reopened.get('constructor'), undefined);
  });

  it('shows no secret in its file or when logged, and only its owner can read the file', async () => {
    const { store, vault } = await filled();
    assert.doesNotMatch(readFileSync(store.vaultPath, 'utf8') + inspect(vault, { depth: 9 }), /ops-token/);
    assert.equal(statSync(store.vaultPath).mode & 0o777, 0o600);
  });

  it('applies changes and a rotation that are made at once in order', async () => {
    const { store, vault } = await filled();
    await Promise.all([
      vault.put('a', '1'),
      vault.rotateMasterKey(),
      vault.remove('ops'),
      vault.put('a', '2'),
      vault.remove('never there'),
    ]);
    const reopened = await openVault(store);
    assert.deepEqual(reopened.names(), ['a', 'billing']);
    assert.equal(reopened.get('a'), '2');
  });

  it("refuses a file in which one entry has another's value", async () => {
    const { store } = await filled();
    const file = JSON.parse(readFileSync(store.vaultPath, 'utf8'));
    file.entries[0].value = file.entries[1].value;
    writeFileSync(store.vaultPath, JSON.stringify(file));
    await assert.rejects(openVault(store), { reason: 'vault_locked', message: /"ops" is damaged/ });
  });

  it('names a cut, later or missing file as such', async () => {
    const { store } = await filled();
    writeFileSync(store.vaultPath, '{"version":1,"wra');
    await assert.rejects(openVault(store), { reason: 'vault_locked', message: /damaged/ });
    writeFileSync(store.vaultPath, '{"version":2}');
    await assert.rejects(openVault(store), { reason: 'version_mismatch' });
    rmSync(store.vaultPath);
    await assert.rejects(openVault(store), { reason: 'vault_locked', message: /missing/ });
  });

  it('opens the file and the backup that version 1 wrote', async () => {
    const { test_key, vault, backup } = JSON.parse(readFileSync(join(__dirname, 'version-1.json'), 'utf8'));
    const { store } = await filled();
    writeFileSync(store.path, test_key);
    writeFileSync(store.vaultPath, JSON.stringify(vault));
    assert.equal((await openVault(store)).get('ops'), 'ops-token');
    const from = { backup: JSON.stringify(backup), passphrase: 'test passphrase' };
    assert.equal((await restoreVault({ ...keyFileStore(), ...from })).get('ops'), 'ops-token');
  });

  it('is not made over an existing one', async () => {
    const { store } = await filled();
    await assert.rejects(createVault(store), { reason: 'already_exists' });
    assert.equal((await openVault(store)).get('ops'), 'ops-token');
  });

  it('refuses a key file inside the store, also through a link', async () => {
    const { root, home, files } = keyFileStore();
    mkdirSync(home);
    symlinkSync(home, join(root, 'link'));
    for (const path of [join(home, '..key'), join(root, 'link', 'deep', 'key')]) {
      const source = new KeyFileSource({ path, store: 'one', files });
      await assert.rejects(createVault({ home, source, files }), { message: /inside the store/ });
      assert.equal(existsSync(path), false);
    }
  });

  it('after a rotation opens with the new key, and not the old', async () => {
    const { store, vault } = await filled();
    const oldKey = readFileSync(store.path);
    await vault.rotateMasterKey();
    assert.equal((await openVault(store)).get('ops'), 'ops-token');
    writeFileSync(store.path, oldKey);
    await assert.rejects(openVault(store), { reason: 'vault_locked', message: /does not open/ });
  });

  it('after a rotation keeps new secrets from whoever has the old key and an old copy', async () => {
    const { store, vault } = await filled();
    const oldKey = readFileSync(store.path);
    const { wrapped_keys } = JSON.parse(readFileSync(store.vaultPath, 'utf8'));
    await vault.rotateMasterKey();
    const file = JSON.parse(readFileSync(store.vaultPath, 'utf8'));
    writeFileSync(store.vaultPath, JSON.stringify({ ...file, wrapped_keys }));
    writeFileSync(store.path, oldKey);
    await assert.rejects(openVault(store), { message: /damaged/ });
  });

  it('is restored under another master key with only its backup and the right passphrase', async () => {
    const { vault } = await filled();
    const backup = await vault.backup('caf\u00e9 horse');
    assert.doesNotMatch(backup, /ops-token/);
    const there = keyFileStore();
    await assert.rejects(restoreVault({ ...there, backup, passphrase: 'guess' }), {
      reason: 'wrong_passphrase',
    });
    await assert.rejects(restoreVault({ ...there, backup: '{', passphrase: 'x' }), {
      reason: 'invalid_request',
    });
    assert.equal(existsSync(there.path), false);
    await restoreVault({ ...there, backup, passphrase: 'cafe\u0301 horse' });
    assert.equal((await openVault(there)).get('billing'), 'billing-token');
  });
});

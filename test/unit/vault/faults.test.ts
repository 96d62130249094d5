import assert from 'node:assert/strict';
import { existsSync, rmSync, statSync } from 'node:fs';
import { createVault, openVault, type Vault } from '../../../server/src/store/vault/vault';
import { faults, faultyFiles } from './faulty-files';
import { keyFileStore } from './setup';

const succeeds = (change: Promise<unknown>) =>
  change.then(
    () => true,
    (error: unknown) => {
      assert.equal((error as { reason: string }).reason, 'vault_locked');
      return false;
    },
  );

const changes = {
  'a put': { make: (vault: Vault) => vault.put('changed', 'new'), result: 'new' },
  'a removal': { make: (vault: Vault) => vault.remove('changed'), result: undefined },
  'a rotation': { make: (vault: Vault) => vault.rotateMasterKey(), result: 'old' },
};

describe('the vault under faults', () => {
  for (const fault of faults) {
    for (const [name, { make, result }] of Object.entries(changes)) {
      it(`${fault} at each file operation of ${name} loses nothing that was acknowledged`, async () => {
        for (let at = 1; ; at++) {
          const disk = faultyFiles(fault, at);
          const store = keyFileStore({ files: disk.files });
          const vault = await createVault(store);
          await vault.put('kept', 'kept');
          await vault.put('changed', 'old');

          disk.arm();
          const acknowledged = await succeeds(make(vault));
          assert.equal(acknowledged, !disk.struck());
          assert.equal(vault.get('changed'), acknowledged ? result : 'old');
          if (fault === 'error' && !acknowledged) await vault.put('later', 'later');
          disk.restart();

          const healthy = keyFileStore({ root: store.root });
          const reopened = await openVault(healthy);
          assert.equal(reopened.get('kept'), 'kept');
          assert.ok([result, acknowledged ? result : 'old'].includes(reopened.get('changed')));
          if (acknowledged) {
            assert.ok(at > 8, 'the faults reached the writes');
            break;
          }
          if (fault === 'error') assert.equal(reopened.get('later'), 'later');
          await make(reopened);
          assert.equal((await openVault(healthy)).get('changed'), result);
        }
      });
    }

    it(`${fault} at each file operation of set-up leaves a vault that opens, or lets set-up be run again`, async () => {
      for (let at = 1; ; at++) {
        const disk = faultyFiles(fault, at);
        const store = keyFileStore({ files: disk.files });
        disk.arm();
        const acknowledged = await succeeds(createVault(store));
        disk.restart();
        const healthy = keyFileStore({ root: store.root });
        // A kill can leave the key file made but empty. The error then says to delete it.
        if (fault === 'kill' && statSync(store.path, { throwIfNoEntry: false })?.size === 0)
          rmSync(store.path);
        if (!acknowledged && !existsSync(store.vaultPath)) await createVault(healthy);
        assert.deepEqual((await openVault(healthy)).names(), []);
        if (acknowledged) {
          assert.ok(at > 8, 'the faults reached the writes');
          break;
        }
      }
    });
  }
});

import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import type { Files } from '../../../server/src/platform/files';
import { KeyFileSource } from '../../../server/src/store/vault/key-file';
import { scratch } from '../../support/scratch';

const realFiles: Files = fs;

/** Options for a vault whose key is in a file, with the store and the key in one scratch folder. */
export function keyFileStore({ root = scratch(), store = 'one', files = realFiles } = {}) {
  const path = join(root, 'keys', 'master.key');
  const home = join(root, store);
  return {
    root,
    path,
    home,
    files,
    vaultPath: join(home, 'vault.json'),
    source: new KeyFileSource({ path, store, files }),
  };
}

import * as z from 'zod';
import { type Files, replaceFile } from '../platform/files';
import { CurfewError } from '../protocol/errors';
import { storeFile } from '../machine/paths';
import { KeyFileSource } from './vault/key-file';
import type { KeySource } from './vault/key-source';
import { KeychainSource } from './vault/keychain';
import { parseStored } from './vault/format';

/** store.json says only where the master key is. Editing it can lock the store, and can give nothing. */
const StoreFile = z.object({ version: z.literal(1), store: z.string(), key_file: z.string().optional() });
export type StoreFile = z.infer<typeof StoreFile>;

export async function readStoreFile(home: string, files: Files): Promise<StoreFile> {
  const path = storeFile(home);
  const file = parseStored(StoreFile, await files.readFile(path, 'utf8'), path);
  if (!file) throw new CurfewError('vault_locked', `${path} is damaged.`, 'Restore the store from a backup.');
  return file;
}

/** The last step in making a store. */
export function writeStoreFile(home: string, file: StoreFile, files: Files): Promise<void> {
  return replaceFile(files, storeFile(home), `${JSON.stringify(file, null, 2)}\n`);
}

export function keySourceOf(
  { store, key_file }: StoreFile,
  dist: string,
  files: Files,
  command?: string,
): KeySource {
  return key_file === undefined
    ? new KeychainSource({ store, dist, command })
    : new KeyFileSource({ path: key_file, store, files });
}

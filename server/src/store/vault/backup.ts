import { randomBytes, scrypt } from 'node:crypto';
import * as z from 'zod';
import { CurfewError, invalid } from '../../protocol/errors';
import { keyBytes } from './key-source';
import { decryptVault, encryptVault, freshContents, VaultFile, parseStored } from './format';

/** A vault whose master key comes from a passphrase, so that it outlives the keychain and any rotation. */
const Backup = VaultFile.extend({ salt: z.base64() });

/** Fixed for version 1, so that a file cannot ask for unbounded work. */
const cost = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 1024 * 1024 };

export async function encryptBackup(
  secrets: ReadonlyMap<string, string>,
  passphrase: string,
): Promise<string> {
  if (!passphrase) throw invalid('A backup needs a passphrase.');
  const salt = randomBytes(16).toString('base64');
  return JSON.stringify({ ...encryptVault(freshContents(await deriveKey(passphrase, salt), secrets)), salt });
}

export async function decryptBackup(text: string, passphrase: string): Promise<ReadonlyMap<string, string>> {
  const backup = parseStored(Backup, text, 'The backup');
  if (!backup) throw invalid("The backup's secrets are damaged.", 'Use another backup.');
  const contents = decryptVault(await deriveKey(passphrase, backup.salt), backup);
  if (contents) return contents.secrets;
  throw wrongPassphrase();
}

export function wrongPassphrase(): CurfewError {
  return new CurfewError(
    'wrong_passphrase',
    'The passphrase does not open this backup.',
    'Give the passphrase that the backup was made with.',
  );
}

export function deriveKey(passphrase: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(passphrase.normalize('NFKC'), Buffer.from(salt, 'base64'), keyBytes, cost, (error, key) =>
      error ? reject(error) : resolve(key),
    );
  });
}

/** The terminal's approver key, kept in the store under the passphrase. */
import { createCipheriv, createDecipheriv, type KeyObject, randomBytes, scrypt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { CurfewError, invalid, messageOf } from '../protocol/errors';
import { approverFile, storeFile } from '../machine/paths';
import { publicKeyOf } from '../protocol/signing';
import { exportKey, importKey } from './approver';
import { notSetUp } from './socket';

/** `passphraseFile` works only in a store that was set up with one. */
export type Unlocking = { passphrase: string } | { passphraseFile: string };

/** Binary values are base64. The cipher authenticates `version`, `public_key` and `passphrase_file`. */
interface KeyFile {
  version: number;
  public_key: string;
  passphrase_file: boolean;
  scrypt: { n: number; r: number; p: number; salt: string };
  nonce: string;
  ciphertext: string;
  tag: string;
}

const cost = { n: 2 ** 17, r: 8, p: 1 };
const cipherName = 'aes-256-gcm';
const tagLength = { authTagLength: 16 };
const bytes = (base64: string) => Buffer.from(base64, 'base64');

/** The text of `approver.json`. */
export async function sealKey(key: KeyObject, passphrase: string, fromFile: boolean): Promise<string> {
  if (passphrase === '') throw invalid('The passphrase is empty.', 'Choose one of several words.');
  const header = {
    version: 1,
    public_key: publicKeyOf(key),
    passphrase_file: fromFile,
    scrypt: { ...cost, salt: randomBytes(16).toString('base64') },
    nonce: randomBytes(12).toString('base64'),
  };
  const cipher = createCipheriv(cipherName, await derive(passphrase, header), bytes(header.nonce), tagLength);
  cipher.setAAD(bound(header));
  const ciphertext = Buffer.concat([cipher.update(exportKey(key)), cipher.final()]).toString('base64');
  const file: KeyFile = { ...header, ciphertext, tag: cipher.getAuthTag().toString('base64') };
  return `${JSON.stringify(file, null, 2)}\n`;
}

/** `path` names another person's key file, in place of the store's own. */
export async function unlockKey(
  home: string,
  unlocking: Unlocking,
  path = approverFile(home),
): Promise<KeyObject> {
  const file = await readKeyFile(home, path);
  if ('passphraseFile' in unlocking && !file.passphrase_file) {
    throw new CurfewError(
      'not_permitted',
      'This store was not set up with CURFEW_PASSPHRASE_FILE, so it takes no passphrase from a file.',
      'Unset it, and type the passphrase on a terminal.',
    );
  }
  const passphrase =
    'passphrase' in unlocking ? unlocking.passphrase : await readPassphraseFile(unlocking.passphraseFile);
  let decipher;
  try {
    decipher = createDecipheriv(cipherName, await derive(passphrase, file), bytes(file.nonce), tagLength);
    decipher.setAAD(bound(file)).setAuthTag(bytes(file.tag));
  } catch (error) {
    throw unreadable(path, messageOf(error));
  }
  try {
    return importKey(
      Buffer.concat([decipher.update(file.ciphertext, 'base64'), decipher.final()]).toString(),
    );
  } catch {
    const hint = 'If it is forgotten, an editor with an enrolled key can set a new one.';
    throw new CurfewError('wrong_passphrase', 'That is not the passphrase of this store.', hint);
  }
}

/** What can be known of the terminal's key without the passphrase. */
export async function describeKey(
  home: string,
  path = approverFile(home),
): Promise<{ publicKey: string; fromFile: boolean }> {
  const file = await readKeyFile(home, path);
  return { publicKey: file.public_key, fromFile: file.passphrase_file };
}

/** Makes `key`, which should be enrolled first, the terminal's. A crash leaves the old file or the new. */
export async function saveKey(home: string, key: KeyObject, passphrase: string, fromFile = false) {
  await saveKeyAt(approverFile(home), key, passphrase, fromFile);
}

export async function saveKeyAt(path: string, key: KeyObject, passphrase: string, fromFile: boolean) {
  const draft = `${path}.${process.pid}`;
  await writeFile(draft, await sealKey(key, passphrase, fromFile), { mode: 0o600, flush: true });
  await rename(draft, path);
}

/** The byte order mark and last line ending that editors add are not part of the passphrase. */
export async function readPassphraseFile(path: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path)).replace(/(\r?\n)+$/, '');
  } catch (error) {
    const hint = 'CURFEW_PASSPHRASE_FILE must name a UTF-8 text file.';
    throw invalid(`Cannot read the passphrase file: ${messageOf(error)}`, hint);
  }
}

async function readKeyFile(home: string, path: string): Promise<KeyFile> {
  if (!existsSync(storeFile(home))) throw notSetUp(home);
  let file: Partial<KeyFile> | null;
  try {
    file = JSON.parse(await readFile(path, 'utf8')) as Partial<KeyFile> | null;
  } catch (error) {
    throw unreadable(path, error instanceof SyntaxError ? 'it is not JSON' : messageOf(error));
  }
  if (typeof file?.version !== 'number') throw unreadable(path, 'it is not a key file');
  if (file.version === 1) return file as KeyFile;
  const message = `${path} was written by a newer Curfew.`;
  throw new CurfewError('version_mismatch', message, 'Update Curfew.');
}

function unreadable(path: string, cause: string): CurfewError {
  const hint = 'Restore it from a backup, or set a new passphrase from an editor with an enrolled key.';
  return invalid(`Cannot read ${path}: ${cause}`, hint);
}

function bound(file: Pick<KeyFile, 'version' | 'public_key' | 'passphrase_file'>): Buffer {
  return Buffer.from(
    JSON.stringify(['curfew approver key', file.version, file.public_key, file.passphrase_file]),
  );
}

/** Normalised, because keyboards differ in how they spell an accented letter. */
function derive(passphrase: string, { scrypt: { n, r, p, salt } }: Pick<KeyFile, 'scrypt'>): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const options = { N: n, r, p, maxmem: 2 ** 30 };
    scrypt(passphrase.normalize('NFC'), bytes(salt), 32, options, (error, key) =>
      error ? reject(error) : resolve(key),
    );
  });
}

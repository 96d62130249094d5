import * as z from 'zod';
import { decrypt, encrypt } from '../../platform/cipher';
import { CurfewError } from '../../protocol/errors';
import { jsonIn } from '../../protocol/json-outline';
import { newKey } from './key-source';

const Entries = z.array(z.object({ name: z.string(), value: z.string() }));
type Entries = z.infer<typeof Entries>;

/** `vault.json`: each secret under a data key, and the data key under the master key. */
export const VaultFile = z.object({
  version: z.literal(1),
  wrapped_keys: z.array(z.string()),
  entries: Entries,
});
type VaultFile = z.infer<typeof VaultFile>;

export interface Contents {
  dataKey: Buffer;
  /** The data key under each master key that may be the current one: several only after a broken-off rotation. */
  wrappedKeys: string[];
  secrets: ReadonlyMap<string, string>;
}

const dataKeyLabel = 'curfew vault 1 data key';
const entryLabel = (name: string) => `curfew vault 1 entry ${name}`;

/** The secrets under a fresh data key that only `masterKey` opens. */
export function freshContents(masterKey: Buffer, secrets: ReadonlyMap<string, string>): Contents {
  return alsoUnder(masterKey, { dataKey: newKey(), wrappedKeys: [], secrets });
}

export function alsoUnder(masterKey: Buffer, contents: Contents): Contents {
  const wrapped = encrypt(masterKey, dataKeyLabel, contents.dataKey).toString('base64');
  return { ...contents, wrappedKeys: [...contents.wrappedKeys, wrapped] };
}

export function encryptVault({ dataKey, wrappedKeys, secrets }: Contents): VaultFile {
  const entries = [...secrets].map(([name, value]) => ({
    name,
    value: encrypt(dataKey, entryLabel(name), Buffer.from(value)).toString('base64'),
  }));
  return { version: 1, wrapped_keys: wrappedKeys, entries };
}

/** Undefined if `masterKey` is not this vault's. */
export function decryptVault(masterKey: Buffer, file: VaultFile): Contents | undefined {
  const dataKey = file.wrapped_keys
    .map((wrapped) => decrypt(masterKey, dataKeyLabel, Buffer.from(wrapped, 'base64')))
    .find(Boolean);
  return (
    dataKey && { dataKey, wrappedKeys: file.wrapped_keys, secrets: decryptEntries(dataKey, file.entries) }
  );
}

function decryptEntries(dataKey: Buffer, entries: Entries): Map<string, string> {
  return new Map(
    entries.map(({ name, value }) => {
      const plain = decrypt(dataKey, entryLabel(name), Buffer.from(value, 'base64'));
      if (!plain) throw damaged(`The vault's entry ${JSON.stringify(name)} is damaged.`);
      return [name, plain.toString()];
    }),
  );
}

export function damaged(message: string): CurfewError {
  return new CurfewError('vault_locked', message, 'Restore the store from a backup.');
}

const Versioned = z.object({ version: z.number().gt(1) });

/** Parses a stored file of version 1. Undefined if it is damaged; one from a later release throws. */
export function parseStored<T>(schema: z.ZodType<T>, text: string, what: string): T | undefined {
  const value = jsonIn(text);
  if (Versioned.safeParse(value).success) {
    throw new CurfewError('version_mismatch', `${what} was written by a later Curfew.`, 'Update Curfew.');
  }
  return schema.safeParse(value).data;
}

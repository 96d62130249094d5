import { join } from 'node:path';
import { type Files, replaceFile, isInside } from '../../platform/files';
import type { Secrets } from '../../platform/secrets';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, invalid, messageOf } from '../../protocol/errors';
import { ifPresent } from '../../verify/folder';
import { decryptBackup, encryptBackup } from './backup';
import { newKey, type KeySource } from './key-source';
import {
  alsoUnder,
  type Contents,
  damaged,
  decryptVault,
  encryptVault,
  freshContents,
  VaultFile,
  parseStored,
} from './format';

interface VaultOptions {
  /** The store's folder. The caller holds its lock. */
  home: string;
  source: KeySource;
  files: Files;
}

/** Makes a store's vault from what `Vault.backup` gave, under the source's key, which may be a new one. */
export async function restoreVault(
  options: VaultOptions & { backup: string; passphrase: string },
): Promise<Vault> {
  const { home, source, files } = options;
  return createVault({ home, source, files }, await decryptBackup(options.backup, options.passphrase));
}

/** Changes nothing, in the store or the key source. */
export async function openVault(options: VaultOptions): Promise<Vault> {
  const path = vaultPath(options);
  const text = await readVault(options);
  if (text === undefined) throw damaged(`The vault ${path} is missing.`);
  const file = parseStored(VaultFile, text, `The vault ${path}`);
  if (!file) throw damaged(`The vault ${path} is damaged.`);
  const contents = decryptVault(await options.source.read(), file);
  if (contents) return new Vault(options, contents);
  throw new CurfewError(
    'vault_locked',
    `The key in ${options.source.description} does not open this store's vault.`,
    "Put back this store's master key, or restore the store from a backup.",
  );
}

/** A store's secrets. Changes take effect one at a time, and `get` shows each only once it is durable. */
class Vault implements Secrets {
  readonly #options: VaultOptions;
  #contents: Contents;
  readonly #queue = new SerialQueue();

  constructor(options: VaultOptions, contents: Contents) {
    this.#options = options;
    this.#contents = contents;
  }

  get(name: string): string | undefined {
    return this.#contents.secrets.get(name);
  }

  names(): string[] {
    return [...this.#contents.secrets.keys()].sort();
  }

  put(name: string, value: string): Promise<void> {
    return this.#change((secrets) => secrets.set(name, value));
  }

  remove(name: string): Promise<void> {
    return this.#change((secrets) => secrets.delete(name));
  }

  /**
   * Afterwards the old master key opens nothing in the store. While the source swaps keys the vault opens
   * with both, so a crash or failure at any step loses nothing; rotating again finishes the job.
   */
  rotateMasterKey(): Promise<void> {
    return this.#queue.take(async () => {
      const next = newKey();
      await this.#options.source.replace(next, () => this.#commit(alsoUnder(next, this.#contents)));
      await this.#commit(freshContents(next, this.#contents.secrets));
    });
  }

  /** Every secret, encrypted under `passphrase` alone, as text for `restoreVault`. */
  async backup(passphrase: string): Promise<string> {
    await this.#queue.settled();
    return encryptBackup(this.#contents.secrets, passphrase);
  }

  #change(edit: (secrets: Map<string, string>) => void): Promise<void> {
    return this.#queue.take(() => {
      const secrets = new Map(this.#contents.secrets);
      edit(secrets);
      return this.#commit({ ...this.#contents, secrets });
    });
  }

  async #commit(contents: Contents): Promise<void> {
    await writeVault(this.#options, contents);
    this.#contents = contents;
  }
}
export type { Vault };

/** Makes a store's vault. It refuses where there is one already. */
export async function createVault(options: VaultOptions, secrets: Contents['secrets'] = new Map()) {
  const { home, source } = options;
  if (source.path !== undefined && isInside(home, source.path)) {
    throw invalid(
      `The key file ${source.path} is inside the store, so every copy of the store would carry its key.`,
      `Name a file outside ${home}.`,
    );
  }
  if ((await readVault(options)) !== undefined) {
    throw new CurfewError(
      'already_exists',
      `${home} already has a vault.`,
      'Set CURFEW_HOME to another folder.',
    );
  }
  const contents = freshContents(await source.create(), secrets);
  await writeVault(options, contents);
  return new Vault(options, contents);
}

export function vaultPath({ home }: { home: string }): string {
  return join(home, 'vault.json');
}

async function readVault(options: VaultOptions): Promise<string | undefined> {
  try {
    return await ifPresent(options.files.readFile(vaultPath(options), 'utf8'));
  } catch (error) {
    const hint = 'Run Curfew as the user who owns the store.';
    throw new CurfewError('vault_locked', `The vault cannot be read: ${messageOf(error)}`, hint);
  }
}

async function writeVault(options: VaultOptions, contents: Contents): Promise<void> {
  try {
    await options.files.mkdir(options.home, { recursive: true, mode: 0o700 });
    await replaceFile(options.files, vaultPath(options), `${JSON.stringify(encryptVault(contents))}\n`);
  } catch (error) {
    const hint = `Check that ${options.home} is writable and its disk has space, then try again.`;
    throw new CurfewError('vault_locked', `The vault cannot be written: ${messageOf(error)}`, hint);
  }
}

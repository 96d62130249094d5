import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { type Files, replaceFile, syncFolder, realPath } from '../../platform/files';
import type { Anchor } from '../../platform/secrets';
import { CurfewError, invalid, isCurfewError, messageOf } from '../../protocol/errors';
import { newKey, parseKey, type EntryName, type KeySource, latestOnly } from './key-source';
import { ifPresent } from '../../verify/folder';
import { parseStored } from './format';

interface KeyFileOptions {
  path: string;
  /** The store's id. */
  store: string;
  files: Files;
}

/** `KEYFILE.STORE.anchor`. It is there from set-up on, so it also shows which stores share the key. */
const AnchorFile = z.object({ version: z.literal(1), checkpoint: z.string().optional() });
const largestKeyFile = 1024;

/** Keeps the master key in a file of 32 bytes as base64, and the anchor beside it. */
export class KeyFileSource implements KeySource {
  readonly path: string;
  readonly description: string;
  readonly anchor: Anchor = {
    read: () => this.explained(() => this.readAnchor()),
    write: latestOnly((note) => this.explained(() => this.writeAnchor(note))),
  };
  private readonly anchorPath: string;
  private readonly files: Files;

  constructor({ path, store, files }: KeyFileOptions) {
    this.path = realPath(path);
    this.description = `the key file ${this.path}`;
    this.anchorPath = `${this.path}.${store.replace(/[^\w-]/g, '_')}.anchor`;
    this.files = files;
  }

  entry(name: EntryName): Anchor {
    const path = this.anchorPath.replace(/anchor$/, name);
    return {
      read: () => this.explained(() => ifPresent(this.files.readFile(path, 'utf8'))),
      write: (text) => this.explained(() => replaceFile(this.files, path, text)),
    };
  }

  read(): Promise<Buffer> {
    return this.explained(async () => {
      const stats = await ifPresent(this.files.stat(this.path));
      if (!stats) {
        const hint = 'Put it back, or mount the volume that holds it. A new key would not open the vault.';
        throw new CurfewError('vault_locked', `The key file ${this.path} is missing.`, hint);
      }
      if (stats.size === 0) {
        const hint =
          "Put the store's key in it. If set-up was interrupted, delete the file and set up again.";
        throw new CurfewError('vault_locked', `The key file ${this.path} is empty.`, hint);
      }
      const plausible = stats.isFile() && stats.size <= largestKeyFile;
      const key = plausible && parseKey(await this.files.readFile(this.path, 'utf8'));
      if (key) return key;
      throw new CurfewError(
        'vault_locked',
        `${this.path} is not a key file: it must hold 32 bytes as base64 (44 characters), saved as UTF-8 and not UTF-16.`,
        "Name the store's own key file. At set-up, name a file that does not exist and Curfew makes it.",
      );
    });
  }

  create(): Promise<Buffer> {
    return this.explained(async () => {
      if (!(await ifPresent(this.files.stat(this.path)))) await this.writeFirstKey();
      const key = await this.read();
      if (!(await ifPresent(this.files.stat(this.anchorPath)))) await this.writeAnchor(undefined);
      return key;
    });
  }

  replace(next: Buffer, prepare: () => Promise<void>): Promise<void> {
    return this.explained(async () => {
      await this.read();
      await this.refuseIfShared();
      await prepare();
      await replaceFile(this.files, this.path, keyText(next));
    });
  }

  private async writeFirstKey(): Promise<void> {
    await this.files.mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    // Not a rename, which would overwrite a key that another store made a moment ago.
    const file = await this.files.open(this.path, 'wx', 0o600);
    try {
      await file.writeFile(keyText(newKey()));
      await file.sync();
    } catch (error) {
      await this.files.rm(this.path);
      throw error;
    } finally {
      await file.close();
    }
    await syncFolder(this.files, dirname(this.path));
  }

  private async refuseIfShared(): Promise<void> {
    const prefix = `${basename(this.path)}.`;
    const others = (await this.files.readdir(dirname(this.path))).filter(
      (name) =>
        name.startsWith(prefix) &&
        /^[^.]+\.anchor$/.test(name.slice(prefix.length)) &&
        name !== basename(this.anchorPath),
    );
    if (others.length === 0) return;
    throw invalid(
      `Other stores use the key file ${this.path}, and a new key would lock them out.`,
      `Move them to key files of their own, or if they are gone delete their anchors: ${others.join(', ')}.`,
    );
  }

  private async readAnchor(): Promise<string | undefined> {
    // Without the key beside it, a missing anchor may only be an unmounted volume.
    await this.read();
    const text = await ifPresent(this.files.readFile(this.anchorPath, 'utf8'));
    if (text === undefined) return undefined;
    const what = `The anchor ${this.anchorPath}`;
    const file = parseStored(AnchorFile, text, what);
    if (file) return file.checkpoint;
    const hint = 'Check the ledger against a checkpoint kept elsewhere, then delete the anchor.';
    throw new CurfewError('vault_locked', `${what} is damaged.`, hint);
  }

  private writeAnchor(checkpoint: string | undefined): Promise<void> {
    return replaceFile(this.files, this.anchorPath, `${JSON.stringify({ version: 1, checkpoint })}\n`);
  }

  private async explained<T>(step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      if (isCurfewError(error)) throw error;
      throw new CurfewError(
        'vault_locked',
        `Curfew cannot use ${this.description}: ${messageOf(error)}`,
        'The file must be readable, and its folder writable: the anchor is kept beside it.',
      );
    }
  }
}

function keyText(key: Buffer): string {
  return `${key.toString('base64')}\n`;
}

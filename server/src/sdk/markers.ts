/**
 * The store's `markers/` folder. A marker is a file that takes access away until the ledger can record
 * that. Any process may write one, with no key and no lock: it claims a spare file by renaming it and
 * writes over its zeros, which needs no free space.
 */
import { randomUUID } from 'node:crypto';
import { constants, readdirSync, readFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { type Files, syncFolder } from '../platform/files';
import type { Removal } from '../protocol/removal';
import { errorCode } from './socket';

const spareCount = 8;
/** Room for the ends of about a thousand grants. */
const spareLength = 64 << 10;

export class MarkerFolder {
  private readonly folder: string;

  constructor(
    home: string,
    private readonly files: Files = fs,
  ) {
    this.folder = join(home, 'markers');
  }

  /**
   * The markers' names, oldest first. It reads the folder every time: an unchanged time stamp does not prove
   * that no marker has come, where times are coarse or not kept, or the clock was set back.
   */
  list(): string[] {
    return this.named('.marker');
  }

  /** The marker's JSON. The rest of its file is zeros. */
  read(name: string): string {
    return readFileSync(this.path(name), 'utf8').split('\n', 1).join('');
  }

  /** Resolves once the marker is on disk. It appears whole, or not at all. */
  async write(removals: Removal[], name = newName('.marker')): Promise<void> {
    const { files } = this;
    const draft = newName('.draft');
    if (!(await this.claimSpare(draft))) await files.mkdir(this.folder, { recursive: true, mode: 0o700 });
    await this.fill(draft, Buffer.from(`${JSON.stringify({ version: 1, removals })}\n`), name);
    await syncFolder(this.files, this.folder);
  }

  /** An empty marker stops everything, and needs no space even when no spare is left. */
  async writeEmpty(): Promise<void> {
    await this.fill(newName('.draft'), Buffer.alloc(0), newName('.marker'));
    await syncFolder(this.files, this.folder);
  }

  /** Takes a marker away. Its space goes back to the spares, where no other program can take it. */
  async recycle(name: string): Promise<void> {
    const { files } = this;
    const found = await files.stat(this.path(name)).catch(() => undefined);
    if (found?.size !== spareLength || this.named('.spare').length >= spareCount)
      return files.rm(this.path(name), { force: true });
    const draft = newName('.draft');
    await files.rename(this.path(name), this.path(draft));
    await this.fill(draft, Buffer.alloc(spareLength), newName('.spare'));
  }

  /** Sets space aside for later markers. */
  async makeSpares(): Promise<void> {
    const missing = spareCount - this.named('.spare').length;
    if (missing > 0) await this.files.mkdir(this.folder, { recursive: true, mode: 0o700 });
    for (let made = 0; made < missing; made++)
      await this.fill(newName('.draft'), Buffer.alloc(spareLength), newName('.spare'));
  }

  private path(name: string): string {
    return join(this.folder, name);
  }

  private named(ending: string): string[] {
    try {
      const entries = readdirSync(this.folder, { withFileTypes: true });
      return entries
        .flatMap((entry) => (entry.isFile() && entry.name.endsWith(ending) ? entry.name : []))
        .sort();
    } catch (error) {
      if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return [];
      throw error;
    }
  }

  private async claimSpare(draft: string): Promise<boolean> {
    for (const spare of this.named('.spare')) {
      try {
        await this.files.rename(this.path(spare), this.path(draft));
        return true;
      } catch (error) {
        // ENOENT: another process claimed it first.
        if (errorCode(error) !== 'ENOENT') throw error;
      }
    }
    return false;
  }

  /** Writes over the start of a draft, which keeps its space, and then renames it. */
  private async fill(draft: string, bytes: Buffer, name: string): Promise<void> {
    const { files } = this;
    try {
      const file = await files.open(this.path(draft), constants.O_WRONLY | constants.O_CREAT, 0o600);
      try {
        await file.writeFile(bytes);
        if (name.endsWith('.marker')) await file.sync();
      } finally {
        await file.close();
      }
      await files.rename(this.path(draft), this.path(name));
    } catch (error) {
      await files.rm(this.path(draft), { force: true });
      throw error;
    }
  }
}

export const newName = (ending: '.marker' | '.draft' | '.spare') => `${Date.now()}-${randomUUID()}${ending}`;

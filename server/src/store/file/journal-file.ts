import { type BigIntStats, statSync } from 'node:fs';
import { constants, type FileHandle } from 'node:fs/promises';
import { replaceFile, syncFolder, writeAll } from '../../platform/files';
import { ifPresent, isMissing, journalPath } from '../../verify/folder';
import type { FileCheck } from './file-check';
import { ledgerDir, lengthOf, reservePath, type Journal, type LedgerState, type StoreContext } from './state';
import { setTornTailAside } from './crash-cleanup';

/** About a thousand ends and stops. */
const reserveLength = 1 << 20;

const { O_CREAT, O_DSYNC, O_RDWR, O_TRUNC } = constants;
/** On Linux this makes a write end with `fdatasync`, and saves a trip to the thread pool. On macOS it does less. */
const syncingFlag = () => (process.platform === 'linux' ? O_DSYNC : 0);

interface OpenJournal {
  journal: Journal;
  path: string;
  handle: FileHandle;
  identity: string;
  /** The file's length when it was opened. Up to there, zeros follow the records. */
  padded: number;
  /** Set while a failed write may have left bytes, up to this offset. */
  dirtyTo?: number | undefined;
}

/**
 * The journal that takes appends, and the reserve: a file of zeros that becomes the next journal when
 * the disk is full, so that no other process can take its space. Make one call at a time.
 */
export class JournalFile {
  private open: OpenJournal | undefined;
  /** The journal to go on with, until it is opened or ended. */
  private resumed: Journal | undefined;
  private hasReserve = false;
  private readonly reservePath: string;

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    private readonly fileCheck: FileCheck,
  ) {
    this.resumed = state.journals.at(-1);
    this.reservePath = reservePath(store.home);
  }

  /** The journal that the next write goes to, if it exists yet. */
  get current(): Journal | undefined {
    return this.open?.journal ?? this.resumed;
  }

  /** Opens the last run's journal, if there is one, so that a change to it from now on is noticed. */
  async resume(): Promise<void> {
    if (this.resumed) this.open ??= await this.openJournal();
  }

  /** Throws unless the open journal is the file at its path. This may be called during a write. */
  checkIdentity(): void {
    const { open } = this;
    if (open && lengthAtPath(open) === undefined) throw this.fileCheck.fail(open.path);
  }

  /**
   * Resolves once `lines` are synced, in the file that a restart would read. If it rejects, they are
   * removed before anything else is written.
   */
  async write(lines: Buffer): Promise<void> {
    const open = (this.open ??= await this.openJournal());
    await this.undoFailedWrite(open);
    const start = lengthOf(open.journal);
    // Checked before as well as after: the write would hide a cut, or overwrite another broker's records.
    this.expectLength(open, start);
    try {
      await writeAll(open.handle, lines, start);
      if (!syncingFlag()) await open.handle.datasync();
      this.expectLength(open, start + lines.length);
    } catch (error) {
      open.dirtyTo = start + lines.length;
      await this.undoFailedWrite(open).catch(this.store.report);
      throw error;
    }
  }

  /** The next write starts a new journal. */
  async end(): Promise<void> {
    const { open } = this;
    if (!this.state.fault) await setTornTailAside(this.store, this.state);
    if (open) await this.undoFailedWrite(open);
    this.open = this.resumed = undefined;
    this.hasReserve = false;
    await open?.handle.close().catch(this.store.report);
  }

  /** Closes a journal that could not be ended. */
  async close(): Promise<void> {
    await this.open?.handle.close();
  }

  /** Rejects while there is no room for a reserve. */
  async ensureReserve(): Promise<void> {
    if (this.hasReserve) return;
    const { files } = this.store;
    try {
      const found = await ifPresent(files.stat(this.reservePath));
      if (found?.size !== reserveLength)
        await replaceFile(files, this.reservePath, Buffer.alloc(reserveLength));
    } catch (error) {
      await files.rm(`${this.reservePath}.tmp`, { force: true });
      throw error;
    }
    this.hasReserve = true;
  }

  /** The next write goes to the reserve. */
  async useReserve(): Promise<void> {
    const { files, home } = this.store;
    await files.stat(this.reservePath);
    await this.end();
    await this.fileCheck.expectInPlace();
    await files.rename(this.reservePath, journalPath(ledgerDir(home), this.state.chain.size));
    this.resumed = this.state.startJournal();
  }

  private async openJournal(): Promise<OpenJournal> {
    const { files, home } = this.store;
    const path = journalPath(ledgerDir(home), this.resumed?.first ?? this.state.chain.size);
    await this.fileCheck.expectInPlace();
    await setTornTailAside(this.store, this.state);
    const handle = await files.open(
      path,
      O_RDWR | syncingFlag() | (this.resumed ? 0 : O_CREAT | O_TRUNC),
      0o600,
    );
    try {
      const stats = await handle.stat({ bigint: true });
      await syncFolder(files, ledgerDir(home));
      const journal = this.resumed ?? this.state.startJournal();
      return { journal, path, handle, identity: identityOf(stats), padded: Number(stats.size) };
    } catch (error) {
      await handle.close();
      throw error;
    }
  }

  private expectLength(open: OpenJournal, records: number): void {
    const length = lengthAtPath(open);
    if (length !== Math.max(records, open.padded)) throw this.fileCheck.fail(open.path);
  }

  private async undoFailedWrite(open: OpenJournal): Promise<void> {
    if (open.dirtyTo === undefined) return;
    const start = lengthOf(open.journal);
    await open.handle.truncate(Math.max(start, open.padded));
    await writeAll(
      open.handle,
      Buffer.alloc(Math.max(0, Math.min(open.dirtyTo, open.padded) - start)),
      start,
    );
    await open.handle.datasync();
    open.dirtyTo = undefined;
  }
}

/**
 * Undefined if the path leads to another file, or to none. The kernel answers from memory for a file that is
 * open, in a small part of the time that a trip to the thread pool takes.
 */
function lengthAtPath({ path, identity }: OpenJournal): number | undefined {
  try {
    const found = statSync(path, { bigint: true });
    return identityOf(found) === identity ? Number(found.size) : undefined;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** No other file can have it while this one is open. */
const identityOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`;

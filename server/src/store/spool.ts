/**
 * Holds large inputs on disk until their calls end. Each has a file with no name and a key that is only in
 * memory, so nothing of it outlasts the broker, however that exits, and no backup or copy of the store has it.
 */
import { randomBytes, randomUUID } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { cipherOverhead, decrypt, encrypt } from '../platform/cipher';
import { type Files, writeAll } from '../platform/files';
import { makeRoomForBuffers } from '../platform/heap';
import { SerialQueue } from '../platform/queues';
import { CurfewError, isCurfewError } from '../protocol/errors';
import { limits } from '../protocol/limits';

export interface SpoolFile {
  /** Rejects with `no_space` if the disk cannot take it. */
  append(piece: Buffer): Promise<void>;
  /** Throws at the first piece that is not what was appended in that place. */
  read(): AsyncGenerator<Buffer>;
  /** Frees its space. It never rejects. */
  close(): Promise<void>;
}

/** Left alone, the kernel writes hundreds of MiB at once, and a revoke's record waits behind them. */
const syncBytes = 8 * 2 ** 20;

export class Spool {
  /** One write at a time: each then sees the space that is really left, and the ledger finds a free thread. */
  private readonly writes = new SerialQueue();

  constructor(
    private readonly folder: string,
    private readonly files: Files,
  ) {}

  /** Throws `no_space` unless the ledger would still have room after `bytes` more. */
  async requireRoom(bytes: number): Promise<void> {
    const { bavail, bsize } = await this.files.statfs(this.folder).catch(unwritable);
    if (bavail * bsize - bytes >= limits.bytesKeptFree) return;
    throw new CurfewError(
      'no_space',
      `The broker's disk has no room for the input: ${limits.bytesKeptFree / 2 ** 20} MiB stay free for the ledger.`,
      'Free some space on the disk that holds the store, or send less.',
    );
  }

  /** The file is made at its first `append`. */
  newFile(): SpoolFile {
    const key = randomBytes(32);
    const places: { position: number; length: number }[] = [];
    let handle: FileHandle | undefined;
    let [end, synced] = [0, 0];
    // With its number as associated data, a piece cannot stand in for another.
    const contextOf = (index: number) => `curfew upload piece ${index}`;

    const append = async (piece: Buffer) => {
      const length = piece.length + cipherOverhead;
      await this.requireRoom(length);
      handle ??= await this.openUnnamed();
      await writeAll(handle, encrypt(key, contextOf(places.length), piece), end);
      places.push({ position: end, length });
      end += length;
      if (end - synced < syncBytes) return;
      synced = end;
      await handle.datasync();
    };
    return {
      append: (piece) => this.writes.take(() => append(piece).catch(unwritable)),
      async *read() {
        const buffer = Buffer.allocUnsafe(limits.uploadPieceBytes.most + cipherOverhead);
        for (const [index, { position, length }] of places.entries()) {
          makeRoomForBuffers();
          const read = await handle?.read(buffer, 0, length, position);
          const piece = decrypt(key, contextOf(index), buffer.subarray(0, read?.bytesRead ?? 0));
          if (!piece)
            throw new CurfewError('internal', "The broker's copy of the input was changed on disk.");
          yield piece;
        }
      },
      close: async () => handle?.close().catch(() => undefined),
    };
  }

  private async openUnnamed(): Promise<FileHandle> {
    const path = join(this.folder, `upload-${randomUUID()}.tmp`);
    const handle = await this.files.open(path, 'wx+', 0o600);
    try {
      await this.files.rm(path);
      return handle;
    } catch (error) {
      await handle.close();
      throw error;
    }
  }
}

function unwritable(error: unknown): never {
  if (isCurfewError(error)) throw error;
  const { code = 'no code' } = error as NodeJS.ErrnoException;
  throw new CurfewError(
    'no_space',
    `The broker could not put the input on its disk (${code}).`,
    'Check the disk that holds the store. It may be full.',
  );
}

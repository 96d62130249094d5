import type * as fs from 'node:fs/promises';
import { dirname, basename, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { existsSync, realpathSync } from 'node:fs';

/** The file operations that the store uses, passed in so that tests can fail each one. */
export type Files = Pick<
  typeof fs,
  'open' | 'readFile' | 'readdir' | 'rename' | 'rm' | 'mkdir' | 'stat' | 'statfs'
>;

/** Pieces are drawn one at a time, with other work in between. */
export type FileData = string | Uint8Array | Generator<Uint8Array>;

/** Durably puts `data` at `path`, readable by its owner only. A crash leaves the old file or the new. */
export async function replaceFile(files: Files, path: string, data: FileData): Promise<void> {
  const draft = `${path}.tmp`;
  const file = await files.open(draft, 'w', 0o600);
  try {
    const pieces = typeof data === 'string' || data instanceof Uint8Array ? [data] : data;
    for (const piece of pieces) await file.writeFile(piece);
    await file.sync();
  } finally {
    await file.close();
  }
  await files.rename(draft, path);
  await syncFolder(files, dirname(path));
}

/** Makes a folder's entries durable. Windows cannot open a folder, and journals them itself. */
export async function syncFolder(files: Files, path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await files.open(path, 'r');
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

/** One write may take only some of the bytes. */
export async function writeAll(handle: fs.FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

/** Where `path` is, or would be once made, with every link followed. */
export function realPath(path: string): string {
  const full = resolve(path);
  if (existsSync(full)) return realpathSync.native(full);
  return dirname(full) === full ? full : join(realPath(dirname(full)), basename(full));
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(realPath(folder), realPath(path));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

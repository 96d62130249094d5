/** The files of a ledger's folder. */
import type * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { splitNotes } from './checkpoint';

type ReadableFiles = Pick<typeof fs, 'readFile' | 'readdir' | 'stat'>;

export const checkpointsName = 'checkpoints';
/** Only in an earlier ledger. */
export const erasuresName = 'erasures';
export const tornName = 'torn';

/** A journal or segment, known by its first record. */
export interface RecordFile {
  first: number;
  sealed: boolean;
}

export function numbered(seq: number): string {
  return String(seq).padStart(12, '0');
}

export const journalName = (first: number) => `${numbered(first)}.journal`;
export const segmentName = (first: number) => `${numbered(first)}.sqlite`;
export const journalPath = (dir: string, first: number) => join(dir, journalName(first));
export const segmentPath = (dir: string, first: number) => join(dir, segmentName(first));
export const recordFilePath = (dir: string, { first, sealed }: RecordFile) =>
  (sealed ? segmentPath : journalPath)(dir, first);

/** Undefined if the file or folder is not there. */
export async function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' || code === 'ENOTDIR';
}

/** In order. A segment stands in for the journal that it was sealed from. */
export async function listRecordFiles(files: ReadableFiles, dir: string): Promise<RecordFile[]> {
  const list = async () => (await ifPresent(files.readdir(dir))) ?? [];
  // One listing can miss both a journal and its segment, if it is taken while one replaces the other.
  const names = new Set([...(await list()), ...(await list())]);
  const found = new Map<number, RecordFile>();
  for (const name of [...names].sort()) {
    const [, first, kind] = /^(\d{12})\.(journal|sqlite)$/.exec(name) ?? [];
    if (first) found.set(Number(first), { first: Number(first), sealed: kind === 'sqlite' });
  }
  return [...found.values()];
}

export async function readStoredNotes(files: ReadableFiles, dir: string): Promise<string[]> {
  return splitNotes((await ifPresent(files.readFile(join(dir, checkpointsName), 'utf8'))) ?? '');
}

/** The torn tails that were set aside. */
export async function listTornTails(files: ReadableFiles, dir: string) {
  const names = (await ifPresent(files.readdir(join(dir, tornName)))) ?? [];
  return names.sort().flatMap((name) => {
    const [, seq, bytes, digest] = /^(\d{12})-(\d+)-([0-9a-f]{64})$/.exec(name) ?? [];
    return digest ? [{ name, seq: Number(seq), bytes: Number(bytes), digest }] : [];
  });
}

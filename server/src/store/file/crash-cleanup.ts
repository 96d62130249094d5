/** Clears up after a crash. None of it is done to a damaged ledger. */
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile, syncFolder, writeAll } from '../../platform/files';
import { ifPresent, journalPath, numbered, tornName } from '../../verify/folder';
import { sha256 } from '../../verify/merkle';
import type { TornTail } from '../../verify/walk';
import { cacheDir, ledgerDir, lengthOf, reservePath, type LedgerState, type StoreContext } from './state';

const fewestZerosToHalve = 64 << 10;

/** Leaves the folder holding exactly the records of `state`, all synced, and any torn tail. */
export async function cleanUpAfterCrash(store: StoreContext, state: LedgerState): Promise<void> {
  const { files, home } = store;
  const dir = ledgerDir(home);
  // What a killed process wrote may not be on the disk yet, and nothing may be built on it until it is.
  await syncFolder(files, dir);
  const sealed = new Set(state.segments.map(({ first }) => journalPath(dir, first)));
  for (const folder of [dir, join(dir, tornName), cacheDir(home)]) {
    const paths = ((await ifPresent(files.readdir(folder))) ?? []).map((name) => join(folder, name));
    for (const path of paths) if (path.endsWith('.tmp') || sealed.has(path)) await files.rm(path);
  }
  const journal = state.journals.at(-1);
  if (journal) await sync(store, journalPath(dir, journal.first));
  await syncFolder(files, dir);
}

/**
 * Moves a torn tail, if there is one, from the journal to a file of its own. On a full disk it frees half
 * of the reserved space for that. If it rejects, the tail is still in the journal.
 */
export async function setTornTailAside(store: StoreContext, state: LedgerState): Promise<void> {
  const [{ torn }, journal] = [state, state.journals.at(-1)];
  if (!torn || !journal) return;
  const { home } = store;
  const path = journalPath(ledgerDir(home), journal.first);
  const [start, end] = [lengthOf(journal), lengthOf(journal) + torn.bytes.length];
  try {
    await keep(store, torn);
  } catch (error) {
    // Once the reserve has been used, what is left of it is the zeros at the end of the journal.
    const freed = (await halveZeros(store, reservePath(home), 0)) || (await halveZeros(store, path, end));
    if (!freed) throw error;
    await keep(store, torn);
  }
  await sync(store, path, async (file) => {
    // Cutting the file would give up those zeros.
    if ((await file.stat()).size > end) await writeAll(file, Buffer.alloc(end - start), start);
    else await file.truncate(start);
  });
  state.torn = undefined;
}

/** Frees half of the file's space from `start` on. False if too little is there. */
async function halveZeros(store: StoreContext, path: string, start: number): Promise<boolean> {
  const zeros = ((await ifPresent(store.files.stat(path)))?.size ?? 0) - start;
  if (zeros < fewestZerosToHalve) return false;
  await sync(store, path, (file) => file.truncate(start + Math.floor(zeros / 2)));
  return true;
}

async function sync(
  { files }: StoreContext,
  path: string,
  change?: (file: FileHandle) => Promise<void>,
): Promise<void> {
  const file = await files.open(path, 'r+');
  try {
    await change?.(file);
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function keep({ files, home }: StoreContext, { seq, bytes }: TornTail): Promise<void> {
  const folder = join(ledgerDir(home), tornName);
  await files.mkdir(folder, { recursive: true, mode: 0o700 });
  await replaceFile(files, join(folder, `${numbered(seq)}-${bytes.length}-${sha256(bytes)}`), bytes);
  await syncFolder(files, ledgerDir(home));
}

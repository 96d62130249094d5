/** The start-up snapshot, which is a cache: with it, a start need not read the segments. */
import { join } from 'node:path';
import { type FileData, replaceFile, syncFolder } from '../../platform/files';
import type { SavedChain } from '../../verify/chain';
import type { TreeHead } from '../../verify/proofs';
import { decrypt, encryptPieces } from '../../platform/cipher';
import { cacheDir, type Segment, type LedgerState, type StoreContext } from './state';
import type { Searchable } from './terms';

export interface Snapshot {
  segments: Segment[];
  /** The chain at the end of the segments. */
  base: SavedChain;
  /** The records that the projections had seen. */
  head: TreeHead;
  projections: unknown[];
  /** Of the records from `base` to `head`, so that a start need not decrypt them. */
  searchable: Searchable[];
  tornTails: string[];
}

const itemsInLine = 100;

const pathOf = (store: StoreContext) => join(cacheDir(store.home), 'snapshot');
const contextOf = (store: StoreContext) =>
  `snapshot 4 ${JSON.stringify(store.projections.map(({ name }) => name))}`;

export async function writeSnapshot(store: StoreContext, state: LedgerState): Promise<void> {
  const { chain } = state;
  const snapshot: Snapshot = {
    segments: state.segments,
    base: state.journals[0]?.base ?? chain.save(),
    head: { size: chain.size, root: chain.tree.root() },
    projections: store.projections.map((projection) => projection.save()),
    searchable: state.journals.flatMap(({ rows }) => rows.map(({ time, terms }) => ({ time, terms }))),
    tornTails: [...state.tornTails],
  };
  const isLong = (index: number) => store.projections[index]?.savesCopies;
  const projections = snapshot.projections.map((saved, index) => (isLong(index) ? [] : saved));
  const lists = snapshot.projections.map((saved, index) => (isLong(index) ? (saved as unknown[]) : []));
  const lines = linesOf(JSON.stringify({ ...snapshot, projections }), lists);
  await writeCache(store, pathOf(store), encryptPieces(store.keys.data.cache, contextOf(store), lines));
}

/** After the first, each line has a projection's index and some items of its list. */
function* linesOf(first: string, lists: unknown[][]): Generator<string> {
  yield `${first}\n`;
  for (const [index, list] of lists.entries()) {
    for (let at = 0; at < list.length; at += itemsInLine) {
      yield `${JSON.stringify([index, list.slice(at, at + itemsInLine)])}\n`;
    }
  }
}

function* parseLines(bytes: Buffer): Generator {
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
    yield JSON.parse(bytes.toString('utf8', start, end));
  }
}

/** Undefined if there is none that these projections can use. */
export async function readSnapshot(store: StoreContext): Promise<Snapshot | undefined> {
  const stored = await store.files.readFile(pathOf(store)).catch(() => undefined);
  const lines = stored && decrypt(store.keys.data.cache, contextOf(store), stored);
  if (!lines) return undefined;
  const [snapshot, ...rest] = [...parseLines(lines)] as [Snapshot, ...[number, unknown[]][]];
  for (const [index, items] of rest) (snapshot.projections[index] as unknown[]).push(...items);
  return snapshot;
}

export async function removeSnapshot(store: StoreContext): Promise<void> {
  await removeCache(store, pathOf(store));
}

export async function writeCache(store: StoreContext, path: string, data: FileData): Promise<void> {
  await store.files.mkdir(cacheDir(store.home), { recursive: true, mode: 0o700 });
  await replaceFile(store.files, path, data);
}

/** Durable, and takes a half-written successor too. */
export async function removeCache({ files, home }: StoreContext, path: string): Promise<void> {
  await files.mkdir(cacheDir(home), { recursive: true, mode: 0o700 });
  for (const each of [path, `${path}.tmp`]) await files.rm(each, { force: true });
  await syncFolder(files, cacheDir(home));
}

/** All work with sql.js, which a worker thread does. It only reads: the broker's thread writes what it returns. */
import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { Database } from 'sql.js';
import { freeBuffer } from '../../platform/heap';
import { Chain, type SavedChain } from '../../verify/chain';
import { Damage } from '../../verify/damage';
import type { Erasure, StoredRecord } from '../../verify/envelope';
import { journalPath, numbered, segmentPath } from '../../verify/folder';
import { parseLine } from '../../verify/journal';
import { sha256 } from '../../verify/merkle';
import { fileReader, readSegment, selectRecords } from '../../verify/segment';
import type { Sql } from '../../verify/sql';
import { verifyLedger } from '../../verify/verify-ledger';
import { buildSegment } from './build-segment';
import type { DataKeys } from './keys';
import { decodeRecord, stripParts } from './record';
import { buildIndex, searchIndex, searchStoredIndex } from './search-index';
import { cacheDir, ledgerDir, type Segment } from './state';
import { columnsOf, searchableOf, type Columns, type SearchFilter, type Searchable } from './terms';

/** An earlier ledger's indexes begin with its name. */
export const indexPath = (home: string, first: number, ledger?: string) =>
  join(cacheDir(home), `${ledger === undefined ? '' : `${ledger}.`}${numbered(first)}.index`);

export interface BuiltSegment {
  bytes: Uint8Array;
  digest: string;
  index: Uint8Array;
}

/** A job throws `Damage` if a file is not as the ledger left it. */
export class SegmentJobs {
  /** Pages are read in order, so the segment last opened is usually wanted next. */
  private opened: { digest: string; bytes: Buffer; db: Database } | undefined;
  private readFile = fileReader();

  constructor(
    private readonly sql: Sql,
    private readonly home: string,
    private readonly keys: DataKeys,
    private readonly dist: string,
  ) {}

  verify(checkpoint: string | undefined) {
    return verifyLedger(ledgerDir(this.home), { dist: this.dist, checkpoint });
  }

  /** Whatever can be read of a segment, unchecked. */
  readWhole(first: number) {
    const bytes = readFileSync(segmentPath(ledgerDir(this.home), first));
    return { digest: sha256(bytes), records: [...readSegment(this.sql, bytes)] };
  }

  /** Makes a segment of a journal whose lines have these lengths, and lead from `base` to the hash `last`. */
  seal(base: SavedChain, lengths: number[], last: string, columns: Columns): BuiltSegment {
    this.free();
    const lines = readLines(journalPath(ledgerDir(this.home), base.tree.size), lengths);
    const records = checked(lines, new Chain(base), last);
    const length = lengths.reduce((sum, each) => sum + each, 0);
    return this.indexed(buildSegment(this.sql, base.tree.size, records, length), columns);
  }

  /** Builds the segment afresh, so that no free page keeps an erased part. Undefined if it has none to erase. */
  erase(segment: Segment, erasures: Erasure[]): BuiltSegment | undefined {
    // Read the file again: a copy that a search read earlier would hide damage to it.
    this.close();
    const db = this.open(segment);
    const strip = (record: StoredRecord) => stripParts(record, erasures);
    for (const record of selectRecords(this.sql, db)) {
      if (strip(record)) return this.rebuild(segment, tap(selectRecords(this.sql, db), strip));
    }
    return undefined;
  }

  fetch(segment: Segment, seqs: number[]): StoredRecord[] {
    return [...selectRecords(this.sql, this.open(segment), `seq IN (${seqs.join(',')})`)];
  }

  /** Gives `rebuilt` as well if the stored index was missing or stale. */
  search(segment: Segment, filter: SearchFilter): { seqs: number[]; rebuilt?: Uint8Array | undefined } {
    const { sql, keys } = this;
    const { digest, first, count } = segment;
    const seqs = searchStoredIndex(sql, keys, segment, indexPath(this.home, first), filter);
    if (seqs) return { seqs };
    const records = selectRecords(this.sql, this.open(segment), `seq < ${first + count}`);
    const rebuilt = buildIndex(
      sql,
      keys,
      digest,
      columnsOf(Array.from(records, (record) => this.searchable(record))),
    );
    return { seqs: searchIndex(sql, keys, segment, rebuilt, filter) ?? [], rebuilt };
  }

  private open({ first, digest }: Segment): Database {
    if (this.opened?.digest === digest) return this.opened.db;
    const path = segmentPath(ledgerDir(this.home), first);
    // The new segment reuses the open one's buffer.
    this.close();
    const bytes = existsSync(path) ? this.readFile(path) : undefined;
    if (!bytes || sha256(bytes) !== digest) {
      throw new Damage(
        'record_altered',
        `The segment that starts at record ${first} was changed or removed.`,
      );
    }
    this.opened = { digest, bytes, db: new this.sql.Database(bytes) };
    return this.opened.db;
  }

  /** Closes the open segment, and gives its buffer back. */
  private free(): void {
    const bytes = this.opened?.bytes;
    this.close();
    this.readFile = fileReader();
    if (bytes) freeBuffer(bytes);
  }

  private close(): void {
    this.opened?.db.close();
    this.opened = undefined;
  }

  private rebuild({ first }: Segment, records: Iterable<StoredRecord>): BuiltSegment {
    const rows: Searchable[] = [];
    const note = (record: StoredRecord) => rows.push(this.searchable(record));
    const bytes = buildSegment(this.sql, first, tap(records, note), this.opened?.bytes.length ?? 0);
    return this.indexed(bytes, columnsOf(rows));
  }

  private indexed(bytes: Uint8Array, columns: Columns): BuiltSegment {
    const digest = sha256(bytes);
    // Frees the file that was read before the broker's thread needs memory for a snapshot.
    this.free();
    return { bytes, digest, index: buildIndex(this.sql, this.keys, digest, columns) };
  }

  private searchable(record: StoredRecord): Searchable {
    return searchableOf(decodeRecord(this.keys, record));
  }
}

function* tap<T>(items: Iterable<T>, use: (item: T) => unknown): Generator<T> {
  for (const item of items) {
    use(item);
    yield item;
  }
}

/** Checks each record, or sealing would turn a damaged journal into a segment that looks sound. */
function* checked(lines: Iterable<Buffer>, chain: Chain, last: string): Generator<StoredRecord> {
  for (const line of lines) {
    const record = parseLine(line);
    if (!record) throw chain.damage('record_altered', 'was changed');
    chain.add(chain.check(record));
    yield record;
  }
  if (chain.last !== last) throw chain.damage('truncated', 'is missing, or the one before was changed');
}

/** One at a time, so that the journal and its segment are not both in memory. It stops where the file does. */
function* readLines(path: string, lengths: number[]): Generator<Buffer> {
  const file = openSync(path, 'r');
  try {
    let line = Buffer.alloc(0);
    for (const length of lengths) {
      if (line.length < length) line = Buffer.alloc(length);
      const read = readSync(file, line, 0, length, null);
      if (read === 0) return;
      yield line.subarray(0, read);
    }
  } finally {
    closeSync(file);
  }
}

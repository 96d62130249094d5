import { Damage } from '../../verify/damage';
import type { StoredRecord } from '../../verify/envelope';
import {
  journalPath,
  checkpointsName,
  journalName,
  listTornTails,
  segmentName,
  tornName,
} from '../../verify/folder';
import { parseLine } from '../../verify/journal';
import type { FileRewriter } from './file-rewriter';
import type { Entry, Query, CopiedFile } from '../ledger';
import { decodeRecord } from './record';
import type { SegmentWorker } from './segment-worker';
import {
  endOf,
  ledgerDir,
  type Journal,
  type Segment,
  type RecordSpan,
  type LedgerState,
  type StoreContext,
  lengthOf,
} from './state';
import { filterOf, matcher, type SearchFilter } from './terms';
import { faulted, unavailable } from '../unavailable';
import { join } from 'node:path';

/** Few enough to decrypt without holding up the event loop. */
const pageLength = 200;
const countsKept = 16;
/** Reading over a gap of this size costs less than another read. */
const gapBytes = 8192;

/** Finds and reads records, in journals and segments alike. */
export class Reader {
  /** Matches in each whole segment, by terms, so that paging passes over it at no cost. */
  private readonly counts = new WeakMap<RecordSpan, Map<string, number>>();

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    private readonly rewriter: FileRewriter,
    private readonly worker: SegmentWorker,
  ) {}

  async *read(query: Query): AsyncGenerator<Entry> {
    for await (const seqs of this.pages(query)) {
      const records = await this.fetch(query.newestFirst ? seqs.toReversed() : seqs);
      if (query.newestFirst) records.reverse();
      for (const record of records) yield decodeRecord(this.store.keys.data, record);
    }
  }

  async *readEach(seqs: readonly number[]): AsyncGenerator<Entry> {
    const wanted = [...new Set(seqs)].filter((seq) => seq < this.state.chain.size).sort((a, b) => a - b);
    for (let at = 0; at < wanted.length;) {
      const end = endOf(this.state.spanOf(wanted[at] as number));
      const page = wanted.slice(at, at + pageLength).filter((seq) => seq < end);
      for (const record of await this.fetch(page)) yield decodeRecord(this.store.keys.data, record);
      at += page.length;
    }
  }

  /** Counts every match, whatever the query's `offset` and `limit`. */
  async count(query: Query): Promise<number> {
    const filter = filterOf(query, this.state.chain.size);
    let count = 0;
    for (const first of this.candidates(filter)) {
      count += this.knownCount(first, filter) ?? (await this.search(first, filter)).length;
    }
    return count;
  }

  /** The sequence numbers of the matches, in pages that each lie within one span. */
  async *pages(query: Query): AsyncGenerator<number[]> {
    const filter = filterOf(query, this.state.chain.size);
    const candidates = this.candidates(filter);
    let { offset = 0, limit = Infinity } = query;
    for (const first of query.newestFirst ? candidates.reverse() : candidates) {
      if (limit <= 0) return;
      const known = this.knownCount(first, filter) ?? Infinity;
      if (known <= offset) {
        offset -= known;
        continue;
      }
      const found = await this.search(first, filter);
      const wanted = (query.newestFirst ? found.reverse() : found).slice(offset, offset + limit);
      offset = Math.max(0, offset - found.length);
      limit -= wanted.length;
      for (let at = 0; at < wanted.length; at += pageLength) yield wanted.slice(at, at + pageLength);
    }
  }

  /** `seqs` must ascend, and lie within one span. */
  fetch(seqs: number[]): Promise<StoredRecord[]> {
    return this.withSpan(seqs[0] ?? 0, (span) =>
      span.sealed ? this.worker.run('fetch', span, seqs) : this.fetchLines(span, seqs),
    );
  }

  /** The first record of each span that could hold a match. */
  private candidates({ from, to, since, until }: SearchFilter): number[] {
    return this.state.spans
      .filter(
        (span) => span.first < to && endOf(span) > from && span.earliest < until && span.latest >= since,
      )
      .map(({ first }) => first);
  }

  private knownCount(first: number, filter: SearchFilter): number | undefined {
    const span = this.state.spanOf(first);
    if (!liesWithin(span, filter)) return undefined;
    return filter.groups.length === 0
      ? span.count
      : this.counts.get(span)?.get(JSON.stringify(filter.groups));
  }

  private search(first: number, filter: SearchFilter): Promise<number[]> {
    return this.withSpan(first, async (span) => {
      if (span.sealed) return this.searchSegment(span, filter);
      const matches = matcher(filter);
      return seqsOf(span, filter).filter((seq) => matches(span.rows[seq - first] as Journal['rows'][number]));
    });
  }

  private async searchSegment(segment: Segment, filter: SearchFilter): Promise<number[]> {
    if (filter.groups.length === 0 && liesInTime(segment, filter)) return seqsOf(segment, filter);
    const { seqs, rebuilt } = await this.worker.run('search', segment, filter);
    if (rebuilt && !this.state.fault) {
      this.rewriter.inTurn(() => this.rewriter.keepIndex(segment, rebuilt)).catch(this.store.report);
    }
    if (liesWithin(segment, filter)) {
      const counts = [...(this.counts.get(segment) ?? [])].slice(-countsKept);
      this.counts.set(segment, new Map([...counts, [JSON.stringify(filter.groups), seqs.length]]));
    }
    return seqs;
  }

  private async fetchLines(journal: Journal, seqs: number[]): Promise<StoredRecord[]> {
    const rows = seqs.flatMap((seq) => journal.rows[seq - journal.first] ?? []);
    const records: StoredRecord[] = [];
    const file = await this.store.files.open(journalPath(ledgerDir(this.store.home), journal.first), 'r');
    try {
      for (const { from, to, lines } of stretchesOf(rows)) {
        const bytes = Buffer.alloc(to - from);
        await file.read(bytes, 0, bytes.length, from);
        for (const { start, end } of lines) {
          const record = parseLine(bytes.subarray(start - from, end - from));
          if (!record)
            throw new Damage('record_altered', `Record ${String(seqs[records.length])} was changed.`);
          records.push(record);
        }
      }
    } finally {
      await file.close();
    }
    return records;
  }

  /** Sealing or erasure may replace the span's file under `use`, which then runs again. */
  private async withSpan<T>(seq: number, use: (span: RecordSpan) => Promise<T>): Promise<T> {
    const span = this.state.spanOf(seq);
    try {
      return await use(span);
    } catch (error) {
      if (this.state.spanOf(seq) === span) await this.rewriter.settled();
      if (this.state.spanOf(seq) !== span) return this.withSpan(seq, use);
      if (!(error instanceof Damage)) throw unavailable(error);
      this.rewriter.markDamaged(error.message);
      throw faulted({ fault: error.message });
    }
  }
}

/** Groups lines that lie close together, so that one read serves each group and the rest of the file is left. */
function stretchesOf(rows: Journal['rows']) {
  const stretches: { from: number; to: number; lines: Journal['rows'] }[] = [];
  for (const row of rows) {
    const last = stretches.at(-1);
    if (last && row.start - last.to <= gapBytes) {
      last.to = row.end;
      last.lines.push(row);
    } else stretches.push({ from: row.start, to: row.end, lines: [row] });
  }
  return stretches;
}

function liesInTime(span: RecordSpan, { since, until }: SearchFilter): boolean {
  return span.earliest >= since && span.latest < until;
}

function liesWithin(span: RecordSpan, filter: SearchFilter): boolean {
  return span.first >= filter.from && endOf(span) <= filter.to && liesInTime(span, filter);
}

export function seqsOf(span: RecordSpan, { from, to }: { from: number; to: number }): number[] {
  const start = Math.max(span.first, from);
  return Array.from({ length: Math.min(endOf(span), to) - start }, (_, index) => start + index);
}

/** The files of the first `size` records, and `notes`. None may be rewritten meanwhile. */
export async function* copyLedger(
  { files, home }: StoreContext,
  state: LedgerState,
  size: number,
  notes: string[],
): AsyncGenerator<CopiedFile> {
  const dir = ledgerDir(home);
  const copied = async (name: string, length?: number) => ({
    name,
    bytes: (await files.readFile(join(dir, name))).subarray(0, length),
  });
  for (const span of state.spans.filter(({ first }) => first < size)) {
    yield span.sealed
      ? await copied(segmentName(span.first))
      : await copied(journalName(span.first), span.rows[size - span.first]?.start ?? lengthOf(span));
  }
  for (const { name } of await listTornTails(files, dir)) yield await copied(`${tornName}/${name}`);
  yield { name: checkpointsName, bytes: Buffer.from(notes.join('')) };
}

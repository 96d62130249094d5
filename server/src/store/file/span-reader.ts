import type { StoredRecord } from '../../verify/envelope';
import { type Entry, pageLength, type Query } from '../ledger';
import type { DataKeys } from './keys';
import { decodeRecord } from './record';
import { endOf, type SpanBounds } from './state';
import { filterOf, type SearchFilter } from './terms';

const countsKept = 16;

/** Answers queries over spans of records. A subclass says how one span is searched and read. */
export abstract class SpanReader<Span extends SpanBounds> {
  /** Matches in each whole span, by terms, so that paging passes over it at no cost. */
  private readonly counts = new WeakMap<Span, Map<string, number>>();

  constructor(private readonly keys: DataKeys) {}

  /** Ascending. There may be gaps between them. */
  protected abstract get spans(): readonly Span[];
  /** No record from this number on is read. */
  abstract get size(): number;
  /** The matches in the span that starts at `first`, ascending. */
  protected abstract search(first: number, filter: SearchFilter): Promise<number[]>;
  /** `seqs` must ascend, and lie within one span. */
  abstract fetch(seqs: number[]): Promise<StoredRecord[]>;

  async *read(query: Query): AsyncGenerator<Entry> {
    for await (const seqs of this.pages(query)) {
      const records = await this.fetch(query.newestFirst ? seqs.toReversed() : seqs);
      if (query.newestFirst) records.reverse();
      for (const record of records) yield decodeRecord(this.keys, record);
    }
  }

  async *readEach(seqs: readonly number[]): AsyncGenerator<Entry> {
    const wanted = [...new Set(seqs)].filter((seq) => seq < this.size).sort((a, b) => a - b);
    for (let at = 0; at < wanted.length;) {
      const span = this.spanOf(wanted[at] as number);
      const page = wanted.slice(at, at + pageLength).filter((seq) => span && seq < endOf(span));
      if (page.length > 0) for (const record of await this.fetch(page)) yield decodeRecord(this.keys, record);
      at += page.length || 1;
    }
  }

  /** Counts every match, whatever the query's `offset` and `limit`. */
  async count(query: Query): Promise<number> {
    const filter = filterOf(query, this.size);
    let count = 0;
    for (const first of this.candidates(filter)) {
      count += this.knownCount(first, filter) ?? (await this.search(first, filter)).length;
    }
    return count;
  }

  async *scan(query: Query): AsyncGenerator<number> {
    for await (const seqs of this.pages(query)) yield* seqs;
  }

  /** The last span that starts at or before `seq`. */
  spanOf(seq: number): Span | undefined {
    return this.spans.findLast((span) => span.first <= seq);
  }

  /** Searches a span that is never changed in place. `find` is called only if its bounds cannot give the answer. */
  protected async searchFixed(span: Span, filter: SearchFilter, find: () => Promise<number[]>) {
    if (filter.groups.length === 0 && liesInTime(span, filter)) return seqsOf(span, filter);
    const seqs = await find();
    if (liesWithin(span, filter)) {
      const counts = [...(this.counts.get(span) ?? [])].slice(-countsKept);
      this.counts.set(span, new Map([...counts, [JSON.stringify(filter.groups), seqs.length]]));
    }
    return seqs;
  }

  /** The sequence numbers of the matches, in pages that each lie within one span. */
  private async *pages(query: Query): AsyncGenerator<number[]> {
    const filter = filterOf(query, this.size);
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

  /** The first record of each span that could hold a match. */
  private candidates({ from, to, since, until }: SearchFilter): number[] {
    return this.spans
      .filter(
        (span) => span.first < to && endOf(span) > from && span.earliest < until && span.latest >= since,
      )
      .map(({ first }) => first);
  }

  private knownCount(first: number, filter: SearchFilter): number | undefined {
    const span = this.spanOf(first);
    if (!span || !liesWithin(span, filter)) return undefined;
    return filter.groups.length === 0
      ? span.count
      : this.counts.get(span)?.get(JSON.stringify(filter.groups));
  }
}

function liesInTime(span: SpanBounds, { since, until }: SearchFilter): boolean {
  return span.earliest >= since && span.latest < until;
}

function liesWithin(span: SpanBounds, filter: SearchFilter): boolean {
  return span.first >= filter.from && endOf(span) <= filter.to && liesInTime(span, filter);
}

export function seqsOf(span: SpanBounds, { from, to }: { from: number; to: number }): number[] {
  const start = Math.max(span.first, from);
  return Array.from({ length: Math.min(endOf(span), to) - start }, (_, index) => start + index);
}

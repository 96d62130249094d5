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
import type { CopiedFile } from '../ledger';
import type { SegmentWorker } from './segment-worker';
import { seqsOf, SpanReader } from './span-reader';
import {
  ledgerDir,
  type Journal,
  type Segment,
  type RecordSpan,
  type LedgerState,
  type StoreContext,
  lengthOf,
} from './state';
import { matcher, type SearchFilter } from './terms';
import { faulted, unavailable } from '../unavailable';
import { join } from 'node:path';

/** Reading over a gap of this size costs less than another read. */
const gapBytes = 8192;

/** Finds and reads records, in journals and segments alike. */
export class Reader extends SpanReader<RecordSpan> {
  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    private readonly rewriter: FileRewriter,
    private readonly worker: SegmentWorker,
  ) {
    super(store.keys.data);
  }

  protected get spans() {
    return this.state.spans;
  }

  get size() {
    return this.state.chain.size;
  }

  fetch(seqs: number[]): Promise<StoredRecord[]> {
    return this.withSpan(seqs[0] ?? 0, (span) =>
      span.sealed ? this.worker.run('fetch', span, seqs) : this.fetchLines(span, seqs),
    );
  }

  protected search(first: number, filter: SearchFilter): Promise<number[]> {
    return this.withSpan(first, async (span) => {
      if (span.sealed) return this.searchFixed(span, filter, () => this.searchSegment(span, filter));
      const matches = matcher(filter);
      return seqsOf(span, filter).filter((seq) => matches(span.rows[seq - first] as Journal['rows'][number]));
    });
  }

  private async searchSegment(segment: Segment, filter: SearchFilter): Promise<number[]> {
    const { seqs, rebuilt } = await this.worker.run('search', segment, filter);
    if (rebuilt && !this.state.fault) {
      this.rewriter.inTurn(() => this.rewriter.keepIndex(segment, rebuilt)).catch(this.store.report);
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

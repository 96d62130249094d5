/** Long reads that leave the broker's thread free for calls. */
import { setImmediate as yieldThread } from 'node:timers/promises';
import type { Entry, FullLedger, Ledger, Query } from '../../store/ledger';
import { faulted } from '../../store/unavailable';
import type { LogRecord } from '../../protocol/methods/log';
import type { Context } from './context';

const recordsPerTurn = 2;
const numbersPerTurn = 2000;
/** Records this close together are cheaper to read as one range. */
const widestGap = 8;

export type Shown = LogRecord & Pick<Entry, 'protected' | 'diagnostic'>;

/** A ledger with a fault may be a restored one, which holds records past their period. */
export async function* entries(ledger: Ledger, query: Query): AsyncGenerator<Entry> {
  let count = 0;
  for await (const entry of ledger.read(query)) {
    if (count++ % recordsPerTurn === 0) await yieldThread();
    if (ledger.fault) throw faulted(ledger);
    yield entry;
  }
}

/** The records below `before` that match any of the queries, ascending, from the indexes alone. */
export async function seqsMatching(ledger: FullLedger, queries: Query[], before: number): Promise<number[]> {
  const marks = new Uint8Array(before);
  let count = 0;
  for (const query of queries) {
    for await (const seq of ledger.scan(query)) {
      if (count++ % numbersPerTurn === 0) await yieldThread();
      marks[seq] = 1;
    }
  }
  const seqs = [];
  for (let seq = marks.indexOf(1); seq >= 0; seq = marks.indexOf(1, seq + 1)) {
    if (seqs.push(seq) % numbersPerTurn === 0) await yieldThread();
  }
  return seqs;
}

/** The caller owes ascending numbers. */
export async function* entriesAt(ledger: Ledger, seqs: ArrayLike<number>): AsyncGenerator<Entry> {
  const at = (index: number) => seqs[index] ?? Infinity;
  for (let next = 0; next < seqs.length;) {
    let last = next;
    while (at(last + 1) - at(last) <= widestGap) last++;
    for await (const entry of entries(ledger, { after: at(next) - 1, before: at(last) + 1 })) {
      if (entry.seq === at(next)) {
        next++;
        yield entry;
      }
    }
    next = last + 1;
  }
}

/** With `reveal`, also the protected and diagnostic parts, and the protected readings of its corrections. */
export async function show({ ledger, view }: Context, entry: Entry, reveal: boolean): Promise<Shown> {
  const record = view(entry);
  if (!reveal) return record;
  const corrections = [];
  for (const correction of record.corrections ?? []) {
    for await (const { protected: concealed } of entriesAt(ledger, [correction.seq])) {
      corrections.push({ ...correction, ...(concealed && { reading: String(concealed.reading) }) });
    }
  }
  const { protected: concealed, diagnostic } = entry;
  return {
    ...record,
    concealed: [],
    protected: concealed,
    diagnostic,
    ...(record.corrections && { corrections }),
  };
}

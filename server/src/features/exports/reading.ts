/** Long reads that leave the broker's thread free for calls. */
import { recordView } from '../../fronts/rpc/handlers/log';
import { paced } from '../../platform/wait';
import type { LogRecord } from '../../protocol/methods/log';
import type { Entry, FullLedger, Query } from '../../store/ledger';
import { faulted } from '../../store/unavailable';
import { readCheckpoint } from '../../verify/bundle/checkpoints';
import type { Checkpoint } from '../../verify/checkpoint';
import { verifyConsistency } from '../../verify/proofs';
import { annotations } from '../retention/feature';
import type { ExportSource } from './sources';

/** Records this close together are cheaper to read as one range. */
const widestGap = 8;
const largestGroup = 2000;

/** `in_ledger` is set on a record of an earlier ledger, whose numbers are its own. */
export type ExportedRecord = LogRecord & Pick<Entry, 'protected' | 'diagnostic'> & { in_ledger?: string };

/** Throws if the ledger has a fault: it may be a restored one, which holds records past their period. */
export async function* entries(ledger: ExportSource['ledger'], query: Query): AsyncGenerator<Entry> {
  for await (const entry of paced(ledger.read(query))) {
    if (ledger.fault) throw faulted(ledger);
    yield entry;
  }
}

/** The records with these numbers, which must ascend. */
export async function* entriesAt(
  ledger: ExportSource['ledger'],
  seqs: Iterable<number>,
): AsyncGenerator<Entry> {
  for (const group of groupsOf(seqs)) {
    const wanted = new Set(group);
    const range = { after: Math.min(...group) - 1, before: Math.max(...group) + 1 };
    for await (const entry of entries(ledger, range)) if (wanted.has(entry.seq)) yield entry;
  }
}

function* groupsOf(seqs: Iterable<number>): Generator<number[]> {
  let group: number[] = [];
  for (const seq of seqs) {
    if (group.length === largestGroup || seq - (group.at(-1) ?? seq) > widestGap) {
      yield group;
      group = [];
    }
    group.push(seq);
  }
  if (group.length > 0) yield group;
}

/** A record as the log shows it, with its corrections and holds. */
export function logView({ retention }: Pick<ExportSource, 'retention'>, entry: Entry): LogRecord {
  return Object.assign(recordView(entry), annotations(retention, entry));
}

/** With `reveal`, also the protected and diagnostic parts, and the protected readings of its corrections. */
export async function show(source: ExportSource, entry: Entry, reveal: boolean): Promise<ExportedRecord> {
  const record: ExportedRecord = logView(source, entry);
  if (source.earlier) record.in_ledger = source.earlier.name;
  if (!reveal) return record;
  const corrections = [];
  for (const correction of record.corrections ?? []) {
    for await (const { protected: concealed } of entriesAt(source.ledger, [correction.seq])) {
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

/** Whether the ledger, as it is now, holds the very records that `checkpoint` covers. */
export async function ledgerExtends(ledger: FullLedger, checkpoint: Checkpoint): Promise<boolean> {
  const head = readCheckpoint(await ledger.checkpoint());
  if (head.origin !== checkpoint.origin || checkpoint.size === 0 || checkpoint.size > head.size) return false;
  return verifyConsistency(checkpoint, head, await ledger.consistencyProof(checkpoint.size, head.size));
}

/** One pass over a ledger's records. The verifier and the broker's recovery both make it. */
import type { Chain, HashedEnvelope } from './chain';
import type { CheckpointCheck } from './checkpoint-check';
import { Damage } from './damage';
import {
  parseEnvelope,
  type StoredRecord,
  partClasses,
  slotOf,
  type Erasure,
  type PartClass,
} from './envelope';
import { ifPresent, type RecordFile } from './folder';
import { hasLaterBatch, isCommitted, journalLines, withoutPadding, type JournalLine } from './journal';
import type { SegmentContent } from './segment';

export interface Walk {
  chain: Chain;
  checkpoints: CheckpointCheck;
  /** Rejects if the file is not there. Its bytes need last only until the next file is read. */
  readJournal(first: number): Promise<Buffer>;
  readSegment(first: number): Promise<SegmentContent>;
  /** Called before a journal's first record. */
  onJournal?(first: number): void;
  /** Called before a good record joins the chain. May throw `Damage`. */
  onRecord?(hashed: HashedEnvelope, record: StoredRecord, line?: JournalLine): void;
  onFileDone?(file: RecordFile): void;
  /** Called at the end, for the erasures that a successor announced. */
  laterErasures?(): Erasure[];
}

export interface TornTail {
  seq: number;
  bytes: Buffer;
}

interface WalkResult {
  damage?: Damage | undefined;
  torn?: TornTail | undefined;
}

/** Leaves `chain` at the last good record. Faults in checkpoints are left in `checkpoints`. */
export async function walkRecords(walk: Walk, recordFiles: RecordFile[]): Promise<WalkResult> {
  const { chain, checkpoints } = walk;
  const erasures = new ErasureCheck();
  const take: Take = (record, line) => {
    const hashed = chain.check(record);
    walk.onRecord?.(hashed, record, line);
    erasures.add(hashed, record);
    chain.add(hashed);
    checkpoints.reached(chain);
  };
  let torn: TornTail | undefined;
  checkpoints.reached(chain);
  try {
    for (const file of recordFiles) {
      if (file.first !== chain.size) throw chain.misplaced(file.first);
      // A journal that has gone since the listing was sealed meanwhile.
      const journal = file.sealed ? undefined : await ifPresent(walk.readJournal(file.first));
      if (journal) torn = takeJournal(walk, withoutPadding(journal), file === recordFiles.at(-1), take);
      else takeSegment(chain, await walk.readSegment(file.first), take);
      walk.onFileDone?.(file);
    }
  } catch (error) {
    if (error instanceof Damage) return { damage: error };
    throw error;
  }
  checkpoints.ended(chain);
  // With a checkpoint at fault, there is no telling which announcements were under one.
  const covered = checkpoints.damage ? chain.size : (checkpoints.lastGood?.size ?? 0);
  return { torn, damage: erasures.unannounced(covered, walk.laterErasures?.() ?? []) };
}

type Take = (record: StoredRecord, line?: JournalLine) => void;

function takeSegment(chain: Chain, records: SegmentContent, take: Take): void {
  try {
    for (const record of records) {
      if (!record) throw chain.damage('segment_unreadable', 'is in a segment that SQLite cannot read');
      take(record);
    }
  } catch (error) {
    throw orReordered(error, chain, records);
  }
}

function takeJournal(walk: Walk, journal: Buffer, isLast: boolean, take: Take): TornTail | undefined {
  const { chain, checkpoints } = walk;
  walk.onJournal?.(chain.size);
  for (const line of journalLines(journal)) {
    const isUncovered = isLast && chain.size >= checkpoints.claimed;
    if (isUncovered && !isCommitted(journal, line)) {
      const tail = journal.subarray(line.start);
      if (!hasLaterBatch(tail, chain.size)) return { seq: chain.size, bytes: tail };
    }
    if (!line.record) throw damagedLine(chain, journal.toString('utf8', line.start, line.end));
    try {
      take(line.record, line);
    } catch (error) {
      const records = [...journalLines(journal)].map(({ record }) => record);
      throw orReordered(error, chain, records);
    }
  }
  return undefined;
}

function damagedLine(chain: Chain, line: string): Damage {
  const envelope = /\{[^\t]*\}/.exec(line)?.[0];
  return chain.damage('record_altered', 'was changed or cut short', envelope ? { envelope } : undefined);
}

/** A record that seems to be missing, but is elsewhere in its file, was moved. */
function orReordered(error: unknown, chain: Chain, records: SegmentContent): unknown {
  if (!(error instanceof Damage) || error.code !== 'record_missing') return error;
  if (![...records].some((record) => parseEnvelope(record?.envelope ?? '')?.seq === chain.size)) return error;
  return new Damage('records_reordered', `Record ${chain.size} is out of order.`, error.place);
}

const bit = (partClass: PartClass) => 1 << partClasses.indexOf(partClass);

/** Matches missing parts with the announcements that come later in the chain. */
class ErasureCheck {
  /** For each record, a bit for each class that is missing. */
  private missing = new Uint8Array(0);
  private readonly announced: (Erasure & { seq: number })[] = [];

  add({ envelope }: HashedEnvelope, record: StoredRecord): void {
    for (const part of envelope.parts) {
      if (!record.parts[slotOf(part.class)]) this.mark(envelope.seq, part.class);
    }
    if (envelope.public?.type === 'erasure') this.announced.push({ ...envelope.public, seq: envelope.seq });
  }

  /** Anyone can add to the chain, so only announcements among the first `covered` records count. */
  unannounced(covered: number, later: Erasure[]): Damage | undefined {
    for (const erasure of [...this.announced.filter(({ seq }) => seq < covered), ...later]) {
      const others = ~bit(erasure.class);
      for (const [first, last] of erasure.ranges) {
        const range = this.missing.subarray(first, last + 1);
        range.set(range.map((bits) => bits & others));
      }
    }
    const seq = this.missing.findIndex((bits) => bits !== 0);
    const lost = partClasses.find((name) => (this.missing[seq] ?? 0) & bit(name));
    if (!lost) return undefined;
    return new Damage('unannounced_erasure', `Record ${seq} lost its ${lost} part with no announcement.`, {
      seq,
    });
  }

  private mark(seq: number, partClass: PartClass): void {
    if (seq >= this.missing.length) {
      const grown = new Uint8Array(2 * (seq + 1));
      grown.set(this.missing);
      this.missing = grown;
    }
    this.missing[seq] = (this.missing[seq] ?? 0) | bit(partClass);
  }
}

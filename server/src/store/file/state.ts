import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Clock } from '../../platform/clock';
import type { Files } from '../../platform/files';
import { messageOf } from '../../protocol/errors';
import { Chain, type HashedEnvelope, type SavedChain } from '../../verify/chain';
import type { Erasure } from '../../verify/envelope';
import { isMissing } from '../../verify/folder';
import type { TornTail } from '../../verify/walk';
import type { LedgerKeys } from './keys';
import { type Entry, type Projection, takesEntry } from '../ledger';
import type { Searchable } from './terms';

/** What every part of an open ledger is given. */
export interface StoreContext {
  /** The store's folder. */
  home: string;
  /** The folder that holds ledger-worker.js and sql-wasm.wasm. */
  dist: string;
  files: Files;
  clock: Clock;
  keys: LedgerKeys;
  projections: readonly Projection[];
  /** Takes failures that no caller is waiting for. */
  report: (error: unknown) => void;
  /** False once the store's lock keeps no other broker out. The ledger then stops writing. */
  holdsLock?: () => boolean;
  /** Called as the start reads each segment. Without a snapshot it reads them all, which can take minutes. */
  noteProgress?: () => void;
  /** True while the projections hold a change that has no record yet. No snapshot is saved then. */
  hasUnrecordedState?: () => boolean;
}

export const ledgerDir = (home: string) => join(home, 'ledger');
export const reservePath = (home: string) => join(home, 'ledger.reserve');
export const cacheDir = (home: string) => join(home, 'cache');

/** Consecutive records in one file. */
export interface SpanBounds {
  first: number;
  count: number;
  /** Record times, in milliseconds. The clock may have gone back in between. */
  earliest: number;
  latest: number;
}

/** Immutable: a file that is written again gets a new one. */
export interface Segment extends SpanBounds {
  sealed: true;
  /** The SHA-256 of the file. */
  digest: string;
  /** Changes when the file is touched. */
  stamp: string;
}

export interface Journal extends SpanBounds {
  sealed: false;
  /** The chain before its first record. */
  base: SavedChain;
  /** Each record, with the byte offsets of its line. */
  rows: (Searchable & { start: number; end: number })[];
}

/** The records of one file. */
export type RecordSpan = Segment | Journal;

export const endOf = (span: SpanBounds) => span.first + span.count;
export const lengthOf = (journal: Journal) => journal.rows.at(-1)?.end ?? 0;

/**
 * Undefined if there is no such file. Every checkpoint and every revoke asks for each segment's, and through
 * the thread pool that would hold up the event loop several times as long.
 */
export function stampOf(path: string): string | undefined {
  try {
    const { size, mtimeMs, ctimeMs } = statSync(path);
    return `${size} ${mtimeMs} ${ctimeMs}`;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** What is known of the durable records. */
export class LedgerState {
  /** Segments, then journals. */
  readonly spans: RecordSpan[];
  readonly chain: Chain;
  /** Announced, and not known to be finished. */
  erasures: Erasure[] = [];
  /** The files of the torn tails that have been recorded. */
  readonly tornTails: Set<string>;
  /** The half-written end of the last journal, until it is set aside. No record can be written before that. */
  torn: TornTail | undefined;
  /** The span whose file is being written again. */
  rewriting: RecordSpan | undefined;
  /** The most records that any checkpoint claimed at the start, the anchor included. */
  claimedSize = 0;
  fault: string | undefined;
  /** The original's folder, if the fault is that this store is a copy. */
  copyOf: string | undefined;

  constructor(saved?: { segments: Segment[]; base: SavedChain; tornTails: string[] }) {
    this.spans = [...(saved?.segments ?? [])];
    this.chain = new Chain(saved?.base);
    this.tornTails = new Set(saved?.tornTails);
  }

  get journals(): Journal[] {
    return this.spans.filter((span) => !span.sealed);
  }

  get segments(): Segment[] {
    return this.spans.filter((span) => span.sealed);
  }

  get verifierKey(): string {
    return this.chain.keys.at(-1) ?? '';
  }

  spanOf(seq: number): RecordSpan {
    return this.spans.findLast((span) => span.first <= seq) as RecordSpan;
  }

  startJournal(): Journal {
    const last = this.spans.at(-1);
    if (last && !last.sealed && last.count === 0) return last;
    const extent = { first: this.chain.size, count: 0, earliest: Infinity, latest: -Infinity };
    const journal: Journal = { ...extent, sealed: false, base: this.chain.save(), rows: [] };
    this.spans.push(journal);
    return journal;
  }

  /** Notes the next line of the last journal. */
  addRow({ time, terms }: Searchable, length: number): void {
    const journal = this.spans.at(-1) as Journal;
    const start = lengthOf(journal);
    journal.count = journal.rows.push({ time, terms, start, end: start + length });
    journal.earliest = Math.min(journal.earliest, time);
    journal.latest = Math.max(journal.latest, time);
  }

  /** Follows the ledger's own events. */
  note({ envelope }: HashedEnvelope, { event }: Entry): void {
    if (event?.kind === 'torn_tail') this.tornTails.add(String(event.file));
    if (envelope.public?.type === 'erasure') this.erasures.push(envelope.public);
  }

  replace(span: RecordSpan, segment: Segment): void {
    this.spans[this.spans.indexOf(span)] = segment;
  }
}

/**
 * A projection that throws may have missed a record that takes access away, so the ledger gets a fault:
 * no call leaves, and no snapshot is saved. The other projections still get the record.
 */
export function project({ projections, report }: StoreContext, state: LedgerState, entry: Entry): void {
  for (const projection of projections) {
    if (!takesEntry(projection, entry)) continue;
    try {
      projection.apply(entry);
    } catch (error) {
      report(error);
      state.fault ??=
        `The broker could not apply record ${entry.seq} to ${projection.name} (${messageOf(error)}). ` +
        'First restart it (`curfew broker stop`), or update Curfew, to try the record again.';
    }
  }
}

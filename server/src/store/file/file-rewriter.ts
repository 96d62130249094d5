import { join } from 'node:path';
import { type Files, replaceFile, syncFolder } from '../../platform/files';
import { freeBuffer } from '../../platform/heap';
import { SerialQueue } from '../../platform/queues';
import { Damage } from '../../verify/damage';
import { slotOf, type Erasure } from '../../verify/envelope';
import { journalPath, listTornTails, segmentPath, tornName } from '../../verify/folder';
import type { Appender } from './appender';
import type { Checkpointer } from './checkpointer';
import { indexPath, type BuiltSegment } from './segment-jobs';
import type { SegmentWorker } from './segment-worker';
import { removeCache, removeSnapshot, writeCache, writeSnapshot } from './snapshot';
import {
  endOf,
  ledgerDir,
  stampOf,
  type Journal,
  type Segment,
  type RecordSpan,
  type LedgerState,
  type StoreContext,
} from './state';
import { columnsOf } from './terms';
import { faulted, unavailable } from '../unavailable';

/** A snapshot's cost grows with the ledger, so sealing writes one only when the ledger has grown by this share. */
const growthForSnapshot = 1 / 64;

/** Everything that rewrites files: sealing, erasing and caches. Call each inside `inTurn`, so that one runs at a time. */
export class FileRewriter {
  private readonly queue = new SerialQueue();
  private readonly dir: string;
  /** Set once the projections may hold something that was erased. */
  private projectionsStale = false;
  private sizeAtSnapshot = 0;
  /** Journals that have been sealed, and not yet removed. */
  private readonly leftovers = new Set<number>();

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    private readonly appender: Appender,
    private readonly checkpointer: Checkpointer,
    private readonly worker: SegmentWorker,
  ) {
    this.dir = ledgerDir(store.home);
  }

  inTurn<T>(job: () => Promise<T>): Promise<T> {
    return this.queue.take(async () => {
      if (this.state.fault) throw faulted(this.state);
      try {
        return await job();
      } catch (error) {
        if (!(error instanceof Damage)) throw unavailable(error);
        this.markDamaged(error.message);
        throw faulted({ fault: error.message });
      }
    });
  }

  settled(): Promise<void> {
    return this.queue.settled();
  }

  /** Without a snapshot the next start checks every record, and finds the damage for itself. */
  markDamaged(why: string): void {
    this.state.fault ??= why;
    this.queue.take(() => removeSnapshot(this.store)).catch(this.store.report);
  }

  /** Seals each journal that has ended. */
  async seal(): Promise<void> {
    const ended = this.state.journals.filter(
      (journal) => journal.count > 0 && journal !== this.appender.current,
    );
    if (ended.length > 0) await this.checkpointer.now();
    for (const journal of ended) await this.sealJournal(journal);
    for (const first of this.leftovers) {
      await this.store.files.rm(journalPath(this.dir, first), { force: true });
      await syncFolder(this.store.files, this.dir);
      this.leftovers.delete(first);
    }
    const { size } = this.state.chain;
    if (ended.length > 0 && size - this.sizeAtSnapshot >= size * growthForSnapshot) await this.snapshot();
  }

  /** Carries out the erasures that have been announced. It is safe to do again. */
  async finishErasures(): Promise<void> {
    const erasures = [...this.state.erasures];
    if (erasures.length === 0) return;
    await this.checkpointer.now();
    await this.seal();
    await removeSnapshot(this.store);
    for (const segment of this.state.segments) {
      const within = erasures
        .map((erasure) => clip(erasure, segment))
        .filter(({ ranges }) => ranges.length > 0);
      const built = within.length > 0 && (await this.worker.run('erase', segment, within));
      if (!built) continue;
      this.projectionsStale ||= within.some((erasure) => this.staysInProjections(erasure));
      await this.install(segment, built);
    }
    // The worker's memory still holds what was erased.
    await this.worker.release();
    await emptyTornTails(this.store.files, this.dir, erasures);
    this.state.erasures = [];
    await this.snapshot();
  }

  async snapshot(): Promise<void> {
    const { fault, erasures } = this.state;
    if (fault || erasures.length > 0 || this.projectionsStale || this.store.hasUnrecordedState?.()) return;
    this.sizeAtSnapshot = this.state.chain.size;
    await writeSnapshot(this.store, this.state);
  }

  /** Stores an index that a search had to rebuild, unless its segment has been replaced since. */
  async keepIndex(segment: Segment, index: Uint8Array): Promise<void> {
    if (!this.state.spans.includes(segment)) return;
    await writeCache(this.store, indexPath(this.store.home, segment.first), index);
  }

  /** Whether a projection may still hold something that this erasure removes. */
  private staysInProjections(erasure: Erasure): boolean {
    return slotOf(erasure.class) === 0 && !this.store.projections.every(({ forgetsErased }) => forgetsErased);
  }

  private async sealJournal(journal: Journal): Promise<void> {
    const next = this.state.journals.find(({ first }) => first === endOf(journal));
    const last = next?.base.last ?? this.state.chain.last;
    const built = await this.worker.run(
      'seal',
      journal.base,
      journal.rows.map(({ start, end }) => end - start),
      last,
      columnsOf(journal.rows),
    );
    await this.install(journal, built);
    this.leftovers.add(journal.first);
  }

  private async install(span: RecordSpan, { bytes, digest, index }: BuiltSegment): Promise<void> {
    const { files, home, report } = this.store;
    const { first, count, earliest, latest } = span;
    const path = segmentPath(this.dir, first);
    const installed = (stamp: string) =>
      this.state.replace(span, { sealed: true, first, count, earliest, latest, digest, stamp });
    await removeCache(this.store, indexPath(home, first));
    try {
      this.state.rewriting = span;
      await replaceFile(files, path, bytes);
      installed(stampOf(path) ?? '');
    } catch (error) {
      // The failure may have come after the rename. The old digest would then make the new file look damaged.
      if (span.sealed && (await this.worker.run('readWhole', first)).digest === digest) installed('');
      await files.rm(`${path}.tmp`, { force: true });
      throw error;
    } finally {
      this.state.rewriting = undefined;
      freeBuffer(bytes);
    }
    await writeCache(this.store, indexPath(home, first), index).catch(report);
  }
}

/** A torn tail holds parts of every class, so the first erasure that reaches its position empties it. */
export async function emptyTornTails(files: Files, dir: string, erasures: Erasure[]): Promise<void> {
  const reached = Math.max(...erasures.map(({ ranges }) => ranges.at(-1)?.[1] ?? 0));
  for (const { name, seq } of await listTornTails(files, dir)) {
    if (seq <= reached + 1) await replaceFile(files, join(dir, tornName, name), '');
  }
}

function clip(erasure: Erasure, span: RecordSpan): Erasure {
  const ranges = erasure.ranges.filter(([first, last]) => first < endOf(span) && last >= span.first);
  return { class: erasure.class, ranges };
}

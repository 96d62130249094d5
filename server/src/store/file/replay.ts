/** Reads the ledger at start, as the verifier would, and feeds the projections. It writes nothing. */
import { parseCheckpoint } from '../../verify/checkpoint';
import { CheckpointCheck } from '../../verify/checkpoint-check';
import {
  journalPath,
  listRecordFiles,
  readStoredNotes,
  segmentPath,
  type RecordFile,
} from '../../verify/folder';
import { walkRecords, type Walk } from '../../verify/walk';
import type { Entry } from '../ledger';
import { decodeRecord } from './record';
import { salvageGovernance } from './salvage';
import { SegmentWorker } from './segment-worker';
import { readSnapshot, type Snapshot } from './snapshot';
import { ledgerDir, project, stampOf, LedgerState, type Segment, type StoreContext } from './state';
import { searchableOf } from './terms';

export interface Replayed {
  state: LedgerState;
  notes: string[];
  /** Whether it had to read segments. With a new snapshot, the next start need not. */
  slow: boolean;
}

interface FoundFiles {
  recordFiles: RecordFile[];
  notes: string[];
  anchor: string | undefined;
}

const restored = 'It was restored from a backup, and lacks whatever came after.';

export async function replay(store: StoreContext, anchored: string | undefined): Promise<Replayed> {
  const dir = ledgerDir(store.home);
  const notes = await readStoredNotes(store.files, dir);
  const origin = parseCheckpoint(notes.at(-1) ?? '')?.origin;
  const anchor =
    anchored !== undefined && store.keys.isRetiredAnchor(origin, anchored) ? undefined : anchored;
  const found = { recordFiles: await listRecordFiles(store.files, dir), notes, anchor };
  const worker = new SegmentWorker(store);
  try {
    const snapshot = await readSnapshot(store);
    let pass = new ReplayPass(store, worker, snapshot && fits(store, snapshot, found) ? snapshot : undefined);
    await pass.run(found);
    if (!pass.projecting) {
      pass = new ReplayPass(store, worker);
      await pass.run(found);
    }
    const { state, slow } = pass;
    // Succession needs an approver, whose key may have been enrolled after the damage.
    if (state.fault) {
      for (const entry of await salvageGovernance(store, worker, state.chain.size))
        project(store, state, entry);
    }
    return { state, notes, slow };
  } finally {
    await worker.release();
  }
}

/** Its segments are untouched, and the checkpoints that matter can be checked without them. */
function fits({ home }: StoreContext, snapshot: Snapshot, found: FoundFiles): boolean {
  const latest = [found.notes.at(-1) ?? '', ...(found.anchor === undefined ? [] : [found.anchor])];
  if (latest.some((note) => (parseCheckpoint(note)?.size ?? 0) < snapshot.base.tree.size)) return false;
  return snapshot.segments.every(({ first, stamp }, index) => {
    const file = found.recordFiles[index];
    return file?.sealed && file.first === first && stampOf(segmentPath(ledgerDir(home), first)) === stamp;
  });
}

class ReplayPass {
  readonly state: LedgerState;
  /** False until the records lead to the snapshot's root. Till then the projections are untouched. */
  projecting: boolean;
  slow = false;

  constructor(
    private readonly store: StoreContext,
    private readonly worker: SegmentWorker,
    private readonly snapshot?: Snapshot,
  ) {
    this.state = new LedgerState(snapshot);
    this.projecting = !snapshot;
  }

  async run({ recordFiles, notes, anchor }: FoundFiles): Promise<void> {
    const { state, store } = this;
    const outside =
      anchor === undefined ? undefined : { note: anchor, label: 'The anchor outside the store' };
    const checkpoints = new CheckpointCheck(notes, outside, state.chain.size);
    const { damage, torn } = await walkRecords(this.walk(checkpoints), recordFiles.slice(state.spans.length));
    this.loadIfReached();
    state.torn = torn;
    state.claimedSize = checkpoints.claimed;
    state.fault = (damage ?? checkpoints.damage)?.message ?? state.fault;
    if (store.keys.usable(state.verifierKey) !== state.verifierKey) {
      state.fault ??= 'The vault does not hold its signing key.';
    }
    if (store.keys.isRestored(state.chain.origin)) {
      state.fault = `${restored} ${state.fault ?? ''}`.trim();
    }
  }

  private walk(checkpoints: CheckpointCheck): Walk {
    const { state, store, snapshot } = this;
    return {
      chain: state.chain,
      checkpoints,
      readJournal: (first) => store.files.readFile(journalPath(ledgerDir(store.home), first)),
      readSegment: (first) => this.readSegment(first),
      onJournal: () => state.startJournal(),
      onRecord: (hashed, record, line) => {
        this.loadIfReached();
        // If these records do not lead to the snapshot's root, this pass is thrown away.
        const known = snapshot?.searchable[state.chain.size - snapshot.base.tree.size];
        if (line && known) {
          state.addRow(known, line.end - line.start);
          return;
        }
        const entry = decodeRecord(store.keys.data, record, hashed);
        if (line) state.addRow(searchableOf(entry), line.end - line.start);
        else this.extendSegment(entry);
        if (!this.projecting) return;
        state.note(hashed, entry);
        // A backup's grants and runs are over, and some are past their period.
        if (entry.class === 'governance' || !store.keys.isRestored(state.chain.origin))
          project(store, state, entry);
      },
    };
  }

  private async readSegment(first: number) {
    this.store.noteProgress?.();
    const stamp = stampOf(segmentPath(ledgerDir(this.store.home), first)) ?? '';
    const { digest, records } = await this.worker.run('readWhole', first);
    this.state.spans.push({
      sealed: true,
      first,
      count: 0,
      earliest: Infinity,
      latest: -Infinity,
      digest,
      stamp,
    });
    this.slow = true;
    return records;
  }

  private extendSegment(entry: Entry): void {
    const [segment, time] = [this.state.spans.at(-1) as Segment, Date.parse(entry.time)];
    segment.count++;
    segment.earliest = Math.min(segment.earliest, time);
    segment.latest = Math.max(segment.latest, time);
  }

  private loadIfReached(): void {
    const { snapshot } = this;
    const { tree } = this.state.chain;
    if (this.projecting || snapshot?.head.size !== tree.size || snapshot.head.root !== tree.root()) return;
    const { projections, report } = this.store;
    const load = (saved: unknown[]) => projections.forEach((projection, at) => projection.load(saved[at]));
    const empty = structuredClone(projections.map((projection) => projection.save()));
    try {
      load(snapshot.projections);
      this.projecting = true;
    } catch (error) {
      // The snapshot is only a cache. The next pass builds the projections from the records.
      report(error);
      load(empty);
    }
  }
}

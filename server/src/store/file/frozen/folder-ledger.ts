import { join } from 'node:path';
import { replaceFile } from '../../../platform/files';
import { SerialQueue } from '../../../platform/queues';
import { CurfewError } from '../../../protocol/errors';
import type { LedgerDamage } from '../../../protocol/methods/log';
import { Chain } from '../../../verify/chain';
import { parseCheckpoint } from '../../../verify/checkpoint';
import { Damage } from '../../../verify/damage';
import type { Erasure, Range, StoredRecord } from '../../../verify/envelope';
import { journalPath, recordFilePath } from '../../../verify/folder';
import { overlap } from '../../../verify/bundle/grants';
import type { FrozenLedger, SideClass } from '../../ledger';
import { unavailable } from '../../unavailable';
import { emptyTornTails } from '../file-rewriter';
import { ProofBuilder } from '../proof-builder';
import { discloseRecord } from '../record';
import { indexPath } from '../segment-jobs';
import type { FolderWorker } from '../segment-worker';
import { removeCache, writeCache } from '../snapshot';
import { SpanReader } from '../span-reader';
import { endOf, ledgerDir, type SpanBounds, type StoreContext } from '../state';
import type { SearchFilter } from '../terms';
import type { Survey, SurveyedFile } from './folder-jobs';

interface Run extends SpanBounds {
  file: SurveyedFile;
}

/** What a `FolderLedger` needs of whoever opened it. */
export interface FolderKeeper {
  store: StoreContext;
  worker: FolderWorker;
  /** Adds the erasure to the folder's signed notes. */
  announce(erasure: Erasure): Promise<void>;
  /** Called once the survey has the digests of the files that an erasure replaced. */
  onErased(): Promise<void>;
}

/** A ledger's folder, as one survey found it. `FrozenLedger` has the contracts. */
export class FolderLedger extends SpanReader<Run> implements FrozenLedger {
  /** Set once a file is found to differ from the survey. */
  isStale = false;
  readonly damage: LedgerDamage | undefined;
  /** Erasures and the writing of indexes, one at a time. */
  readonly writes = new SerialQueue();
  protected spans: Run[];
  private readonly proofs: ProofBuilder;
  private readonly dir: string;

  /** Without `name`, it is the current ledger, for which nothing is written. */
  constructor(
    private readonly keeper: FolderKeeper,
    private readonly name: string | undefined,
    private readonly survey: Survey,
  ) {
    super(keeper.store.keys.data);
    this.dir = folderOf(keeper.store, name);
    this.spans = runsOf(survey);
    const proved = parseCheckpoint(survey.notes.at(-1) ?? '')?.size ?? 0;
    this.proofs = new ProofBuilder({ size: proved, tree: new Chain(survey.chain).tree }, this);
    const unreadable = gapsBetween(this.spans, survey.end);
    const message =
      survey.damage ?? (unreadable[0] && `Record ${unreadable[0][0]} is missing, or was changed.`);
    this.damage = message === undefined ? undefined : { message, unreadable, proved };
  }

  get size() {
    const last = this.spans.at(-1);
    return last ? endOf(last) : 0;
  }

  get origin() {
    return this.survey.chain.origin;
  }

  get succession() {
    return this.survey.succession;
  }

  get extent() {
    return {
      count: this.spans.reduce((sum, { count }) => sum + count, 0),
      earliest: Math.min(...this.spans.map(({ earliest }) => earliest)),
      latest: Math.max(...this.spans.map(({ latest }) => latest)),
    };
  }

  get unerasable(): Range[] {
    return this.spans.filter(({ file }) => !file.isRewritable).map((run) => [run.first, endOf(run) - 1]);
  }

  checkpoints() {
    return this.survey.notes;
  }

  inclusionProof(seq: number, size: number) {
    return this.proofs.inclusion(seq, size);
  }

  consistencyProof(from: number, to: number) {
    return this.proofs.consistency(from, to);
  }

  async disclose(seq: number, sides: readonly SideClass[] = []) {
    const [record] = (await this.fetch([seq])) as [StoredRecord];
    return discloseRecord(this.keeper.store.keys.data, record, sides);
  }

  fetch(seqs: number[]): Promise<StoredRecord[]> {
    const { file } = this.spanOf(seqs[0] ?? 0) as Run;
    return this.withFile(file, () => this.keeper.worker.run('fetch', this.dir, file, seqs));
  }

  erase(erasure: Erasure): Promise<void> {
    const { store, worker } = this.keeper;
    return this.writes.take(async () => {
      try {
        await this.keeper.announce(erasure);
        for (const file of this.survey.files) {
          if (!file.runs.some((run) => overlap(erasure.ranges, [run.first, endOf(run) - 1]) > 0)) continue;
          const built = await worker.run('erase', this.dir, file, erasure);
          if (built) await this.replace(file, built);
        }
        await emptyTornTails(store.files, this.dir, [erasure]);
        await this.keeper.onErased();
      } catch (error) {
        throw this.failure(error);
      } finally {
        // The worker's memory still holds what was erased.
        await worker.release();
      }
    });
  }

  protected search(first: number, filter: SearchFilter): Promise<number[]> {
    const { store, worker } = this.keeper;
    const run = this.spanOf(first) as Run;
    const { file } = run;
    const path = indexPath(store.home, file.first, this.name);
    const within = { ...filter, from: Math.max(filter.from, first), to: Math.min(filter.to, endOf(run)) };
    return this.searchFixed(run, filter, () =>
      this.withFile(file, async () => {
        const { digest } = file;
        const { seqs, rebuilt } = await worker.run('search', this.dir, file, path, within);
        if (rebuilt && this.name !== undefined) {
          const keep = async () => file.digest === digest && writeCache(store, path, rebuilt);
          this.writes.take(keep).catch(store.report);
        }
        return seqs;
      }),
    );
  }

  private async replace(file: SurveyedFile, { bytes, digest }: { bytes: Uint8Array; digest: string }) {
    const { store } = this.keeper;
    await removeCache(store, indexPath(store.home, file.first, this.name));
    // A crash may have left the journal that a segment was sealed from.
    if (file.sealed) await store.files.rm(journalPath(this.dir, file.first), { force: true });
    await replaceFile(store.files, recordFilePath(this.dir, file), bytes);
    file.digest = digest;
    // New runs have no remembered counts.
    this.spans = runsOf(this.survey);
  }

  /** An erasure may replace the file under `use`, which then runs again. */
  private async withFile<T>(file: SurveyedFile, use: () => Promise<T>): Promise<T> {
    const { digest } = file;
    try {
      return await use();
    } catch (error) {
      await this.writes.settled();
      if (file.digest !== digest) return this.withFile(file, use);
      throw this.failure(error);
    }
  }

  private failure(error: unknown): CurfewError {
    this.isStale = true;
    if (!(error instanceof Damage)) return unavailable(error);
    return new CurfewError('ledger_unavailable', `${this.dir}: ${error.message}`, 'Try again.');
  }
}

export function folderOf({ home }: StoreContext, name: string | undefined): string {
  return name === undefined ? ledgerDir(home) : join(home, name);
}

function runsOf({ files }: Survey): Run[] {
  return files.flatMap((file) => file.runs.map((run) => ({ ...run, file })));
}

/** The records below `end` that no run has. */
function gapsBetween(runs: SpanBounds[], end: number): [number, number][] {
  const starts = [0, ...runs.map(endOf)];
  return starts
    .map((start, index): [number, number] => [start, (runs[index]?.first ?? end) - 1])
    .filter(([first, last]) => first <= last);
}

/** Works out what a pass would erase. It changes nothing, and reads indexes, not records. */
import type { GrantSummary } from '../../core/grants/grant-index';
import type { State } from '../../core/state';
import type { FullLedger, Query } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import { ErasableClass } from './protocol/schema';
import type { Books } from './books';
import { isActive } from './captures';
import { type Fate, Fates } from './fates';
import { scanHeld } from './holds';
import type { Era } from './leaps';
import { paced } from '../../platform/wait';

export interface Sources {
  ledger: FullLedger;
  state: Pick<State, 'grantIndex' | 'runs' | 'stops' | 'openCalls' | 'registry'>;
  books: Books;
}

export interface Moment {
  now: number;
  /** Empty if the wall clock is taken at its word. */
  eras: Era[];
  /** False for a ledger that takes no more records: nothing in it is live. */
  live: boolean;
  signal?: AbortSignal;
}

const callClasses = ['action', 'denial'] as const;
const mainClasses = [...callClasses, 'grant'] as const;
const sideClasses = ['protected', 'diagnostic', 'capture'] as const;

/** Nothing more will be recorded of its life. */
function isSettled({ deniedBy, end, approvedBy, verified }: GrantSummary): boolean {
  return (approvedBy === undefined ? (end ?? deniedBy) : verified) !== undefined;
}

export class Survey {
  /** Later records are no part of it. */
  readonly size: number;
  readonly fates: Record<ErasableClass, Fates>;
  private readonly leaving: GrantSummary[] = [];

  private constructor(
    private readonly sources: Sources,
    private readonly moment: Moment,
  ) {
    this.size = sources.ledger.size;
    const entries = ErasableClass.options.map((name) => [name, new Fates(this.size)]);
    this.fates = Object.fromEntries(entries) as Survey['fates'];
  }

  static async take(sources: Sources, moment: Moment): Promise<Survey> {
    const survey = new Survey(sources, moment);
    await survey.findAged();
    await survey.findExpiredCaptures();
    if (Object.values(survey.fates).every((fates) => fates.isEmpty)) return survey;
    await survey.spareHeld();
    if (moment.live) await survey.spareLive();
    await survey.spareGrantsAndRuns();
    await survey.takeSidesAlong();
    return survey;
  }

  /** Whether a grant whose records are to go has been named by a record since. */
  get missesACall(): boolean {
    return this.leaving.some(({ lastSeq }) => lastSeq >= this.size);
  }

  async *scan(query: Query): AsyncGenerator<number> {
    const before = Math.min(query.before ?? Infinity, this.size);
    for await (const seq of paced(this.sources.ledger.scan({ ...query, before }))) {
      this.moment.signal?.throwIfAborted();
      yield seq;
    }
  }

  /** The instant at which a period ends counts as past. */
  private async findAged(): Promise<void> {
    for (const name of [...mainClasses, 'protected', 'diagnostic'] as const) {
      const fates = this.fates[name];
      const until = this.moment.now - this.sources.books.policy.periodMs(name) + 1;
      for await (const seq of this.scan({ holding: name, until })) fates.set(seq, 'erased');
      for (const { from, to, doubtMs } of this.moment.eras) {
        if (doubtMs === 0 || from >= fates.bounds.before) continue;
        const doubted = { holding: name, since: until - doubtMs, until, after: from - 1, before: to };
        for await (const seq of this.scan(doubted)) fates.spare(seq, 'deferred');
      }
    }
  }

  /** Content stays while any capture that it was kept under is active. */
  private async findExpiredCaptures(): Promise<void> {
    const { now, eras } = this.moment;
    const { captures } = this.sources.books;
    if (captures.all().length === 0) return;
    const kept = new Map<number, 'active' | 'deferred'>();
    for (const capture of captures.all()) {
      const doubtMs = eras.find(({ to }) => capture.seq < to)?.doubtMs ?? 0;
      if (!isActive(capture, now - doubtMs)) continue;
      for await (const seq of this.scan(captures.recordsOf(capture))) {
        if (kept.get(seq) !== 'active') kept.set(seq, isActive(capture, now) ? 'active' : 'deferred');
      }
    }
    for await (const seq of this.scan({ holding: 'capture' })) {
      const why = kept.get(seq);
      if (why !== 'active') this.fates.capture.set(seq, why ?? 'erased');
    }
  }

  private async spareHeld(): Promise<void> {
    const { ledger, books } = this.sources;
    const held = new Uint8Array(this.size);
    for await (const seq of scanHeld(ledger, books.holds.inForce())) {
      held[seq] = 1;
      this.spare(seq, 'held', ErasableClass.options);
    }
    if (books.holds.inForce().length === 0) return;
    for await (const entry of paced(ledger.read({ kind: ['record_corrected'], holding: 'protected' }))) {
      const event = eventOf(entry);
      if (event.kind === 'record_corrected' && held[event.original])
        this.spare(entry.seq, 'held', ['protected']);
    }
  }

  /** Limits are counted from a grant's calls, and its closure is drawn from them and their protected parts. */
  private async spareLive(): Promise<void> {
    const { grantIndex, openCalls } = this.sources.state;
    const calling = new Set(openCalls.list().map(({ grant }) => grant));
    for await (const grant of paced(grantIndex.newestFirst())) {
      if (isSettled(grant) && !calling.has(grant.id)) continue;
      for await (const seq of this.scan({ grant: grant.id, after: grant.seq - 1 })) {
        this.spare(seq, 'needed', [...mainClasses, 'protected']);
      }
      // These tell which ticket's closing ends the grant.
      for await (const seq of this.scan({ task: grant.task, kind: ['task_linked', 'task_unlinked'] })) {
        this.spare(seq, 'needed', ['grant']);
      }
    }
  }

  /** A grant's own records go together, with or after the last of its calls. So do a run's, after its grants. */
  private async spareGrantsAndRuns(): Promise<void> {
    const { grant: own } = this.fates;
    if (own.counts.erased === 0) return;
    const { grantIndex, runs, stops } = this.sources.state;
    const lasting = new Uint8Array(this.size);
    for await (const seq of this.scan({ holding: 'governance' })) lasting[seq] = 1;

    const anyStays = async (query: Query, { seq: first, lastSeq }: Pick<GrantSummary, 'seq' | 'lastSeq'>) => {
      if (lastSeq >= this.size) return true;
      for await (const seq of this.scan({ ...query, after: first - 1, before: lastSeq + 1 })) {
        if (!lasting[seq] && !this.mainGoes(seq)) return true;
      }
      return false;
    };
    const keep = async (query: Query, { seq: first, lastSeq }: Pick<GrantSummary, 'seq' | 'lastSeq'>) => {
      const before = Math.min(lastSeq + 1, own.bounds.before);
      for await (const seq of this.scan({ ...query, after: first - 1, before })) own.spare(seq, 'needed');
    };

    for await (const grant of paced(grantIndex.newestFirst())) {
      if (grant.seq >= own.bounds.before) continue;
      if (await anyStays({ grant: grant.id }, grant)) await keep({ grant: grant.id }, grant);
      else this.leaving.push(grant);
    }
    const stopped = new Set(stops.list().map(({ run }) => run));
    for await (const run of paced(runs.newestFirst())) {
      if (run.seq >= own.bounds.before) continue;
      const isLive = this.moment.live && (!run.ended_at || stopped.has(run.run));
      if (!isLive && !(await anyStays({ run: run.run }, run))) continue;
      await keep({ run: run.run, kind: ['run_started', 'run_mcp_connected', 'run_ended'] }, run);
    }
  }

  /** No hold could find a side part whose main part had gone, so none outlives it. */
  private async takeSidesAlong(): Promise<void> {
    for (const main of callClasses) {
      if (this.fates[main].counts.erased === 0) continue;
      for (const side of sideClasses) {
        for await (const seq of this.scan({ holding: side, ...this.fates[main].bounds })) {
          if (this.fates[main].goes(seq)) this.fates[side].set(seq, 'erased');
        }
      }
    }
  }

  private mainGoes(seq: number): boolean {
    return mainClasses.some((name) => this.fates[name].goes(seq));
  }

  private spare(seq: number, why: Fate, classes: readonly ErasableClass[]): void {
    for (const name of classes) this.fates[name].spare(seq, why);
  }
}

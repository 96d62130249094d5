/** Works out what a pass of deletion would erase. It changes nothing, and reads indexes, not records. */
import type { GrantSummary } from '../../core/grants/grant-index';
import { eventOf } from '../../core/recorder';
import type { State } from '../../core/state';
import { paced } from '../../platform/wait';
import type { Query, Range, ReadableLedger } from '../../store/ledger';
import { isActive } from './captures';
import { heldBy } from './holds';
import { ErasableClass } from './protocol/schema';
import type { RetentionState } from './feature';
import type { UnverifiedSpan } from './unverified-time';

const dispositionOfByte = [undefined, 'erased', 'held', 'needed', 'deferred'] as const;

/** What becomes of a part that is past its period. `ClassResult` explains each. */
type Disposition = NonNullable<(typeof dispositionOfByte)[number]>;

/** One class's dispositions, a byte for each record. A part within its period has none. */
class Dispositions {
  readonly counts: Record<Disposition, number> = { erased: 0, held: 0, needed: 0, deferred: 0 };
  /** Every part that has a disposition lies between these, neither included. */
  readonly bounds = { after: Infinity, before: 0 };
  /** Grows as needed. Expired records are the oldest, so it usually covers a small part of the ledger. */
  private bytes = new Uint8Array(0);

  get isEmpty(): boolean {
    return this.bounds.before === 0;
  }

  of(seq: number): Disposition | undefined {
    return dispositionOfByte[this.bytes[seq] ?? 0];
  }

  erases(seq: number): boolean {
    return this.of(seq) === 'erased';
  }

  set(seq: number, disposition: Disposition): void {
    if (seq >= this.bytes.length) {
      const longer = new Uint8Array(2 * seq + 1);
      longer.set(this.bytes);
      this.bytes = longer;
    }
    const earlier = this.of(seq);
    if (earlier) this.counts[earlier]--;
    this.counts[disposition]++;
    this.bytes[seq] = dispositionOfByte.indexOf(disposition);
    this.bounds.after = Math.min(this.bounds.after, seq - 1);
    this.bounds.before = Math.max(this.bounds.before, seq + 1);
  }

  /** Keeps a part that would be erased. If there are several reasons, the first is counted. */
  keep(seq: number, why: Disposition): void {
    if (this.erases(seq)) this.set(seq, why);
  }
}

export interface PlanSources {
  ledger: ReadableLedger;
  state: Pick<State, 'grantIndex' | 'runs' | 'stops' | 'openCalls' | 'registry'>;
  retention: RetentionState;
}

export interface PlanOptions {
  now: number;
  /** Empty if the wall clock is trusted. */
  spans: UnverifiedSpan[];
  /** False for an earlier ledger, or one with a fault. No grant or run in it can go on, so none needs its records. */
  live: boolean;
  /** Records from which nothing can be erased. Their parts count as needed. */
  unerasable?: readonly Range[];
  signal?: AbortSignal;
}

const callClasses = ['action', 'denial'] as const;
const mainClasses = [...callClasses, 'grant'] as const;
const sideClasses = ['protected', 'diagnostic', 'capture'] as const;

/** The grant has its last record: its closure, or its denial or end if it was never approved. */
function isSettled({ deniedBy, end, approvedBy, verified }: GrantSummary): boolean {
  return (approvedBy === undefined ? (end ?? deniedBy) : verified) !== undefined;
}

export class ErasurePlan {
  /** The ledger's size when the plan was begun. Later records are left alone. */
  readonly size: number;
  readonly dispositions: Record<ErasableClass, Dispositions>;
  private readonly erasedGrants: GrantSummary[] = [];

  private constructor(
    private readonly sources: PlanSources,
    private readonly options: PlanOptions,
  ) {
    this.size = sources.ledger.size;
    const entries = ErasableClass.options.map((name) => [name, new Dispositions()]);
    this.dispositions = Object.fromEntries(entries) as ErasurePlan['dispositions'];
  }

  static async make(sources: PlanSources, options: PlanOptions): Promise<ErasurePlan> {
    const plan = new ErasurePlan(sources, options);
    await plan.findExpired();
    await plan.findExpiredCaptures();
    if (Object.values(plan.dispositions).every((dispositions) => dispositions.isEmpty)) return plan;
    await plan.keepHeld();
    for (const [first, last] of options.unerasable ?? []) {
      for (let seq = first; seq <= last; seq++) plan.keep(seq, 'needed', ErasableClass.options);
    }
    if (options.live) await plan.keepLive();
    await plan.keepGrantsAndRunsInUse();
    await plan.eraseSidePartsWithCalls();
    return plan;
  }

  /** Whether a grant that is to be erased has gained a record, such as a late call's refusal, since the plan was begun. */
  get isOutdated(): boolean {
    return this.erasedGrants.some(({ lastSeq }) => lastSeq >= this.size);
  }

  get erasesAny(): boolean {
    return Object.values(this.dispositions).some(({ counts }) => counts.erased > 0);
  }

  scan(query: Query): AsyncIterable<number> {
    const before = Math.min(query.before ?? Infinity, this.size);
    return paced(this.sources.ledger.scan({ ...query, before }), this.options.signal);
  }

  /** A part expires at the very instant that its period ends. */
  private async findExpired(): Promise<void> {
    for (const name of [...mainClasses, 'protected', 'diagnostic'] as const) {
      const dispositions = this.dispositions[name];
      const until = this.options.now - this.sources.retention.policy.periodMs(name) + 1;
      for await (const seq of this.scan({ holding: name, until })) dispositions.set(seq, 'erased');
      for (const { from, to, unverifiedMs } of this.options.spans) {
        if (unverifiedMs === 0 || from >= dispositions.bounds.before) continue;
        const recent = { holding: name, since: until - unverifiedMs, until, after: from - 1, before: to };
        for await (const seq of this.scan(recent)) dispositions.keep(seq, 'deferred');
      }
    }
  }

  /** Content stays while any capture that it was kept under is active. */
  private async findExpiredCaptures(): Promise<void> {
    const { now, spans } = this.options;
    const { captures } = this.sources.retention;
    // Damage may have taken a capture's approval from a ledger that is not live, and left its content.
    if (this.options.live && captures.all().length === 0) return;
    const kept = new Map<number, 'active' | 'deferred'>();
    for (const capture of captures.all()) {
      const unverifiedMs = spans.find(({ to }) => capture.seq < to)?.unverifiedMs ?? 0;
      if (!isActive(capture, now - unverifiedMs)) continue;
      for await (const seq of this.scan(captures.recordsOf(capture))) {
        if (kept.get(seq) !== 'active') kept.set(seq, isActive(capture, now) ? 'active' : 'deferred');
      }
    }
    for await (const seq of this.scan({ holding: 'capture' })) {
      const why = kept.get(seq);
      if (why !== 'active') this.dispositions.capture.set(seq, why ?? 'erased');
    }
  }

  private async keepHeld(): Promise<void> {
    const { ledger, retention } = this.sources;
    const holds = retention.holds.inForce();
    if (holds.length === 0) return;
    const held = await heldBy(ledger, holds);
    for await (const seq of paced(held)) this.keep(seq, 'held', ErasableClass.options);
    for await (const entry of paced(ledger.read({ kind: ['record_corrected'], holding: 'protected' }))) {
      const event = eventOf(entry);
      if (event.kind === 'record_corrected' && held.has(event.original))
        this.keep(entry.seq, 'held', ['protected']);
    }
  }

  /** A live grant needs its calls: limits are counted from them, and its closure is written from them. */
  private async keepLive(): Promise<void> {
    const { grantIndex, openCalls } = this.sources.state;
    const calling = new Set(openCalls.list().map(({ grant }) => grant));
    for await (const grant of paced(grantIndex.newestFirst())) {
      if (isSettled(grant) && !calling.has(grant.id)) continue;
      for await (const seq of this.scan({ grant: grant.id, after: grant.seq - 1 })) {
        this.keep(seq, 'needed', [...mainClasses, 'protected']);
      }
      // These tell which ticket's closing ends the grant.
      for await (const seq of this.scan({ task: grant.task, kind: ['task_linked', 'task_unlinked'] })) {
        this.keep(seq, 'needed', ['grant']);
      }
    }
  }

  /** A grant's own records stay while any of its calls does. A run's stay while any of its grants does. */
  private async keepGrantsAndRunsInUse(): Promise<void> {
    const { grant: own } = this.dispositions;
    if (own.counts.erased === 0) return;
    const { grantIndex, runs, stops } = this.sources.state;
    const isGovernance = new Uint8Array(this.size);
    for await (const seq of this.scan({ holding: 'governance' })) isGovernance[seq] = 1;

    const anyStays = async (query: Query, { seq: first, lastSeq }: Pick<GrantSummary, 'seq' | 'lastSeq'>) => {
      if (lastSeq >= this.size) return true;
      for await (const seq of this.scan({ ...query, after: first - 1, before: lastSeq + 1 })) {
        if (!isGovernance[seq] && !this.erasesMainPart(seq)) return true;
      }
      return false;
    };
    const keepOwn = async (query: Query, { seq: first, lastSeq }: Pick<GrantSummary, 'seq' | 'lastSeq'>) => {
      const before = Math.min(lastSeq + 1, own.bounds.before);
      for await (const seq of this.scan({ ...query, after: first - 1, before })) own.keep(seq, 'needed');
    };

    for await (const grant of paced(grantIndex.newestFirst())) {
      if (grant.seq >= own.bounds.before) continue;
      if (await anyStays({ grant: grant.id }, grant)) await keepOwn({ grant: grant.id }, grant);
      else this.erasedGrants.push(grant);
    }
    const stopped = new Set(stops.list().map(({ run }) => run));
    for await (const run of paced(runs.newestFirst())) {
      if (run.seq >= own.bounds.before) continue;
      const isLive = this.options.live && (!run.ended_at || stopped.has(run.run));
      if (!isLive && !(await anyStays({ run: run.run }, run))) continue;
      await keepOwn({ run: run.run, kind: ['run_started', 'run_mcp_connected', 'run_ended'] }, run);
    }
  }

  /** Holds match on a record's main part, so a side part that outlived it could never be held. */
  private async eraseSidePartsWithCalls(): Promise<void> {
    for (const main of callClasses) {
      if (this.dispositions[main].counts.erased === 0) continue;
      for (const side of sideClasses) {
        for await (const seq of this.scan({ holding: side, ...this.dispositions[main].bounds })) {
          if (this.dispositions[main].erases(seq)) this.dispositions[side].set(seq, 'erased');
        }
      }
    }
  }

  erasesMainPart(seq: number): boolean {
    return mainClasses.some((name) => this.dispositions[name].erases(seq));
  }

  private keep(seq: number, why: Disposition, classes: readonly ErasableClass[]): void {
    for (const name of classes) this.dispositions[name].keep(seq, why);
  }
}

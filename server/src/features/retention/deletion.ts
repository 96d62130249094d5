import { byBroker } from '../../core/grants/grant';
import { redact } from '../../core/rules';
import type { Context } from '../../core/state';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, messageOf } from '../../protocol/errors';
import type { Range } from '../../store/ledger';
import { faultHint } from '../../store/unavailable';
import { type PlanSources, ErasurePlan } from './erasure-plan';
import { type ClassResult, type DeletionState, ErasableClass, type DeletionPass } from './protocol/schema';
import type { ClockChecker } from './unverified-time';

/** One of these may change what has to be kept, so the plan is made again. */
const outdatingKinds = new Set<unknown>(['hold_placed', 'policy_set', 'clock_jumped']);
const attempts = 5;
/** Also how long a broker that has just started is left to answer requests first. */
const checkEveryMs = 60_000;
/** Keeps an `erasure` record small when held and unheld records alternate. */
const rangesAtOnce = 2000;
/** A shorter jump of the clock defers erasure too, but gives no warning. */
const shortestShownJumpMs = 3_600_000;

interface PassOptions {
  dryRun?: boolean;
  trustClock?: boolean;
}

/** Runs passes of deletion, one at a time. */
export class Deletion {
  private readonly queue = new SerialQueue();
  private readonly stopping = new AbortController();
  private jumpMs: number | undefined;
  /** The uptime at the last scheduled pass. */
  private lastScheduled: number | undefined;

  constructor(
    private readonly context: Context & PlanSources,
    private readonly clockChecker: ClockChecker,
  ) {}

  get state(): DeletionState {
    const { suspended, lastPass } = this.context.retention.policy;
    return { suspended, clock_leap_ms: this.jumpMs, last_pass: lastPass };
  }

  /** How long until `runIfDue` should be called. */
  nextCheckMs(): number {
    const dueInMs = this.dueInMs();
    const cadenceMs = this.context.retention.policy.cadenceMs('deletion');
    return Math.min(checkEveryMs, dueInMs > 0 ? dueInMs : cadenceMs);
  }

  async runIfDue(): Promise<void> {
    const { clock, ledger, retention } = this.context;
    if (this.dueInMs() > 0) return;
    this.lastScheduled = clock.uptime();
    if (!ledger.fault && !retention.policy.suspended) await this.run(byBroker.by);
  }

  run(executor: string, options: PassOptions = {}): Promise<DeletionPass> {
    return this.queue.take(async () => {
      const { retention, recorder, ledger } = this.context;
      this.stopping.signal.throwIfAborted();
      if (!options.dryRun) this.expectAllowed();
      if (options.trustClock && !options.dryRun) {
        await this.clockChecker.read();
        await recorder.record({ kind: 'clock_confirmed', by: executor });
      }
      const pass: DeletionPass = {
        policy_version: retention.policy.current.version,
        executor,
        result: 'done',
        classes: [],
      };
      try {
        await this.eraseWithRetries(pass, options);
      } catch (error) {
        if (options.dryRun) throw error;
        Object.assign(pass, { result: 'failed', error: redact(messageOf(error)).slice(0, 1000) });
      }
      if (!options.dryRun && !ledger.fault && this.isWorthRecording(pass)) {
        await recorder.recordEventually({ kind: 'retention_ran', ...pass });
      }
      return pass;
    });
  }

  /** A running pass stops at its next step. The ledger finishes any erasure that it has recorded. */
  async close(): Promise<void> {
    this.stopping.abort(new CurfewError('broker_unreachable', 'The broker stopped during the pass.'));
    await this.queue.settled();
  }

  /** An earlier broker's pass counts, so that restarts do not each rewrite a segment. */
  private dueInMs(): number {
    const { clock, retention } = this.context;
    const { lastPass } = retention.policy;
    const cadenceMs = retention.policy.cadenceMs('deletion');
    if (this.lastScheduled !== undefined) return cadenceMs - (clock.uptime() - this.lastScheduled);
    return lastPass?.result === 'done' ? cadenceMs - Math.abs(clock.now() - Date.parse(lastPass.at)) : 0;
  }

  private expectAllowed(): void {
    const { ledger, retention } = this.context;
    if (ledger.fault) {
      throw new CurfewError(
        'ledger_unavailable',
        `Nothing is erased from this ledger: ${ledger.fault}`,
        faultHint(ledger),
      );
    }
    if (retention.policy.suspended) {
      const hint = 'Check the holds and keys with: curfew retention resume';
      throw new CurfewError(
        'not_permitted',
        'Erasure has been suspended since the ledger’s succession.',
        hint,
      );
    }
  }

  /** A scheduled pass is recorded only if it erased something, or its result differs from the last one's. */
  private isWorthRecording({ executor, result, classes }: DeletionPass): boolean {
    if (executor !== byBroker.by || classes.some(({ erased }) => erased > 0)) return true;
    return (
      !this.stopping.signal.aborted && result !== (this.context.retention.policy.lastPass?.result ?? 'done')
    );
  }

  private async eraseWithRetries(pass: DeletionPass, options: PassOptions): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const watch = { outdated: false };
      const unsubscribe = this.context.ledger.subscribe(({ event }) => {
        watch.outdated ||= outdatingKinds.has(event?.kind);
      });
      try {
        await this.attempt(pass, options, watch);
        return;
      } catch (error) {
        if (!watch.outdated || attempt === attempts) throw error;
      } finally {
        unsubscribe();
      }
    }
  }

  private async attempt(
    pass: DeletionPass,
    { dryRun, trustClock }: PassOptions,
    watch: { outdated: boolean },
  ) {
    const { ledger, retention, clock } = this.context;
    const { signal } = this.stopping;
    const checksClock = !ledger.fault && !(dryRun && trustClock);
    const { now, spans } = checksClock ? await this.clockChecker.read() : { now: clock.now(), spans: [] };
    pass.policy_version = retention.policy.current.version;
    const plan = await ErasurePlan.make(this.context, { now, spans, live: !ledger.fault, signal });
    if (checksClock) {
      const jumpMs = Math.max(0, ...spans.map(({ unverifiedMs }) => unverifiedMs));
      const defers = Object.values(plan.dispositions).some(({ counts }) => counts.deferred > 0);
      this.jumpMs = defers && jumpMs >= shortestShownJumpMs ? jumpMs : undefined;
    }

    for (const [index, name] of ErasableClass.options.entries()) {
      const { erased, ...kept } = plan.dispositions[name].counts;
      const result = Object.assign((pass.classes[index] ??= { class: name, erased: 0, ...kept }), kept);
      if (erased === 0) continue;
      for (const { ranges, count } of await batchesOf(plan, name)) {
        const { policy_version, executor } = pass;
        const fields = { policy_version, executor, erased_count: count, held_count: kept.held };
        const confirm = () => {
          signal.throwIfAborted();
          watch.outdated ||= name === 'grant' && plan.isOutdated;
          if (watch.outdated)
            throw new CurfewError('ledger_unavailable', 'What must be kept went on changing.');
        };
        if (!dryRun) await ledger.erase({ class: name, ranges, fields, confirm });
        tally(result, ranges, count);
      }
    }
  }
}

/** The fewest ranges that cover the parts to erase, and no other part of their class. */
async function batchesOf(plan: ErasurePlan, name: ErasableClass) {
  const dispositions = plan.dispositions[name];
  // In one batch: if a crash left half of a grant's records, it would look as if it had never ended.
  const most = name === 'grant' ? Infinity : rangesAtOnce;
  const batches: { ranges: [number, number][]; count: number }[] = [];
  let open: [number, number] | undefined;
  for await (const seq of plan.scan({ holding: name, ...dispositions.bounds })) {
    if (!dispositions.erases(seq)) {
      open = undefined;
      continue;
    }
    let batch = batches.at(-1);
    if (!batch || (!open && batch.ranges.length === most)) batches.push((batch = { ranges: [], count: 0 }));
    if (open) open[1] = seq;
    else batch.ranges.push((open = [seq, seq]));
    batch.count++;
  }
  return batches;
}

function tally(result: ClassResult, ranges: Range[], count: number): void {
  const [[first], [, last]] = [ranges[0], ranges.at(-1)] as [Range, Range];
  const [low, high] = result.range ?? [first, last];
  result.range = [Math.min(low, first), Math.max(high, last)];
  result.erased += count;
}

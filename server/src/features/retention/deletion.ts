import { byBroker } from '../../core/grants/grant';
import { redact } from '../../core/rules';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, messageOf } from '../../protocol/errors';
import type { ErasureRequest, FrozenLedger, Range } from '../../store/ledger';
import { faultHint } from '../../store/unavailable';
import { EarlierPlans, longestJumpMs } from './earlier-plans';
import { ErasurePlan } from './erasure-plan';
import type { RetentionState } from './feature';
import { type ClassResult, type DeletionState, ErasableClass, type DeletionPass } from './protocol/schema';
import type { ClockChecker, UnverifiedSpan } from './unverified-time';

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

type Erasing = Required<ErasureRequest> & {
  fields: { policy_version: number; executor: string; erased_count: number; held_count: number };
};

/** What a pass is to erase from one ledger, and how. */
interface LedgerPlan {
  plan: ErasurePlan;
  spans: UnverifiedSpan[];
  /** Absent for the current ledger. */
  earlier?: { name: string; ledger: FrozenLedger };
}

/** Runs passes of deletion, one at a time. */
export class Deletion {
  private readonly queue = new SerialQueue();
  private readonly stopping = new AbortController();
  private readonly earlierPlans: EarlierPlans;
  private jumpMs: number | undefined;
  /** The uptime at the last scheduled pass. */
  private lastScheduled: number | undefined;

  constructor(
    private readonly context: BrokerParts & { retention: RetentionState },
    private readonly clockChecker: ClockChecker,
  ) {
    this.earlierPlans = new EarlierPlans(context);
  }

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
    const { ledger, retention } = this.context;
    const checksClock = !ledger.fault && !(dryRun && trustClock);
    // What an earlier attempt erased stays counted.
    pass.classes = ErasableClass.options.map((name, index) => ({
      ...{ class: name, erased: 0, ...pass.classes[index] },
      ...{ held: 0, needed: 0, deferred: 0 },
    }));
    pass.policy_version = retention.policy.current.version;
    let jumpMs = 0;
    for await (const { plan, spans, earlier } of this.plans(checksClock)) {
      for (const result of pass.classes) {
        const { erased, held, needed, deferred } = plan.dispositions[result.class].counts;
        result.held += held;
        result.needed += needed;
        result.deferred += deferred;
        if (deferred > 0) jumpMs = Math.max(jumpMs, longestJumpMs(spans));
        if (erased === 0) continue;
        for (const { ranges, count } of await batchesOf(plan, result.class)) {
          const { policy_version, executor } = pass;
          const fields = { policy_version, executor, erased_count: count, held_count: held };
          const confirm = () => {
            this.stopping.signal.throwIfAborted();
            watch.outdated ||= result.class === 'grant' && plan.isOutdated;
            if (watch.outdated)
              throw new CurfewError('ledger_unavailable', 'What must be kept went on changing.');
          };
          const request = { class: result.class, ranges, fields, confirm };
          if (!dryRun) await (earlier ? this.eraseEarlier(earlier, request) : ledger.erase(request));
          result.erased += count;
          if (!earlier) widenRange(result, ranges);
        }
      }
    }
    if (checksClock) this.jumpMs = jumpMs >= shortestShownJumpMs ? jumpMs : undefined;
  }

  /** The current ledger comes first, so that trouble with an earlier one does not hold up its erasure. */
  private async *plans(checksClock: boolean): AsyncGenerator<LedgerPlan> {
    const { ledger, clock } = this.context;
    const { signal } = this.stopping;
    const { now, spans } = checksClock ? await this.clockChecker.read() : { now: clock.now(), spans: [] };
    yield { plan: await ErasurePlan.make(this.context, { now, spans, live: !ledger.fault, signal }), spans };
    for await (const each of this.earlierPlans.make({
      now,
      spans: checksClock ? spans : undefined,
      signal,
    })) {
      yield { ...each, earlier: each };
    }
  }

  /** After a crash between the record and the erasure, the next pass finds the parts again. */
  private async eraseEarlier({ name, ledger }: NonNullable<LedgerPlan['earlier']>, request: Erasing) {
    const { changes, recorder } = this.context;
    const ranges = request.ranges.map(([first, last]): [number, number] => [first, last]);
    // Holds are placed in the same queue, so none can come between the check and the record.
    await changes.take(() => {
      request.confirm();
      return recorder.record({
        kind: 'earlier_erasure',
        ledger: name,
        class: request.class,
        ranges,
        ...request.fields,
      });
    });
    await ledger.erase({ class: request.class, ranges });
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

function widenRange(result: ClassResult, ranges: Range[]): void {
  const [[first], [, last]] = [ranges[0], ranges.at(-1)] as [Range, Range];
  const [low, high] = result.range ?? [first, last];
  result.range = [Math.min(low, first), Math.max(high, last)];
}

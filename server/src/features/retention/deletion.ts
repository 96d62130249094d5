import { byBroker } from '../../core/grants/grant';
import type { Context } from '../../core/state';
import type { Range } from '../../store/ledger';
import { faultHint } from '../../store/unavailable';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, messageOf } from '../../protocol/errors';
import { type ClassResult, type DeletionState, ErasableClass, type Pass } from './protocol/schema';
import { redact } from '../../core/rules';
import { type Sources, Survey } from './survey';
import type { TimeCheck } from './time-check';

/** After one of these, a survey that was begun before it no longer stands. */
const overtaking = new Set<unknown>(['hold_placed', 'policy_set', 'clock_jumped']);
const attempts = 5;
/** Keeps an announcement small when held and unheld records alternate. */
const rangesAtOnce = 2000;
/** A leap that is shorter defers erasure too, and is not worth a person's attention. */
const notableLeapMs = 3_600_000;

export interface PassOptions {
  dryRun?: boolean;
  trustClock?: boolean;
}

/** Runs passes of deletion, one at a time. */
export class Deletion {
  private readonly queue = new SerialQueue();
  private readonly stopping = new AbortController();
  private leapMs: number | undefined;

  constructor(
    private readonly context: Context & Sources,
    private readonly time: TimeCheck,
  ) {}

  get state(): DeletionState {
    const { suspended, lastPass } = this.context.books.policy;
    return { suspended, clock_leap_ms: this.leapMs, last_pass: lastPass };
  }

  run(executor: string, options: PassOptions = {}): Promise<Pass> {
    return this.queue.take(async () => {
      const { books, recorder, ledger } = this.context;
      this.stopping.signal.throwIfAborted();
      if (!options.dryRun) this.expectAllowed();
      if (options.trustClock && !options.dryRun) {
        await this.time.read();
        await recorder.record({ kind: 'clock_confirmed', by: executor });
      }
      const pass: Pass = {
        policy_version: books.policy.current.version,
        executor,
        result: 'done',
        classes: [],
      };
      try {
        await this.persevere(pass, options);
      } catch (error) {
        if (options.dryRun) throw error;
        Object.assign(pass, { result: 'failed', error: redact(messageOf(error)).slice(0, 1000) });
      }
      if (!options.dryRun && !ledger.fault && this.isNews(pass)) {
        await recorder.recordEventually({ kind: 'retention_ran', ...pass });
      }
      return pass;
    });
  }

  /** A pass stops at its next step. What it has announced, the ledger finishes. */
  async close(): Promise<void> {
    this.stopping.abort(new CurfewError('broker_unreachable', 'The broker stopped during the pass.'));
    await this.queue.settled();
  }

  private expectAllowed(): void {
    const { ledger, books } = this.context;
    if (ledger.fault) {
      throw new CurfewError(
        'ledger_unavailable',
        `Nothing is erased from this ledger: ${ledger.fault}`,
        faultHint(ledger),
      );
    }
    if (books.policy.suspended) {
      const hint = 'Check the holds and keys with: curfew retention resume';
      throw new CurfewError(
        'not_permitted',
        'Erasure has been suspended since the ledger’s succession.',
        hint,
      );
    }
  }

  /** The schedule records only what it erased, the first of a run of failures, and the recovery from one. */
  private isNews({ executor, result, classes }: Pass): boolean {
    if (executor !== byBroker.by || classes.some(({ erased }) => erased > 0)) return true;
    return !this.stopping.signal.aborted && result !== (this.context.books.policy.lastPass?.result ?? 'done');
  }

  private async persevere(pass: Pass, options: PassOptions): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const watch = { overtaken: false };
      const unsubscribe = this.context.ledger.subscribe(({ event }) => {
        watch.overtaken ||= overtaking.has(event?.kind);
      });
      try {
        await this.attempt(pass, options, watch);
        return;
      } catch (error) {
        if (!watch.overtaken || attempt === attempts) throw error;
      } finally {
        unsubscribe();
      }
    }
  }

  private async attempt(pass: Pass, { dryRun, trustClock }: PassOptions, watch: { overtaken: boolean }) {
    const { ledger, books, clock } = this.context;
    const { signal } = this.stopping;
    const doubting = !ledger.fault && !(dryRun && trustClock);
    const { now, eras } = doubting ? await this.time.read() : { now: clock.now(), eras: [] };
    pass.policy_version = books.policy.current.version;
    const survey = await Survey.take(this.context, { now, eras, live: !ledger.fault, signal });
    if (doubting) {
      const leapMs = Math.max(0, ...eras.map(({ doubtMs }) => doubtMs));
      const defers = Object.values(survey.fates).some(({ counts }) => counts.deferred > 0);
      this.leapMs = defers && leapMs >= notableLeapMs ? leapMs : undefined;
    }

    for (const [index, name] of ErasableClass.options.entries()) {
      const { erased, ...kept } = survey.fates[name].counts;
      const result = Object.assign((pass.classes[index] ??= { class: name, erased: 0, ...kept }), kept);
      if (erased === 0) continue;
      for (const { ranges, count } of await batchesOf(survey, name)) {
        const { policy_version, executor } = pass;
        const fields = { policy_version, executor, erased_count: count, held_count: kept.held };
        const confirm = () => {
          signal.throwIfAborted();
          watch.overtaken ||= name === 'grant' && survey.missesACall;
          if (watch.overtaken)
            throw new CurfewError('ledger_unavailable', 'What must be kept went on changing.');
        };
        if (!dryRun) await ledger.erase({ class: name, ranges, fields, confirm });
        tally(result, ranges, count);
      }
    }
  }
}

/** The fewest ranges that take the parts that go, and no other part of their class. */
async function batchesOf(survey: Survey, name: ErasableClass) {
  const fates = survey.fates[name];
  // Half of a grant's records would tell of a grant that never ended.
  const most = name === 'grant' ? Infinity : rangesAtOnce;
  const batches: { ranges: [number, number][]; count: number }[] = [];
  let open: [number, number] | undefined;
  for await (const seq of survey.scan({ holding: name, ...fates.bounds })) {
    if (!fates.goes(seq)) {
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

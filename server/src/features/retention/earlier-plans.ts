import type { ShownRecords } from '../../fronts/rpc/shown-records';
import type { FrozenLedger } from '../../store/ledger';
import { ErasurePlan, type PlanOptions } from './erasure-plan';
import { planSourcesOf, replayInto, type ViewContext } from './ledger-views';
import { type UnverifiedSpan, UnverifiedTime } from './unverified-time';

interface LeftLedger {
  name: string;
  ledger: FrozenLedger;
  leftAt: number;
}

const confirmations = { kind: ['clock_confirmed'] };

/** The longest that any record of the spans may be younger than its time says. */
export const longestJumpMs = (spans: UnverifiedSpan[]) =>
  Math.max(0, ...spans.map((span) => span.unverifiedMs));

/** Works out what a pass would erase from the earlier ledgers, under the current ledger's holds and policy. */
export class EarlierPlans {
  /** Working these out reads every record. */
  private readonly ownSpans = new WeakMap<FrozenLedger, UnverifiedSpan[]>();

  constructor(private readonly context: ViewContext & { shown: ShownRecords }) {}

  /** `spans` are those of the current ledger. Without them, the wall clock is trusted. */
  async *make({
    now,
    spans: current,
    signal,
  }: Pick<PlanOptions, 'now' | 'signal'> & { spans?: UnverifiedSpan[] }) {
    const ledgers: LeftLedger[] = [];
    for (const { name, missing, left } of await this.context.shown.earlier()) {
      if (missing) continue;
      const ledger = await this.context.ledger.folders.open(name);
      ledgers.push({ name, ledger, leftAt: left ? Date.parse(left.at) : now });
    }
    for (const [index, { name, ledger }] of ledgers.entries()) {
      const sources = await planSourcesOf(this.context, ledger, now);
      const options = { now, live: false, unerasable: ledger.unerasable, signal };
      const trusting = await ErasurePlan.make(sources, { ...options, spans: [] });
      const spans = current && trusting.erasesAny ? await this.spansOf(ledgers.slice(index), current) : [];
      const plan =
        longestJumpMs(spans) > 0 ? await ErasurePlan.make(sources, { ...options, spans }) : trusting;
      yield { name, ledger, plan, spans };
    }
  }

  /** A record of the first ledger has lived through the jumps of the clock in that ledger, and in each later one. */
  private async spansOf(ledgers: LeftLedger[], current: UnverifiedSpan[]): Promise<UnverifiedSpan[]> {
    const [own = [], ...later] = await Promise.all(ledgers.map((each) => this.unconfirmedSpans(each)));
    const sinceMs = [...later, current].reduce((sum, spans) => sum + longestJumpMs(spans), 0);
    const rest = { from: own.at(-1)?.to ?? 0, to: Infinity, unverifiedMs: 0 };
    return [...own, rest].map((span) => ({ ...span, unverifiedMs: span.unverifiedMs + sinceMs }));
  }

  private async unconfirmedSpans({ ledger, leftAt }: LeftLedger): Promise<UnverifiedSpan[]> {
    // A successor carries each confirmation, so one more means that the clock was confirmed afterwards.
    if ((await this.context.shown.count(confirmations)) > (await ledger.count(confirmations))) return [];
    let spans = this.ownSpans.get(ledger);
    if (!spans) {
      const time = new UnverifiedTime();
      await replayInto(ledger, [time]);
      this.ownSpans.set(ledger, (spans = time.spans(leftAt, 0)));
    }
    return spans;
  }
}

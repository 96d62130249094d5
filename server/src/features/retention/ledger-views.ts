/**
 * Nothing can be erased from a ledger with a fault, such as a restored one, nor from an earlier one while erasure is
 * suspended. So what a pass would erase from them is hidden, and looks erased. Hiding destroys nothing, so it trusts
 * the wall clock.
 */
import { emptyState } from '../../core/state';
import type { LedgerView } from '../../fronts/rpc/shown-records';
import { paced } from '../../platform/wait';
import {
  type Entry,
  type FrozenLedger,
  type Projection,
  type Query,
  type ReadableLedger,
  readInOrder,
  type Records,
  takesEntry,
} from '../../store/ledger';
import type { FeatureContext } from '../feature';
import { type Corrections, correctionsIn } from './corrections';
import { ErasurePlan, type PlanSources } from './erasure-plan';
import type { RetentionState } from './feature';
import { ErasableClass } from './protocol/schema';

const planLifeMs = 3_600_000;

export type ViewContext = Pick<FeatureContext, 'ledger' | 'state' | 'clock' | 'report'> & {
  retention: RetentionState;
};

export class LedgerViews {
  /** `terms` are the holds, captures and policy that it was worked out under. */
  private readonly latest = new WeakMap<
    FrozenLedger,
    { at: number; terms: string; records: Promise<ReadableLedger> }
  >();

  private readonly corrections = new Map<string | undefined, Corrections>();

  constructor(private readonly context: ViewContext) {}

  get folders() {
    return this.context.ledger.folders;
  }

  /** Retention's state, for the records that a view of that ledger gave. */
  retentionFor(name: string | undefined): RetentionState {
    const { retention } = this.context;
    return { ...retention, corrections: this.corrections.get(name) ?? retention.corrections };
  }

  async open(name: string | undefined): Promise<LedgerView> {
    const { ledger, clock, retention } = this.context;
    if (name === undefined && !ledger.fault) return { records: ledger };
    const frozen = await this.folders.open(name);
    if (name !== undefined && !this.corrections.has(name))
      this.corrections.set(name, await correctionsIn(frozen));
    const now = clock.now();
    const { holds, captures, policy } = retention;
    const terms = JSON.stringify([holds.inForce(), captures.active(now), policy.current.version]);
    let known = this.latest.get(frozen);
    if (known?.terms !== terms || Math.abs(now - known.at) >= planLifeMs) {
      this.latest.set(frozen, (known = { at: now, terms, records: this.withoutExpired(frozen, now) }));
    }
    return { name, frozen, records: await known.records };
  }

  private async withoutExpired(ledger: FrozenLedger, now: number): Promise<ReadableLedger> {
    try {
      const sources = await planSourcesOf(this.context, ledger, now);
      const plan = await ErasurePlan.make(sources, { now, spans: [], live: false });
      return plan.erasesAny ? hiding(ledger, plan) : ledger;
    } catch (error) {
      // Damage can make the plan fail. That must not keep an investigator from the records that can still be read.
      this.context.report(error);
      return ledger;
    }
  }
}

/** The broker's own projections know nothing of a frozen ledger's grants. They matter only if some are old. */
export async function planSourcesOf(
  context: ViewContext,
  ledger: FrozenLedger,
  now: number,
): Promise<PlanSources> {
  const { retention } = context;
  const state = emptyState(context.state.registry.channels);
  const until = now - retention.policy.periodMs('grant') + 1;
  if ((await ledger.count({ holding: 'grant', until })) > 0)
    await replayInto(ledger, [state.grantIndex, state.runs]);
  return {
    ledger,
    state,
    retention: { ...retention, captures: await retention.captures.numberedAsIn(ledger) },
  };
}

export async function replayInto(ledger: Records, projections: readonly Projection[]): Promise<void> {
  for await (const entry of paced(ledger.read({}))) {
    for (const projection of projections) if (takesEntry(projection, entry)) projection.apply(entry);
  }
}

function hiding(ledger: ReadableLedger, plan: ErasurePlan): ReadableLedger {
  async function* scan({ offset = 0, limit = Infinity, ...query }: Query) {
    let place = 0;
    for await (const seq of plan.scan(query)) {
      if (place >= offset + limit) return;
      if (stillMatches(plan, seq, query) && place++ >= offset) yield seq;
    }
  }
  async function* readEach(seqs: readonly number[]) {
    for await (const entry of ledger.readEach(seqs)) yield without(plan, entry);
  }
  return {
    size: ledger.size,
    scan,
    readEach,
    read: (query) => readInOrder({ readEach }, scan(query)),
    async count({ offset, limit, ...query }) {
      let count = 0;
      for await (const seq of plan.scan(query)) if (stillMatches(plan, seq, query)) count++;
      return count;
    },
  };
}

function without({ dispositions }: ErasurePlan, entry: Entry): Entry {
  const gone = ErasableClass.options.filter((name) => dispositions[name].erases(entry.seq));
  const parts = gone.map((name) => [name === entry.class ? 'event' : name, undefined] as const);
  return { ...entry, ...Object.fromEntries(parts), erased: [...new Set([...entry.erased, ...gone])] };
}

/** A search must not match on a hidden part: the match alone would show what the part held. */
function stillMatches(plan: ErasurePlan, seq: number, query: Query): boolean {
  const { since, until, after, before, newestFirst, ...terms } = query;
  const sought = terms.identifier === undefined ? terms.holding : 'protected';
  if (sought && sought !== 'governance' && plan.dispositions[sought].erases(seq)) return false;
  if (Object.values<unknown>(terms).every((value) => value === undefined)) return true;
  return !plan.erasesMainPart(seq);
}

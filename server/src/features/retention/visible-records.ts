import { emptyState } from '../../core/state';
import type { Clock } from '../../platform/clock';
import { paced } from '../../platform/wait';
import type { Entry, Query } from '../../store/ledger';
import { ErasableClass } from './protocol/schema';
import { type PlanSources, ErasurePlan } from './erasure-plan';

const planLifeMs = 3_600_000;

/**
 * The records as people may see them. A ledger with a fault, such as a restored one, cannot be erased from, so
 * what a pass would erase is hidden instead, and looks erased. Hiding destroys nothing, so it trusts the wall clock.
 */
export class VisibleRecords {
  private latest: { at: number; plan: Promise<ErasurePlan | undefined> } | undefined;

  constructor(private readonly context: PlanSources & { clock: Clock; report: (error: unknown) => void }) {}

  async *read(query: Query): AsyncGenerator<Entry> {
    const { ledger } = this.context;
    const plan = await this.plan();
    if (!plan) {
      yield* ledger.read(query);
      return;
    }
    const { offset = 0, limit = Infinity, ...all } = query;
    let place = 0;
    for await (const entry of ledger.read(all)) {
      if (!stillMatches(plan, entry.seq, query)) continue;
      if (place >= offset + limit) return;
      if (place++ >= offset) yield without(plan, entry);
    }
  }

  async count(query: Query): Promise<number> {
    const plan = await this.plan();
    if (!plan) return this.context.ledger.count(query);
    let count = 0;
    for await (const seq of plan.scan(query)) if (stillMatches(plan, seq, query)) count++;
    return count;
  }

  /** Undefined if nothing is hidden. */
  private async plan(): Promise<ErasurePlan | undefined> {
    const { ledger, clock } = this.context;
    if (!ledger.fault) return undefined;
    const now = clock.now();
    if (!this.latest || Math.abs(now - this.latest.at) >= planLifeMs)
      this.latest = { at: now, plan: this.makePlan(now) };
    return this.latest.plan;
  }

  private async makePlan(now: number): Promise<ErasurePlan | undefined> {
    const { ledger, retention, report } = this.context;
    try {
      const state = await this.grantsAndRuns(now);
      const plan = await ErasurePlan.make({ ledger, retention, state }, { now, spans: [], live: false });
      return Object.values(plan.dispositions).some(({ counts }) => counts.erased > 0) ? plan : undefined;
    } catch (error) {
      // Damage can make the plan fail. That must not keep an investigator from the records that can still be read.
      report(error);
      return undefined;
    }
  }

  /** The broker's own projections were not told of a restored ledger's grants. They matter only if some are old. */
  private async grantsAndRuns(now: number): Promise<PlanSources['state']> {
    const { ledger, retention } = this.context;
    const state = emptyState(this.context.state.registry.channels);
    const until = now - retention.policy.periodMs('grant') + 1;
    if ((await ledger.count({ holding: 'grant', until })) === 0) return state;
    for await (const entry of paced(ledger.read({}))) {
      state.grantIndex.apply(entry);
      state.runs.apply(entry);
    }
    return state;
  }
}

function without({ dispositions }: ErasurePlan, entry: Entry): Entry {
  const gone = ErasableClass.options.filter((name) => dispositions[name].erases(entry.seq));
  const parts = gone.map((name) => [name === entry.class ? 'event' : name, undefined] as const);
  return { ...entry, ...Object.fromEntries(parts), erased: [...entry.erased, ...gone] };
}

/** A search must not match on a hidden part: the match alone would show what the part held. */
function stillMatches(plan: ErasurePlan, seq: number, query: Query): boolean {
  const { since, until, after, before, newestFirst, offset, limit, ...terms } = query;
  if (terms.identifier !== undefined && plan.dispositions.protected.erases(seq)) return false;
  if (Object.values<unknown>(terms).every((value) => value === undefined)) return true;
  return !plan.erasesMainPart(seq);
}

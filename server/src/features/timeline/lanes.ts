import { type Grant, stateOf } from '../../core/grants/grant';
import type { GrantSummary } from '../../core/grants/grant-index';
import { findGrants, summarizeGrants } from '../../core/grants/lookup';
import type { State } from '../../core/state';
import { queryOf } from '../../fronts/rpc/handlers/log';
import type { ShownRecords } from '../../fronts/rpc/shown-records';
import { BoundedMap } from '../../platform/bounded-map';
import { paced } from '../../platform/wait';
import type { Query } from '../../store/ledger';
import { callsLeftRunning, sameTask } from '../../words/grant';
import { Activity } from './activity';
import { timelineLimits } from './protocol/limits';
import type { Lane, LaneFilter } from './protocol/methods';

/** A period with no more records than this is drawn from the records themselves. */
const mostRead = 3000;

/** What retention has left of a closed grant. With no `activity`, it has erased nothing. */
interface Remains {
  erased: number;
  activity?: Activity;
}

/** Picks the grants of one ledger that a filter finds, and gives each its marks. */
export class Lanes {
  /** By grant. Each holds until the next erasure, or the grant's next record. */
  private readonly remains = new BoundedMap<string, { version: string; found: Promise<Remains> }>(
    2 * timelineLimits.lanes,
  );

  constructor(
    private readonly sources: { state: State; ledger: ShownRecords },
    private readonly activity: Activity,
  ) {}

  /** `erasures` counts the records of `erasingKinds`. */
  async read(filter: LaneFilter & { limit?: number }, now: number, erasures: number) {
    const { state, ledger } = this.sources;
    const { since, until } = queryOf({ since: filter.since, until: filter.until }, now);
    const isWithin = (from: number, to: number) => from < (until ?? Infinity) && to >= (since ?? 0);
    const found = summarizeGrants(state)
      .filter((grant) => matches(grant, filter))
      .map((grant) => ({ grant, latest: latestOf(grant, this.activity) }))
      .filter(({ grant, latest }) => isWithin(Date.parse(grant.requestedAt), latest))
      .sort((a, b) => b.latest - a.latest);
    const shown = found.slice(0, filter.limit ?? timelineLimits.lanes).map(({ grant }) => grant);
    const marksIn = (source: Activity, { id }: { id: string }) =>
      source.marksOf(id).filter(({ from, to }) => isWithin(from, to));

    const isCoarse = shown.some((grant) => marksIn(this.activity, grant).some(({ count }) => count > 1));
    const query = { since, until, grant: filter.grant };
    const isShort = until !== undefined && isCoarse && (await ledger.count(query)) <= mostRead;
    const exact = isShort ? await this.replay(query, mostRead) : undefined;

    const lanes: Lane[] = [];
    for (const grant of await findGrants(this.sources, shown)) {
      const { erased, activity = this.activity } = await this.remainsOf(grant, erasures);
      const { end, attemptsAfterEnd = 0 } = state.grantIndex.get(grant.id) ?? {};
      lanes.push({
        ...laneOf({ ...grant, end: grant.end ?? (end && { ...end, source: 'succession' }) }),
        attempts_after_end: attemptsAfterEnd,
        records_erased: erased || undefined,
        marks: marksIn(exact ?? activity, grant),
      });
    }
    return { lanes, count: found.length };
  }

  /** A mark that stood for erased records and kept ones is gone, so such a grant is drawn from those that are left. */
  private remainsOf({ id, seq, closure }: Grant, erasures: number): Remains | Promise<Remains> {
    if (!closure || erasures === 0) return { erased: 0 };
    const version = `${erasures} ${this.sources.state.grantIndex.get(id)?.lastSeq ?? ''}`;
    const known = this.remains.get(id);
    if (known?.version === version) return known.found;

    const own = { grant: id, after: seq - 1 };
    const found = this.sources.ledger.count({ ...own, before: closure.records.before }).then(async (left) => {
      const erased = closure.records.count - left;
      return erased > 0 ? { erased, activity: await this.replay(own) } : { erased: 0 };
    });
    found.catch(() => this.remains.delete(id));
    this.remains.set(id, { version, found });
    return found;
  }

  private async replay(query: Query, marksPerKind?: number): Promise<Activity> {
    const activity = new Activity(marksPerKind);
    for await (const entry of paced(this.sources.ledger.read(query))) activity.apply(entry);
    return activity;
  }
}

/** An open grant counts as later than any other. */
function latestOf({ id, end, deniedBy, requestedAt }: GrantSummary, activity: Activity): number {
  if (!end && deniedBy === undefined) return Number.MAX_SAFE_INTEGER;
  return Math.max(Date.parse(end?.at ?? requestedAt), activity.latest(id));
}

function matches(grant: GrantSummary, filter: LaneFilter): boolean {
  const { id, run, task, subject, targets, approvedBy, deniedBy, end } = grant;
  const people = [subject, approvedBy, deniedBy, end?.by];
  return (
    (filter.grant ?? id) === id &&
    (filter.grants?.includes(id) ?? true) &&
    (filter.run ?? run) === run &&
    (filter.task === undefined || sameTask(filter.task, task)) &&
    (filter.person === undefined || people.includes(filter.person)) &&
    (filter.target === undefined || targets.includes(filter.target))
  );
}

function laneOf(grant: Grant): Omit<Lane, 'attempts_after_end' | 'marks'> {
  const { terms, approval, end } = grant;
  return {
    grant: grant.id,
    task: terms.task,
    purpose: terms.purpose.slice(0, 200),
    actor: grant.actor,
    state: stateOf(grant),
    requested_at: grant.requestedAt,
    approved_at: approval?.at,
    ends_at: approval?.ends.at,
    ended_at: end?.at,
    end_source: end?.source,
    proved: grant.closure?.verified,
    may_still_run: callsLeftRunning(grant) || undefined,
  };
}

import { type Grant, sameTask, stateOf } from '../../core/grants/grant';
import type { GrantSummary } from '../../core/grants/grant-index';
import { findGrants, summarizeGrants } from '../../core/grants/lookup';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { queryOf } from '../../fronts/rpc/handlers/log';
import type { Feature } from '../feature';
import { Activity } from './activity';
import { type Lane, type LaneFilter, mostLanes } from './protocol/methods';

export function timelineFeature(): Feature {
  const activity = new Activity();
  return {
    projections: [activity],
    start: (parts) => ({ handlers: { 'timeline/read': (filter) => lanesOf(filter, activity, parts) } }),
  };
}

/** A period with no more records than this is drawn from the records themselves. */
const mostRead = 3000;

async function lanesOf(filter: LaneFilter & { limit?: number }, activity: Activity, parts: BrokerParts) {
  const { state, shown: ledger, clock } = parts;

  const { since, until } = queryOf(filter, clock.now());
  const isWithin = (from: number, to: number) => from < (until ?? Infinity) && to >= (since ?? 0);
  const found = summarizeGrants(state)
    .filter((grant) => matches(grant, filter))
    .map((grant) => ({ grant, latest: latestOf(grant, activity) }))
    .filter(({ grant, latest }) => isWithin(Date.parse(grant.requestedAt), latest))
    .sort((a, b) => b.latest - a.latest);
  const shown = found.slice(0, filter.limit ?? mostLanes).map(({ grant }) => grant);
  const marksIn = (source: Activity, { id }: { id: string }) =>
    source.marksOf(id).filter(({ from, to }) => isWithin(from, to));

  const isCoarse = () => shown.some((grant) => marksIn(activity, grant).some(({ count }) => count > 1));
  const query = { since, until, grant: filter.grant };
  let source = activity;
  if (until !== undefined && isCoarse() && (await ledger.count(query)) <= mostRead) {
    source = new Activity(mostRead);
    for await (const entry of ledger.read(query)) source.apply(entry);
  }
  const lanes = (await findGrants(parts, shown)).map((grant) => ({
    ...laneOf(grant),
    attempts_after_end: state.grantIndex.get(grant.id)?.attemptsAfterEnd ?? 0,
    marks: marksIn(source, grant),
  }));
  return { lanes, count: found.length };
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
    state: stateOf(grant),
    requested_at: grant.requestedAt,
    approved_at: approval?.at,
    ends_at: approval?.ends.at,
    ended_at: end?.at,
    end_source: end?.source,
    proved: grant.closure?.verified,
  };
}

import { type Grant, sameTask, stateOf } from '../../core/grants/grant';
import type { Records } from '../../store/ledger';
import { type Lane, type LaneFilter, type Mark, mostLanes } from '../../protocol/methods/timeline';
import { parseMoment } from '../../words/time';
import { Activity } from './activity';

/** A period with no more records than this is drawn from the records themselves. */
const mostRead = 3000;

interface Sources {
  /** Newest first. */
  grants: Grant[];
  activity: Activity;
  ledger: Records;
  now: number;
}

export async function lanesOf(
  filter: LaneFilter & { limit?: number },
  { grants, activity, ledger, now }: Sources,
) {
  const since = filter.since === undefined ? undefined : parseMoment(filter.since, now);
  const until = filter.until === undefined ? undefined : parseMoment(filter.until, now);
  const isWithin = (from: number, to: number) => from < (until ?? Infinity) && to >= (since ?? 0);
  const found = grants
    .filter((grant) => matches(grant, filter))
    .map((grant) => ({ grant, latest: isOpen(grant) ? Number.MAX_SAFE_INTEGER : latestOf(grant, activity) }))
    .filter(({ grant, latest }) => isWithin(Date.parse(grant.requestedAt), latest))
    .sort((a, b) => b.latest - a.latest);
  const shown = found.slice(0, filter.limit ?? mostLanes).map(({ grant }) => grant);
  const marksIn = (source: Activity, { id }: Grant) =>
    source.marksOf(id).filter(({ from, to }) => isWithin(from, to));

  const isCoarse = () => shown.some((grant) => marksIn(activity, grant).some(({ count }) => count > 1));
  const query = { since, until, grant: filter.grant };
  let source = activity;
  if (until !== undefined && isCoarse() && (await ledger.count(query)) <= mostRead) {
    source = new Activity(mostRead);
    for await (const entry of ledger.read(query)) source.apply(entry);
  }
  return { lanes: shown.map((grant) => laneOf(grant, marksIn(source, grant))), count: found.length };
}

const isOpen = (grant: Grant) => ['pending', 'active'].includes(stateOf(grant));

function latestOf({ id, end, requestedAt }: Grant, activity: Activity): number {
  return Math.max(Date.parse(end?.at ?? requestedAt), activity.latest(id));
}

function matches({ id, run, terms, approval, deniedBy, end }: Grant, filter: LaneFilter): boolean {
  const people = [terms.subject, approval?.approver, deniedBy, end?.by];
  return (
    (filter.grant ?? id) === id &&
    (filter.run ?? run) === run &&
    sameTask(filter.task ?? terms.task, terms.task) &&
    (filter.person === undefined || people.includes(filter.person)) &&
    (filter.target === undefined || terms.targets.some(({ name }) => name === filter.target))
  );
}

function laneOf(grant: Grant, marks: Mark[]): Lane {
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
    attempts_after_end: grant.attemptsAfterEnd,
    marks,
  };
}

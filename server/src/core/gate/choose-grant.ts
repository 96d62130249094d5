/**
 * The grant for a call that names none. docs/concepts.md has the table. The choice gives no access: the call
 * then goes through every check as if it had named that grant. Pure.
 */
import { orNothing } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import { addressOf } from '../channel';
import { endedSince, type Grant } from '../grants/grant';
import { sameTask } from '../../words/grant';
import type { Refusal } from '../grants/refusals';
import { coverageOf, targetsOf } from '../grants/scope';
import type { Caller } from '../identity/caller';
import type { ParsedCall } from '../rules';
import type { State } from '../state';
import type { Submission } from './call';

const mostNamed = 5;

/** Undefined if no grant has to do with the call. With a `task`, only its grants count. */
export function chooseGrant(
  state: State,
  caller: Caller,
  parse: Submission['parse'],
  { task, askOnce }: { task?: string; askOnce?: boolean },
): Grant | Refusal | undefined {
  const read = (grant: Grant) => orNothing(() => parse(targetsOf(grant, state.registry)));
  const coverage = (grant: Grant) => coverageOf(state, grant, read(grant));
  const covered = (grant: Grant) => (coverage(grant) ?? 'excluded') !== 'excluded';
  const approved = state.grants
    .ownedBy(caller)
    .filter(({ approval, terms }) => approval && (task === undefined || sameTask(terms.task, task)))
    .sort(lastApprovedFirst);
  const [live, ended] = [approved.filter(({ end }) => !end), approved.filter(({ end }) => end)];
  const covering = live.map((grant) => ({ grant, how: coverage(grant) })).filter(({ how }) => how);

  const latest = covering[0]?.grant;
  if (!latest) {
    // With no cover, a live grant still says which of its rules came nearest, and how to widen it.
    const nearest = nearestOnOneTask(live, read);
    if (!askOnce || live.length === 0) return ended.find(covered) ?? nearest;
    if (!nearest) return ambiguous(`You have grants on several tasks: ${named(live)}.`);
    // The call is asked for under that grant, unless it is the work of another task that has ended since.
    return (
      ended.find((grant) => endedSince(grant, nearest) && !onSameTask(grant, nearest) && covered(grant)) ??
      nearest
    );
  }

  if (covering.some(({ grant }) => !onSameTask(grant, latest)))
    return ambiguous(
      `Grants on several tasks cover this call: ${named(covering.map(({ grant }) => grant))}.`,
    );

  // After a revoke, the revoked task's work must not go on under another task's grant.
  const endedMeanwhile = ended.filter((grant) => endedSince(grant, latest) && covered(grant));
  const lost = endedMeanwhile.find((grant) => !onSameTask(grant, latest) && grant.supersededBy !== latest.id);
  if (lost)
    return ambiguous(
      `${named([lost])} covered this call and has ended. ${named([latest])} covers it too, but is for another task.`,
    );
  // The same, where the grant that ended has left memory, so that what it covered is not known.
  if (latest.mustBeNamed)
    return ambiguous(
      `${named([latest])} covers this call, but a grant on another task has ended since its approval.`,
    );

  const targets = [...covering.map(({ grant }) => grant), ...endedMeanwhile].flatMap((grant) =>
    targetsOf(grant, state.registry).filter(({ name }) => name === read(grant)?.target),
  );
  const unclear = checkOnePlace(state, targets, parse);
  if (unclear) return unclear;

  // An exclusion wins, then an `ask` rule, and `[otherwise]` comes last. The checks find each again in the grant that has it.
  const [strictest] = ['excluded', 'ask', 'allow'].flatMap((one) =>
    covering.filter(({ how }) => how === one),
  );
  return strictest?.grant ?? latest;
}

/** A call that leaves out its target, such as a bare path, would go to another place under each grant. */
function checkOnePlace(
  { registry }: State,
  targets: Target[],
  parse: Submission['parse'],
): Refusal | undefined {
  const places = [...new Map(targets.map((one) => [addressOf(one, registry.channels), one])).values()];
  if (places.length < 2 || orNothing(() => parse(places))) return undefined;
  const names = places.slice(0, mostNamed).map(({ name }) => name);
  const hint = `The call could be for ${names.join(' or ')}. Name its target, or its grant.`;
  return { reason: 'grant_ambiguous', hint };
}

/** The latest live grant on the call's target, or else the latest of all. With several tasks, none can be told. */
function nearestOnOneTask(live: Grant[], read: (grant: Grant) => ParsedCall | undefined) {
  const [latest] = live;
  if (!latest || live.some((grant) => !onSameTask(grant, latest))) return undefined;
  return live.find((grant) => grant.terms.targets.some(({ name }) => name === read(grant)?.target)) ?? latest;
}

function lastApprovedFirst(a: Grant, b: Grant): number {
  return (b.approval?.seq ?? 0) - (a.approval?.seq ?? 0);
}

function onSameTask(a: Grant, b: Grant): boolean {
  return sameTask(a.terms.task, b.terms.task);
}

function named(grants: Grant[]): string {
  const names = grants.slice(0, mostNamed).map(({ id, terms }) => `${id} (${terms.task})`);
  return [...names, ...(grants.length > mostNamed ? [`${grants.length - mostNamed} more`] : [])].join(', ');
}

function ambiguous(why: string): Refusal {
  return {
    reason: 'grant_ambiguous',
    hint: `${why} Name the grant of the task that you are working on, if it has one. On the command line, that is --grant.`,
  };
}

/** What a refused agent is told to do next. Everything here is given a refusal, and gives one back. */
import { ignoreReasons } from '../../protocol/errors';
import { droppedRules } from '../../protocol/narrow';
import type { RuleText } from '../../protocol/rule';
import { formatDuration } from '../../words/time';
import type { Endings } from '../grants/endings';
import { type Grant, isOwn, stateOf } from '../grants/grant';
import { deniedHint, endedRefusal, type Refusal } from '../grants/refusals';
import { leftByRestart } from '../grants/restarts';
import { coverageOf, policyOf } from '../grants/scope';
import { requestOf, textsByMode } from '../grants/terms';
import type { Caller } from '../identity/caller';
import { rulesOfRoles } from '../identity/roles';
import { type Decision, decideByPolicy, type ParsedCall, type Policy } from '../rules';
import type { Context, State } from '../state';
import type { Call } from './call';
import { decideOutside, othersOnTask } from './outside';

const minute = 60_000;
const suggestedMs = 30 * minute;
const uncovered = 'No grant of this run covers the call.';

/** For a call that its grant's rules refuse: a request that would cover it, and whether it may be asked for once. */
export function refusalByRules(
  state: State,
  { grant, parsed, redirect, outside }: Call & { grant: Grant; parsed: ParsedCall },
  { reason, hint, nearest, missing }: Extract<Decision, { verdict: 'refuse' }>,
  now: number,
): Refusal {
  const canAsk =
    reason === 'out_of_scope' &&
    !redirect &&
    !outside &&
    decideOutside(policyOf(grant, state), parsed, state.registry, othersOnTask(state, grant)).verdict ===
      'ask';
  return {
    reason,
    hint,
    nearest_rule: nearest,
    request: missing && requestForRest(grant, now, missing),
    can_ask_once: canAsk || undefined,
  };
}

/** For a call that `chooseGrant` found no grant for, with a request that would cover it. */
export function refuseWithoutGrant(
  state: State,
  caller: Caller,
  parsed: ParsedCall,
  askOnce?: boolean,
): Refusal {
  const decision = decideByPolicy(policyWithoutGrant(caller.subject, state), parsed);
  if (decision.verdict !== 'refuse') throw new Error('A call was permitted with no rules.');
  const { reason, hint, missing, offer } = decision;
  if (!missing) return { reason, hint };
  const asked = alreadyAsked(
    state.grants.ownedBy(caller).filter((grant) => coverageOf(state, grant, parsed)),
  );
  if (asked) return { reason, hint: `${uncovered} ${asked}` };
  const sentences = [
    uncovered,
    askOnce && 'Asking for one call takes an active grant.',
    'Request access, with your own task and purpose, and with all that the task needs.',
    offer,
  ];
  return {
    reason,
    hint: sentences.filter(Boolean).join(' '),
    request: {
      task: `${parsed.target}-access`,
      purpose: `Use ${parsed.target}.`,
      duration: formatDuration(Math.min(suggestedMs, state.settings.maxGrantMs)),
      ...textsByMode(missing),
    },
  };
}

/** Permits nothing. Its refusals say which rules a grant would need, or that no grant would help. */
function policyWithoutGrant(subject: string, { subjects, registry }: State): Policy {
  const roles = subjects.rolesOf(subject);
  return {
    catalog: registry,
    rules: [],
    dropped: [],
    roles: roles && { subject, rules: rulesOfRoles(roles, registry, undefined) },
  };
}

/** Adds what the agent's other grants say of its next step. A ledger that cannot be read leaves the refusal as it is. */
export async function withNextStep(
  context: Context,
  endings: Endings,
  call: Call,
  refusal: Refusal,
): Promise<Refusal> {
  const { grant, caller, probe, redirect } = call;
  if (probe || redirect) return refusal;
  if (grant && isOwn(grant, caller)) return afterOwnEnd(context.state, call, grant, refusal) ?? refusal;
  const mayHaveRestarted = grant ? ['grant_ended', 'wrong_run'].includes(refusal.reason) : refusal.request;
  if (!mayHaveRestarted) return refusal;
  // The earlier process may have exited a moment ago. A timer notices that for all runs, so a few are enough here.
  const latest = grant ? [grant] : context.state.grants.open().slice(-10);
  const runs = latest.flatMap(({ run, end }) => (end ? [] : (context.state.runs.get(run) ?? [])));
  if (runs.some((run) => !context.runs.isAlive(run))) endings.endAllDue();
  return { ...refusal, ...(await afterRestart(context, call).catch(ignoreReasons('ledger_unavailable'))) };
}

/** The attempt still counts against the grant that ended, but that must not hide a request made since. */
function afterOwnEnd(state: State, { caller, parsed }: Call, ended: Grant, { reason }: Refusal) {
  if (reason !== 'grant_ended') return undefined;
  const newer = state.grants.ownedBy(caller).filter(({ seq, approval }) => seq > ended.seq && !approval);
  const asked = alreadyAsked(newer.filter((grant) => coverageOf(state, grant, parsed)));
  return asked === undefined ? undefined : endedRefusal(ended, asked);
}

/** A request for the scope that this agent had before it restarted, if the call names that grant or falls under it. */
async function afterRestart(
  context: Context,
  { grant: named, caller, parsed }: Call,
): Promise<Partial<Refusal>> {
  const { state, clock } = context;
  const candidates = named
    ? [named]
    : state.grants.inMemory().filter((grant) => timeLeft(grant, clock.now()) > 0);
  const old = (await leftByRestart(context, caller, candidates))
    .filter(({ terms }) => !state.stops.wasClosed(terms.task))
    .sort((a, b) => b.seq - a.seq)
    .find(
      (grant) =>
        named ?? (!grant.supersededBy && (coverageOf(state, grant, parsed) ?? 'excluded') !== 'excluded'),
    );
  if (!old) return {};

  const why = `${old.id} ended when your earlier process exited.`;
  const successors = state.grants.ownedBy(caller).filter(({ terms }) => terms.supersedes === old.id);
  if (successors.some(({ id }) => id === old.supersededBy))
    return { hint: `${why} Use ${old.supersededBy ?? ''}.`, superseded_by: old.supersededBy };
  if (old.supersededBy) return {};
  const asked = alreadyAsked(successors);
  if (asked) return { hint: `${why} ${asked}`, request: undefined };
  const hint = `${why} If you are still on that task, make this request, which is for the same scope.`;
  return { hint: named ? hint : `${uncovered} ${hint}`, request: requestForRest(old, clock.now()) };
}

/** A request to copy would invite the agent to put the same question to a person again, so this is said in its place. */
function alreadyAsked(requests: Grant[]): string | undefined {
  const pending = requests.findLast((grant) => stateOf(grant) === 'pending');
  if (pending) return `${pending.id} would cover it, but nobody has approved it yet. Wait for it.`;
  const denied = requests.findLast((grant) => stateOf(grant) === 'denied');
  return (
    denied &&
    `Ask the person before you request ${denied.id} again. ${deniedHint(denied.deniedBy ?? '', denied.note)}`
  );
}

/** A request that supersedes the grant, with any more rules, for the time and the calls that it has left. */
function requestForRest(grant: Grant, now: number, more: RuleText[] = []): Refusal['request'] {
  const { id, terms, callsUsed } = grant;
  const same = requestOf({ ...terms, rules: [...terms.rules, ...more] });
  const left = Math.ceil(timeLeft(grant, now) / minute) * minute;
  const duration = left > 0 && left < terms.duration_ms ? formatDuration(left) : same.duration;
  const max_calls = terms.max_calls && Math.max(1, terms.max_calls - callsUsed);
  // A verification action under a dropped rule would make the request invalid.
  const verify = droppedRules(terms).length > 0 ? [] : same.verify;
  return { ...same, duration, max_calls, verify, supersedes: id };
}

function timeLeft({ approval }: Grant, now: number): number {
  return approval ? Date.parse(approval.ends.at) - now : 0;
}

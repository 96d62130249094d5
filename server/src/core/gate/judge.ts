/** The gate's checks, in their order. Pure: a function of the state, the attempt and the time. */
import { credentialFor, noCredential } from '../grants/credential';
import type { Grant } from '../grants/grant';
import { endedRefusal, type Refusal, unapprovedRefusal } from '../grants/refusals';
import { scopeWithRoles } from '../grants/scope';
import type { State } from '../state';
import { requestOf } from '../grants/terms';
import type { Caller } from '../identity/caller';
import { lapseOf } from '../identity/person-token';
import { disabledError } from '../identity/subjects';
import { formatDuration } from '../../words/time';
import type { CurfewError } from '../../protocol/errors';
import type { RuleText } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { decideByPolicy, type Permission } from '../rules';
import type { Credential } from '../targets/registry';
import type { Attempt } from './attempt';

export interface Permit extends Permission {
  grant: Grant;
  target: Target;
  credential: Credential;
  timeoutMs: number;
}

export type Judgment = Permit | ({ verdict: 'refuse' } & Refusal);

/** The caller has settled the grant's deadline in this tick. Limits are the one check left to it. */
export function judge(
  state: State,
  grant: Grant | undefined,
  caller: Caller,
  attempt: Attempt,
  now: number,
): Judgment {
  if (!grant)
    return refuse({ reason: 'grant_unknown', hint: 'There is no such grant. Request access first.' });
  const notOwn = foreign(grant, caller);
  const barred =
    endedRefusal(grant) ??
    unapprovedRefusal(grant) ??
    stopped(state, grant) ??
    notOwn ??
    undelegated(state, caller, now);
  // Why it ended, what replaced it and the approver's note are for its own run alone.
  if (barred && notOwn) return refuse({ ...notOwn, reason: barred.reason, ended_at: barred.ended_at });
  if (barred) return refuse(barred);
  if (attempt.error) return refuse(refusalOf(attempt.error));

  const { call, timeoutMs } = attempt;
  const scope = scopeWithRoles(grant, state);
  const decision = decideByPolicy(scope, call);
  if (decision.verdict === 'refuse') {
    const { reason, hint, nearest, missing } = decision;
    return refuse({ reason, hint, nearest_rule: nearest, request: missing && widened(grant, missing, now) });
  }

  const credential = credentialFor(caller, call.target, state.registry);
  if (!credential) return refuse(refusalOf(noCredential(caller, call.target)));
  const target = state.registry.requireTarget(call.target);
  return { grant, target, credential, timeoutMs, ...decision };
}

export function refusalOf({ reason, message, hint }: CurfewError): Refusal {
  return { reason, hint: hint ? `${message} ${hint}` : message };
}

export function refuse(refusal: Refusal): Judgment {
  return { verdict: 'refuse', ...refusal };
}

function stopped({ stops }: State, grant: Grant): Refusal | undefined {
  const error = stops.refusal(grant.run);
  return error && refusalOf(error);
}

function foreign(grant: Grant, { run, subject }: Caller): Refusal | undefined {
  if (grant.run !== run.run) {
    return {
      reason: 'wrong_run',
      hint: 'The grant belongs to another process or conversation. Each requests its own.',
    };
  }
  if (grant.terms.subject !== subject) {
    return {
      reason: 'not_permitted',
      hint: "The grant is for another person. Request one with this person's token.",
    };
  }
  return undefined;
}

/** A call may have waited since its agent and its person's token were accepted. */
function undelegated(
  { subjects, settings }: State,
  { delegation }: Caller,
  now: number,
): Refusal | undefined {
  if (!delegation) return undefined;
  const { agent, proof } = delegation;
  const error = subjects.get(agent).disabled
    ? disabledError(agent)
    : proof && lapseOf(proof, settings.issuer, now);
  return error && refusalOf(error);
}

/** The same grant with the missing rules, for the time and the calls that it has left. */
function widened(
  { id, terms, approval, callsUsed }: Grant,
  missing: RuleText[],
  now: number,
): Refusal['request'] {
  const same = requestOf({ ...terms, rules: [...terms.rules, ...missing] });
  const minutesLeft = Math.ceil((Date.parse(approval?.ends.at ?? '') - now) / 60_000);
  const duration = formatDuration(Math.min(minutesLeft * 60_000, terms.duration_ms));
  const max_calls = terms.max_calls && Math.max(1, terms.max_calls - callsUsed);
  return { ...same, duration, max_calls, supersedes: id };
}

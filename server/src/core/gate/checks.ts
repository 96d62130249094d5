/** The checks that depend only on the state, the call and the time, in their order. */
import { credentialFor, noCredential, type Caller, lapseOf } from '../identity/caller';
import type { Grant } from '../grants/grant';
import { endedRefusal, type Refusal, refusalOf, unapprovedRefusal } from '../grants/refusals';
import { policyOf } from '../grants/scope';
import type { ApproverIdentity } from '../identity/approvers';
import { disabledError } from '../identity/subjects';
import { decideByPolicy } from '../rules';
import type { State } from '../state';
import { targetDigest } from '../targets/registry';
import { refusalByRules } from './advice';
import type { Call, Permitted } from './call';
import { decideOutside, othersOnTask } from './outside';

/** What is known of a call from earlier on its way. */
export interface Earlier {
  /** Who approved this very call. */
  approver?: ApproverIdentity;
  /** How it was matched before. That stands if the policy is unchanged. */
  permitted?: Permitted;
}

/** If the grant's time has run out, it must have been ended in this same tick. */
export function runChecks(state: State, call: Call, now: number, earlier: Earlier): Permitted | Refusal {
  const barred = call.refusedAlready ?? (call.grant && checkGrant(state, call.grant, call.caller, now));
  if (barred) return barred;
  if (call.flaw) return call.flaw;

  const { grant, caller, parsed, timeoutMs, outside } = call;
  const { approver } = earlier;
  const policy = policyOf(grant, state);
  let { permitted } = earlier;
  if (permitted?.policy !== policy) {
    const decision = outside
      ? decideOutside(policy, parsed, state.registry, othersOnTask(state, grant))
      : decideByPolicy(policy, parsed);
    if (decision.verdict === 'refuse') return refusalByRules(state, call, decision, now);
    const credential = credentialFor(caller, parsed.target, state.registry);
    if (!credential) return refusalOf(noCredential(caller, parsed.target));
    const target = state.registry.requireTarget(parsed.target);
    if (outside && outside.targetDigest !== targetDigest(target))
      return makeItAgain(`The target ${target.name} has changed since the call was made.`);
    permitted = { call, grant, policy, target, credential, timeoutMs, approver, ...decision };
  }
  return checkApprover(state, permitted) ?? permitted;
}

/** Whether the grant is in force, and for this caller. */
function checkGrant(state: State, grant: Grant, caller: Caller, now: number): Refusal | undefined {
  const notOwn = checkOwner(grant, caller);
  const barred =
    endedRefusal(grant) ??
    unapprovedRefusal(grant) ??
    checkStops(state, grant.run) ??
    notOwn ??
    checkDelegation(state, caller, now);
  // Why it ended, what replaced it and the approver's note are for its own run alone.
  return barred && notOwn ? { ...notOwn, reason: barred.reason, ended_at: barred.ended_at } : barred;
}

export function checkStops({ stops }: State, run: string): Refusal | undefined {
  const error = stops.refusal(run);
  return error && refusalOf(error);
}

function checkOwner(grant: Grant, { run, subject }: Caller): Refusal | undefined {
  if (grant.run !== run.run) {
    const hint = 'The grant belongs to another process or conversation. Each requests its own.';
    return { reason: 'wrong_run', hint };
  }
  if (grant.terms.subject !== subject) {
    const hint = "The grant is for another person. Request one with this person's token.";
    return { reason: 'not_permitted', hint };
  }
  return undefined;
}

/** For an agent that acts for a person. The call may have waited since the two were accepted. */
function checkDelegation(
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

/** Keys and roles can change between an approval and the sending. */
function checkApprover(
  { approvers }: State,
  { call, verdict, by, approver }: Permitted,
): Refusal | undefined {
  // A card would show the target's address, which is not where this redirect goes.
  if (!approver) return verdict === 'ask' && call.redirect?.to ? nowNeedsApproval : undefined;
  if (!approvers.canApprove(approver))
    return makeItAgain(`The key with which ${approver.person} approved the call has been removed.`);
  if (verdict === 'ask' && by !== undefined && by !== approver.person)
    return makeItAgain(`${approver.person} approved the call, but only ${by} may approve it now.`);
  return undefined;
}

export const nowNeedsApproval = makeItAgain('The call came to need approval while it was queued.');

function makeItAgain(why: string): Refusal {
  return { reason: 'not_permitted', hint: `${why} Make it again.` };
}

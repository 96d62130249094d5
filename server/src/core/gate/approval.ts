import type { Refusal } from '../grants/refusals';
import type { Approvers } from '../identity/approvers';
import type { Call } from './call';
import type { Permit } from './judge';

/**
 * Why a call that the rules cover lacks a valid approval under the current policy. Roles and keys can
 * change between an approval and the sending, so this is part of every check of the call.
 */
export function approvalRefusal(call: Call, permit: Permit, approvers: Approvers): Refusal | undefined {
  const { approver } = call;
  const asks = permit.verdict === 'ask';
  if (!approver) {
    // A card would show the target's URL, which is not where this redirect goes.
    return asks && call.origin.redirect?.to ? cameToAsk : undefined;
  }
  if (!approvers.canApprove(approver))
    return askAgain(`The key with which ${approver.person} approved the call has been removed.`);
  if (asks && permit.by !== undefined && permit.by !== approver.person)
    return askAgain(`${approver.person} approved the call, but only ${permit.by} may approve it now.`);
  return undefined;
}

export const cameToAsk = askAgain('The call came to need approval while it was queued.');

function askAgain(why: string): Refusal {
  return { reason: 'not_permitted', hint: `${why} Make it again.` };
}

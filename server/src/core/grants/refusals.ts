import type { CallResult } from '../../protocol/call';
import type { EndSource } from '../../protocol/closure';
import type { CurfewError, Reason } from '../../protocol/errors';
import type { Grant } from './grant';

export type Refusal = { reason: Reason; hint: string } & Pick<
  CallResult,
  'ended_at' | 'superseded_by' | 'nearest_rule' | 'request' | 'can_ask_once' | 'retry_after_ms'
>;

export function refusalOf({ reason, message, hint }: CurfewError): Refusal {
  return { reason, hint: hint ? `${message} ${hint}` : message };
}

const endWords: Record<EndSource, string> = {
  expired: 'its time ran out',
  revoked: 'it was revoked',
  task_closed: 'its task was closed',
  run_exited: 'its run exited',
  finished: 'the agent finished',
  superseded: 'a new grant superseded it',
  emergency_stop: 'of an emergency stop',
  lapsed: 'nobody decided the request in time',
  rebooted: 'the machine restarted',
  target_changed: 'a target that it relied on changed',
  preset_changed: 'a preset that it relied on changed',
  subject_disabled: 'its subject was disabled',
  succession: 'the ledger was replaced',
};

export function deniedHint(approver: string, note: string | undefined): string {
  return `Denied by ${approver}${note ? `: ${note}` : '.'}`;
}

const doNotRetry = 'Do not retry. If work remains, ask the person or request a new grant.';

/** Why nothing may be done under a grant that has ended, and the agent's `next` step. */
export function endedRefusal(
  { end, supersededBy }: Pick<Grant, 'end' | 'supersededBy'>,
  next = supersededBy ? `Use ${supersededBy}.` : doNotRetry,
): Refusal | undefined {
  if (!end) return undefined;
  // The agent may not know which item its task was linked to.
  const item = end.by.startsWith('system:tracker:') && end.reason ? `${end.reason} ` : '';
  const hint = `The grant ended because ${endWords[end.source]}. ${item}${next}`;
  return { reason: 'grant_ended', hint, ended_at: end.at, superseded_by: supersededBy };
}

/** Why nothing may be done under a grant that has no approval. */
export function unapprovedRefusal({ id, deniedBy, note, approval }: Grant): Refusal | undefined {
  if (deniedBy !== undefined) return { reason: 'approval_denied', hint: deniedHint(deniedBy, note) };
  return approval
    ? undefined
    : { reason: 'grant_pending', hint: `Nobody has approved it yet. Wait for ${id}.` };
}

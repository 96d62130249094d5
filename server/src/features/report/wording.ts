/** The ledger's codes, in words for someone who has not used Curfew. */
import { byBroker, type End } from '../../core/grants/grant';
import type { EndSource } from '../../protocol/closure';
import type { Reason } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { ActionClass } from '../../protocol/rule';
import { sentence } from '../../words/text';
import { dateAndTime, join, type Line, quote, say } from './line';

type Result = Pick<Event<'call_result'>, 'outcome' | 'remote'> &
  Partial<Pick<Event<'call_result'>, 'sent' | 'status' | 'exit_code'>>;

const outcomes: Record<Result['outcome'], string> = {
  ok: 'Succeeded',
  remote_error: 'Failed',
  denied: 'Refused',
  pending: 'No result yet',
  timeout: 'Timed out',
  cancelled: 'Cancelled',
  transport_error: 'Connection failed',
  partial: 'Cut short',
  unknown: 'Outcome unknown',
};

export function resultWords({ outcome, sent, status, exit_code, remote }: Result): Line {
  const notes = [
    status !== undefined && `status ${status}`,
    Boolean(exit_code) && `exit code ${String(exit_code)}`,
    sent === false && 'nothing was sent',
    remote && (remote === 'stopped' ? 'stopped at the target' : 'may still be running'),
  ];
  return join([outcomes[outcome], ...notes], ', ');
}

const refusals: Partial<Record<Reason, string>> = {
  grant_ended: 'Its grant had ended',
  grant_pending: 'Its grant was not approved yet',
  stopped: 'An emergency stop was in force',
  wrong_run: 'The grant was another agent’s',
  not_permitted: 'A role or a standing rule forbids it',
  out_of_scope: 'The grant does not cover it',
  call_limit: 'The grant had no calls left',
  rate_limit: 'Over the grant’s rate limit',
  approval_denied: 'Its grant was denied',
  approval_expired: 'Nobody approved it in time',
  too_many_pending: 'Too many requests were waiting',
  no_credential: 'No credential for the target',
  invalid_request: 'The call was malformed',
};

export function refusalWords({
  reason,
  approver,
  told_of_successor,
  outside_rules,
}: Event<'call_refused'>): Line {
  if (approver !== undefined)
    return say`Denied by ${quote(approver)}${outside_rules && ', outside the rules'}`;
  if (told_of_successor) return say`Its grant had been replaced, so it was told to use the new one`;
  return [refusals[reason] ?? sentence(reason)];
}

export function tokenAttemptWords({ attempted, token, token_end }: Event<'token_refused'>): Line {
  return say`a ${attempted} with the ${token_end} token ${quote(token)}`;
}

export const effects: Record<ActionClass, string> = {
  read: 'Read',
  reversible: 'Reversible',
  irreversible: 'Irreversible',
  unclassed: 'May write',
};

export const endings: Record<EndSource, string> = {
  expired: 'ran out of time',
  revoked: 'revoked',
  task_closed: 'ended when the task was closed',
  run_exited: 'ended when the agent exited',
  finished: 'handed back by the agent',
  superseded: 'replaced by a newer grant',
  emergency_stop: 'ended by an emergency stop',
  lapsed: 'lapsed with no decision',
  rebooted: 'ended when the machine restarted',
  target_changed: 'ended when a target was changed',
  preset_changed: 'ended when a preset was changed',
  subject_disabled: 'ended when its person or system identity was disabled',
  succession: 'ended when a new ledger was started',
};

/** Such as `Revoked at 2031-04-18 16:12:39 by dana: "Done"`. */
export function endWords({ source, at, by, reason }: End): Line {
  const hasAuthor = by !== byBroker.by && source !== 'finished';
  const author = hasAuthor && say`, by ${quote(by)}`;
  return say`${sentence(endings[source])} at ${dateAndTime(at)}${author}${reason && say`: ${quote(reason)}`}`;
}

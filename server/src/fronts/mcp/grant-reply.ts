/** What an agent reads of grants. */
import type { Ending, GrantView } from '../../protocol/grant';
import { ruleFields } from '../../words/labels';
import { lines, list, type ToolReply, replyBytes, sizeOf } from './reply';

const noteBytes = 3000;
/** So that long purposes do not push grants off a list. */
const listedPurposeBytes = 200;

/** The rules are those that were approved, which may be fewer or stricter than those asked for. */
export function grantText(view: GrantView, offset = 0): string {
  const { state, grant, hint, approver, note } = view;
  const status =
    offset > 0
      ? lines({ state, grant })
      : summaryOf(view) +
        lines({ hint, approver }) +
        lines({ note }, noteBytes) +
        lines({ tracking: view.tracking?.words });
  const rules = ruleFields(view).map((fields) => fields.map((field) => lines(field, Infinity)).join(''));
  const more = 'For the other rules, call status with this grant and next_offset as offset.';
  return status + list(rules, replyBytes - sizeOf(status), { offset, hint: more });
}

/** For a request, no access is a failure. */
export function decisionReply(view: GrantView): ToolReply {
  return { text: grantText(view), failed: view.state === 'denied' || view.state === 'ended' };
}

function summaryOf(view: GrantView, purposeBytes?: number): string {
  const { state, grant, reason, task, purpose, ended_at, end_source, superseded_by, max_calls, closure } =
    view;
  const ends_at = state === 'active' ? view.ends_at : undefined;
  const calls_used = view.approved_at === undefined ? undefined : view.calls_used;
  return (
    lines({
      ...{ state, grant, reason, task, ends_at, ended_at, end_source, superseded_by },
      ...{ calls_used, max_calls, rate_per_min: view.rate_per_min, closure_verified: closure?.verified },
      ...{ ends_when_item_closes: view.tracking?.ends_grant, tracker_closed_at: closure?.tracker_closed_at },
    }) + lines({ purpose }, purposeBytes)
  );
}

export function grantsReply(grants: GrantView[], total: number, offset?: number): ToolReply {
  const isOpen = ({ state }: GrantView) => Number(state === 'active' || state === 'pending');
  const entries = grants
    .sort((a, b) => isOpen(b) - isOpen(a))
    .map((view) => `\n${summaryOf(view, listedPurposeBytes)}`);
  const hint = total === 0 ? 'This run has no grant. Ask for one with request_access.' : undefined;
  const status = lines({ outcome: 'ok', grants: total, hint });
  const more = 'For the rest, give next_offset as offset.';
  return { text: status + list(entries, replyBytes - sizeOf(status), { offset, total, hint: more }) };
}

export function endingReply({ grants, durable }: Ending): ToolReply {
  const warning = durable ? undefined : 'The end holds, but could not be written to the ledger yet.';
  return { text: lines({ outcome: 'ok', warning }) + grants.map((view) => summaryOf(view)).join('\n') };
}

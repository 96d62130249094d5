/** What an agent reads of grants and targets. */
import type { Ending, GrantView } from '../../protocol/grant';
import { ruleFields } from '../../words/labels';
import type { TargetView } from '../../protocol/target';
import { lines, list, type ToolReply, replyBytes, sizeOf } from './reply';

const presetBytes = 3000;
/** So that long purposes do not push grants off a list. */
const listedPurposeBytes = 200;

/** The rules are those that were approved, which may be fewer or stricter than those asked for. */
export function grantText(view: GrantView): string {
  const status =
    summaryOf(view) +
    lines({ hint: view.hint, approver: view.approver, note: view.note, tracking: view.tracking?.words });
  const rules = ruleFields(view).map((fields) => fields.map((field) => lines(field)).join(''));
  return status + list(rules, replyBytes - sizeOf(status));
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

export function grantsReply(grants: GrantView[], total: number): ToolReply {
  const isOpen = ({ state }: GrantView) => Number(state === 'active' || state === 'pending');
  const entries = grants
    .sort((a, b) => isOpen(b) - isOpen(a))
    .map((view) => `\n${summaryOf(view, listedPurposeBytes)}`);
  const hint = total === 0 ? 'This run has no grant. Ask for one with request_access.' : undefined;
  const status = lines({ outcome: 'ok', grants: total, hint });
  return { text: status + list(entries, replyBytes - sizeOf(status), undefined, total) };
}

export function endingReply({ grants, durable }: Ending): ToolReply {
  const warning = durable ? undefined : 'The end holds, but could not be written to the ledger yet.';
  return { text: lines({ outcome: 'ok', warning }) + grants.map((view) => summaryOf(view)).join('\n') };
}

export function targetsReply(all: TargetView[], search = ''): ToolReply {
  const sought = search.toLowerCase();
  const targets = all.filter(({ name, address, environment }) =>
    `${name} ${address} ${environment}`.toLowerCase().includes(sought),
  );
  const hint = all.length === 0 ? 'Ask the person to add a target. An agent cannot.' : undefined;
  const status = lines({ outcome: 'ok', targets: targets.length, hint });
  const presets = new Map(targets.flatMap((target) => target.presets.map((each) => [each.name, each])));
  const usages = [...presets.values()].map(({ usage, summary }) =>
    lines({ preset: `${usage} — ${summary}` }),
  );
  const legend = usages.length > 0 ? `\n${list(usages, presetBytes)}` : '';
  const room = replyBytes - sizeOf(status + legend);
  return { text: status + list(targets.map(targetEntry), room, 'Narrow the list with search.') + legend };
}

const noPosixShell =
  'not POSIX. Each rule is one exact command, sent as written, with no wildcard or preset.';

function targetEntry(target: TargetView): string {
  const { name, channel, address, environment, account, no_posix_shell, presets, marks } = target;
  const marked = (kind: string) =>
    marks.flatMap(({ as, action }) => (as === kind ? action : [])).join('; ') || undefined;
  const names = presets.map((preset) => `@${preset.name}`).join(' ') || undefined;
  const limits = {
    shell: no_posix_shell && noPosixShell,
    never: marked('never'),
    always_ask: marked('always-ask'),
  };
  return `\n${lines({ target: name, tool: channel, address, environment, account, presets: names, ...limits }, 500)}`;
}

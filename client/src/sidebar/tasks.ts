import type { TaskLink } from '../../../server/src/features/trackers/protocol/schema';
import type { GrantView } from '../../../server/src/protocol/grant';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import type { RuleView } from '../../../server/src/protocol/rule';
import { proofPath, verdictWord } from '../../../server/src/words/labels';
import { joined, plural, sentence } from '../../../server/src/words/text';
import { formatTimeLeft, localTime } from '../../../server/src/words/time';
import type { TreeRow } from './rows';

const isActive = ({ state }: GrantView) => state === 'active';

/** Tasks with live grants first, and under each its grants, and under those the run and the rules. */
export function taskRows({ grants, links = [] }: Overview, now: number): TreeRow[] {
  const approved = grants.filter(({ approved_at }) => approved_at !== undefined);
  const ended = approved.filter((grant) => !isActive(grant));
  const [lastEnded] = ended.sort((a, b) => (b.ended_at ?? '').localeCompare(a.ended_at ?? ''));
  const ordered = [...approved.filter(isActive), ...ended];
  return [...new Set(ordered.map(({ task }) => task))].map((task) => {
    const own = ordered.filter((grant) => grant.task === task);
    const live = own.filter(isActive).length;
    const linked = links.filter((link) => link.task === task);
    const unreachable = linked.some(({ state }) => state === 'unreachable');
    return {
      key: task,
      label: task,
      description: joined(
        unreachable && 'tracker unreachable',
        live > 0 ? plural(live, 'live grant') : 'no live grant',
      ),
      kind: live > 0 ? 'task.live' : 'task',
      expanded: live > 0 || own.some((grant) => grant === lastEnded),
      children: [...linked.map((link) => linkRow(link, now)), ...own.map((grant) => grantRow(grant, now))],
    };
  });
}

/** The time that is left, or how the grant ended. */
export function grantStatus(grant: GrantView, now: number): string {
  if (isActive(grant)) return `${formatTimeLeft(grant.ends_at ?? '', now)} left`;
  return sentence(grant.end_source ?? 'ended');
}

function grantRow(grant: GrantView, now: number): TreeRow {
  const { max_calls, calls_used, closure } = grant;
  const calls =
    max_calls === undefined ? plural(calls_used, 'call') : `${calls_used} of ${plural(max_calls, 'call')}`;
  const proof = isActive(grant) ? undefined : proofOf(grant);
  const end = localTime(grant.ended_at ?? grant.ends_at ?? '', now);
  return {
    key: grant.grant,
    label: grantStatus(grant, now),
    description: joined(proof?.words, calls, grant.purpose),
    tooltip: [
      grant.purpose,
      grant.done_when && `Done when: ${grant.done_when}`,
      `Owner: ${grant.owner ?? ''} · Approver: ${grant.approver ?? ''}`,
      `${isActive(grant) ? 'Ends' : 'Ended'} at ${end}`,
      closure?.tracker_closed_at &&
        `Its item closed at ${localTime(closure.tracker_closed_at, now)}, by the tracker's clock`,
      closure && proofPath(closure),
      grant.grant,
    ],
    icon: proof?.icon ?? ['watch', 'charts.green'],
    kind: `grant.${isActive(grant) ? 'active' : closure ? 'closed' : 'ended'}`,
    expanded: isActive(grant) || grant.attempts_after_end > 0,
    children: [...attemptRows(grant), runRow(grant), ...grant.rules.map(ruleRow), ...droppedRows(grant)],
  };
}

function linkRow({ tracker, key, state, problem, answered_at }: TaskLink, now: number): TreeRow {
  return {
    key: `${tracker}:${key}`,
    label: key,
    description: `${state.replace('_', ' ')} · ${tracker}`,
    tooltip: [
      `Closing ${key} in ${tracker} ends this task's grants.`,
      problem,
      problem && answered_at && `Its last good answer came at ${localTime(answered_at, now)}.`,
      problem && "Each grant's deadline still holds.",
    ],
    icon: problem ? ['debug-disconnect', 'list.warningForeground'] : ['link'],
  };
}

function proofOf({ closure }: GrantView): { words: string; icon: TreeRow['icon'] } {
  if (!closure) return { words: 'closing', icon: ['loading~spin'] };
  if (closure.verified) return { words: 'end proved', icon: ['verified'] };
  return { words: 'end not proved', icon: ['unverified', 'list.errorForeground'] };
}

function attemptRows({ attempts_after_end: attempts }: GrantView): TreeRow[] {
  const label = `${plural(attempts, 'attempt')} after the end`;
  return attempts
    ? [{ key: 'attempts', label, description: 'refused', icon: ['warning', 'list.warningForeground'] }]
    : [];
}

function runRow({ run, actor, subject }: GrantView): TreeRow {
  return { key: run, label: actor, tooltip: [actor, `For ${subject}`, run], icon: ['robot'], kind: 'run' };
}

const ruleLooks = {
  allow: { icon: 'check', note: undefined },
  ask: { icon: 'question', note: 'asks each time' },
  refused: { icon: 'circle-slash', note: 'refused' },
};

function ruleRow(view: RuleView, place: number): TreeRow {
  const { text, target, words, warnings, exceptions, refused } = view;
  const { icon, note } = ruleLooks[verdictWord(view)];
  const action = text.replace(`${target} `, '');
  return {
    key: String(place),
    label: action === '**' ? 'Anything else' : action,
    description: joined(target, note, exceptions && !refused && 'with exceptions'),
    tooltip: [text, words, ...warnings],
    icon: [icon],
  };
}

function droppedRows({ excluded = [] }: GrantView): TreeRow[] {
  return excluded.map(({ text, except }) => ({
    key: `dropped ${text}`,
    label: text.slice(text.indexOf(' ') + 1),
    description: `${text.slice(0, text.indexOf(' '))} · dropped`,
    tooltip: [
      text,
      'The approver dropped it, so its calls are refused.',
      ...except.map((kept) => `Except: ${kept}`),
    ],
    icon: [ruleLooks.refused.icon],
  }));
}

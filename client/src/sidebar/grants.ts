import type { GrantView } from '../../../server/src/protocol/grant';
import type { RuleView } from '../../../server/src/protocol/rule';
import { environmentNames, environmentsOf } from '../../../server/src/words/card';
import { callsLeftRunning, endName } from '../../../server/src/words/grant';
import { isReason, proofPath, verdictWord } from '../../../server/src/words/labels';
import { joined, plural } from '../../../server/src/words/text';
import { formatTimeLeft, localTime } from '../../../server/src/words/time';
import type { Row } from './rows';

/** A grant with more rules than this shows fewer, so that it cannot push the other grants out of view. */
const mostRuleRows = 6;
/** Lines a row up with the text of its grant's. */
const noIcon: Row['icon'] = ['blank'];

export const isActive = ({ state }: GrantView) => state === 'active';

/** It has not ended, but every new call is refused. */
export const isOutOfCalls = (grant: GrantView) =>
  isActive(grant) && grant.calls_used >= (grant.max_calls ?? Infinity);

/** Empty if there are none. */
export function leftRunningWords(...grants: GrantView[]): string {
  const count = grants.reduce((sum, grant) => sum + callsLeftRunning(grant), 0);
  return count > 0 ? `${plural(count, 'call')} may still be running` : '';
}

/** Such as `production + staging`, with production first. */
export const environmentsOfGrants = (...grants: GrantView[]) =>
  environmentNames({ environments: environmentsOf(grants.flatMap(({ targets }) => targets)) });

/** What is left of the grant, or how it ended. */
export function grantStatus(grant: GrantView, now: number): string {
  if (isOutOfCalls(grant)) return 'No calls left';
  if (isActive(grant)) return `${formatTimeLeft(grant.ends_at ?? '', now)} left`;
  return endName(grant.end_source);
}

/** A grant's row, followed while it is live by its agent and its rules, and afterwards by any late attempts. */
export function grantRows(grant: GrantView, now: number): Row[] {
  const details = isActive(grant) ? [runRow(grant), ...shortened(ruleRows(grant))] : attemptRows(grant);
  return [grantRow(grant, now), ...details.map((row) => ({ ...row, under: grant.grant }))];
}

function grantRow(grant: GrantView, now: number): Row {
  const { max_calls, calls_used, closure } = grant;
  const calls =
    max_calls === undefined ? plural(calls_used, 'call') : `${calls_used} of ${plural(max_calls, 'call')}`;
  const { words, icon } = lookOf(grant);
  const end = localTime(grant.ended_at ?? grant.ends_at ?? '', now);
  return {
    key: grant.grant,
    label: grantStatus(grant, now),
    description: joined(leftRunningWords(grant), words, environmentsOfGrants(grant), calls, grant.purpose),
    tooltip: [
      grant.purpose,
      grant.done_when && `Done when: ${grant.done_when}`,
      `Agent: ${grant.actor}`,
      `Owner: ${grant.owner ?? ''} · Approver: ${grant.approver ?? ''}`,
      `${isActive(grant) ? 'Ends' : 'Ended'} at ${end}`,
      isOutOfCalls(grant) && 'Its calls are used up, so new ones are refused. Renew it to allow more.',
      callsLeftRunning(grant) > 0 &&
        `${leftRunningWords(grant)}. Check the target: the task’s report says which.`,
      closure?.tracker_closed_at &&
        `Its item closed at ${localTime(closure.tracker_closed_at, now)}, by the tracker's clock`,
      closure && proofPath(closure),
      ...(isActive(grant) ? [] : shortened(ruleRows(grant)).map(lineOf)),
      grant.grant,
    ],
    icon,
    kind: `grant.${isActive(grant) ? 'active' : closure ? 'closed' : 'ended'}`,
  };
}

function lookOf(grant: GrantView): { words?: string; icon: Row['icon'] } {
  if (isOutOfCalls(grant)) return { icon: ['debug-pause', 'list.warningForeground'] };
  if (isActive(grant)) return { icon: ['watch', 'charts.green'] };
  if (!grant.closure) return { words: 'closing', icon: ['loading~spin'] };
  if (!grant.closure.verified)
    return { words: 'end not proved', icon: ['unverified', 'list.errorForeground'] };
  const icon: Row['icon'] =
    callsLeftRunning(grant) > 0 ? ['warning', 'list.warningForeground'] : ['verified'];
  return { words: 'end proved', icon };
}

function attemptRows(grant: GrantView): Row[] {
  const { attempts_after_end: attempts } = grant;
  if (attempts === 0) return [];
  const label = `${plural(attempts, 'attempt')} after the end`;
  const icon: Row['icon'] = ['warning', 'list.warningForeground'];
  return [runRow(grant), { key: 'attempts', label, description: 'refused', icon }];
}

function runRow({ run, actor, subject }: GrantView): Row {
  return { key: run, label: actor, tooltip: [actor, `For ${subject}`, run], icon: noIcon, kind: 'run' };
}

function ruleRows({ rules, excluded = [] }: GrantView): Row[] {
  return [...rules.map(ruleRow), ...excluded.map(droppedRow)];
}

/** A long rule cuts its note off, so any that does not simply allow also has an icon. */
const ruleLooks: Record<ReturnType<typeof verdictWord>, { icon: Row['icon']; note?: string }> = {
  allow: { icon: noIcon },
  ask: { icon: ['question', 'disabledForeground'], note: 'asks each time' },
  refused: { icon: ['circle-slash', 'disabledForeground'], note: 'refused' },
};

function ruleRow(view: RuleView, place: number): Row {
  const { text, target, words, warnings, exceptions } = view;
  const { icon, note } = ruleLooks[verdictWord(view)];
  const action = text.replace(`${target} `, '');
  return {
    key: String(place),
    label: action === '**' ? 'Anything else' : action,
    description: joined(
      target,
      note,
      exceptions?.some(({ verdict }) => !isReason(verdict, view)) && 'with exceptions',
    ),
    tooltip: [text, words, ...warnings],
    icon,
  };
}

function droppedRow({ text, except }: { text: string; except: string[] }): Row {
  return {
    key: `dropped ${text}`,
    label: text.slice(text.indexOf(' ') + 1),
    description: `${text.slice(0, text.indexOf(' '))} · dropped`,
    tooltip: [
      text,
      'The approver dropped it, so its calls are refused.',
      ...except.map((kept) => `Except: ${kept}`),
    ],
    icon: ruleLooks.refused.icon,
  };
}

/** The last row stands for the rules that do not fit, and lists them in its tooltip. */
function shortened(rows: Row[]): Row[] {
  if (rows.length <= mostRuleRows) return rows;
  const rest = rows.slice(mostRuleRows - 1);
  const more = { key: 'more', label: `${rest.length} more rules`, tooltip: rest.map(lineOf), icon: noIcon };
  return [...rows.slice(0, mostRuleRows - 1), more];
}

const lineOf = ({ label, description }: Row) => joined(label, description);

/** How a task's report, a closure record and a bundle's report all open. */
import { counted, number, sentence } from '../../words/text';
import { formatDuration } from '../../words/time';
import type { CallTally } from './calls';
import type { History, ReportedGrant } from './history';
import { dateAndTime, distinct, firstOf, join, type Line, quote, say } from './line';
import { type Warning, warningsOf } from './warnings';
import { endings, endWords } from './wording';

export interface Summary {
  warnings: Warning[];
  /** An empty one is not shown. */
  facts: Record<string, Line>;
}

export const glossary =
  'Curfew lends an AI agent access for one task. A grant is one approved loan of access, a target is a system that it reaches, and a call is one request or command. Times are in UTC.';

const mostNamed = 5;
const longestPurpose = 300;

export function summaryOf(history: History, asOf: string): Summary {
  const { grants, calls, notSearched } = history;
  const approved = grants.filter(({ approval }) => approval);
  const named = (lines: Line[], separator?: string) => firstOf(distinct(lines), mostNamed, separator);
  const none = history.isWhole ? 'None' : 'None in these records';
  const { changes, reads } = calls.counts;
  const refused = [
    calls.refusals.total > 0 && counted(calls.refusals.total, 'call'),
    history.refusedRequests.total > 0 &&
      counted(history.refusedRequests.total, 'request for access', 'requests for access'),
  ].filter((words) => words !== false);
  const late = `${counted(calls.late.total, 'attempt')} to use access that had ended. Nothing was sent`;
  // A request that was not approved is under "Approved by", and would read here as something that was done.
  const telling = approved.length > 0 ? approved : grants;
  const isSomeCalls = history.notRead > 0 && calls.targets.size > 0;
  const places = telling
    .flatMap(({ targets }) => targets)
    .filter(({ name }) => !isSomeCalls || calls.targets.has(name));
  const outside = [...calls.outsideTargets]
    .map(([name, environment]) => ({ name, environment }))
    .filter(({ name }) => !places.some((place) => place.name === name));
  return {
    warnings: warningsOf(history),
    facts: {
      'Asked by': named(grants.map(askerWords), '; '),
      Why: named(
        telling.map(({ terms }) => quote(terms.purpose, longestPurpose)),
        '; ',
      ),
      Where: named(
        [...outside, ...places.sort((a, b) => Number(b.production) - Number(a.production))].map(
          ({ name, environment }) => say`${quote(name)} in ${quote(environment)}`,
        ),
      ),
      'Approved by': approvalWords(history),
      When: periodWords(approved),
      Changes: [changes.all > 0 ? outcomeCounts(changes, ' that could change something') : none],
      Reads: [reads.all > 0 ? outcomeCounts(reads, '') : none],
      Refused: [refused.join(' and ') || none],
      'How it ended': endingWords(approved),
      'After the end': approved.some(({ end }) => end)
        ? [calls.late.total > 0 ? late : none.replace('None', 'No attempts')]
        : [],
      Proof: proofWords(approved),
      Erased: erasedWords(history),
      'Not searched': firstOf(notSearched, mostNamed, '; '),
      'As of': [dateAndTime(asOf)],
    },
  };
}

export function askerWords({ actor, terms, proposedBy }: ReportedGrant): Line {
  const agent = say`${quote(actor)}, acting for ${quote(terms.subject)}`;
  return proposedBy === undefined ? agent : say`${quote(proposedBy)}, on behalf of ${agent}`;
}

function outcomeCounts({ all, failed, unknown }: CallTally['counts']['reads'], kind: string): string {
  const outcomes = Object.entries({
    succeeded: all - failed - unknown,
    failed,
    'with no known outcome': unknown,
  });
  const words = outcomes.filter(([, count]) => count > 0).map(([name, count]) => `${number(count)} ${name}`);
  return `${counted(all, 'call')}${kind}: ${words.join(', ')}`;
}

function approvalWords({ grants, calls }: History): Line {
  const byPeople = countBy(grants, ({ approval }) =>
    approval?.role === undefined ? approval?.approver : undefined,
  );
  const people = [...new Set([...byPeople.keys(), ...calls.approvals.keys()])].map((person) => {
    const [whole, single] = [byPeople.get(person), calls.approvals.get(person)];
    const what = [whole && counted(whole, 'grant'), single && counted(single, 'single call')];
    return say`${quote(person)} (${what.filter(Boolean).join(' and ')})`;
  });
  const roles = [...countBy(grants, ({ approval }) => approval?.role)].map(
    ([role, count]) => say`the role ${quote(role)}, with nobody present (${counted(count, 'grant')})`,
  );
  const others = countBy(grants, ({ approval, standing }) => {
    if (approval) return undefined;
    return standing === 'denied'
      ? 'denied'
      : standing === 'pending'
        ? 'waiting for a decision'
        : 'never decided';
  });
  const approvers = [...people, ...roles];
  if (approvers.length + grants.length === 0) return [];
  const undecided = [...others].map(([fate, count]) => `${counted(count, 'request')} ${fate}`);
  return join([approvers.length > 0 ? firstOf(approvers, mostNamed) : 'Nobody', ...undecided], '; ');
}

/** From the first approval to the last end. */
function periodWords(approved: ReportedGrant[]): Line {
  const [from] = approved.map(({ approval }) => approval?.at ?? '').sort();
  const until = approved
    .map(({ end }) => end?.at ?? '')
    .sort()
    .at(-1);
  if (!from) return [];
  if (!until || approved.some(({ end }) => !end)) return say`From ${dateAndTime(from)}`;
  const length = formatDuration(Date.parse(until) - Date.parse(from));
  return say`From ${dateAndTime(from)} to ${dateAndTime(until)} (${length})`;
}

/** The latest end in full, and the other grants by kind. */
function endingWords(approved: ReportedGrant[]): Line {
  const last = approved
    .flatMap(({ end }) => end ?? [])
    .sort((a, b) => a.at.localeCompare(b.at))
    .at(-1);
  const fates = countBy(approved, ({ end, standing }) => {
    if (end) return endings[end.source];
    return standing === 'active' ? 'still live' : 'no longer usable, with no end on record';
  });
  if (approved.length <= 1) return last ? endWords(last) : [...fates.keys()].map(sentence);
  const all = [...fates].map(([fate, count]) => `${number(count)} ${fate}`).join('; ');
  return say`Of ${counted(approved.length, 'grant')}, ${all}${last && say`. The latest end: ${endWords(last)}`}`;
}

function proofWords(approved: ReportedGrant[]): Line {
  const over = approved.filter(({ standing }) => standing !== 'active');
  const verdicts = countBy(over, ({ closure, isCurrent }) => {
    if (closure?.verified) return 'proved: Curfew itself tried the ended grant, and was refused';
    if (closure) return 'not proved: Curfew’s own try did not show that access had ended';
    return isCurrent
      ? 'not proved yet: Curfew tries once the last call has finished'
      : 'not proved: the ledger was replaced first';
  });
  const lines = [...verdicts].map(([verdict, count]) =>
    approved.length === 1 ? sentence(verdict) : `${counted(count, 'end')} ${verdict}`,
  );
  return join(lines, '. ');
}

function erasedWords({ erased, faults, grants }: History): Line {
  const succeeded = grants.reduce((sum, { closure }) => sum + (closure?.calls_succeeded ?? 0), 0);
  const parts = [
    erased.records > 0 &&
      `${counted(erased.records, 'whole record')}, with any transcript of them (before that, ${counted(succeeded, 'call')} had been counted as successful)`,
    erased.protected > 0 && `the commands and URLs of ${counted(erased.protected, 'call')}`,
    erased.diagnostic > 0 && `the timings and error text of ${counted(erased.diagnostic, 'call')}`,
    erased.capture > 0 && `the transcript of ${counted(erased.capture, 'call')}`,
  ];
  const cause =
    erased.records > 0 && faults.size > 0 ? 'Retention or the fault has taken' : 'Retention has erased';
  return parts.some(Boolean) ? say`${cause} ${join(parts, '; ')}` : say`Nothing`;
}

/** How many items have each key. One with no key is not counted. */
function countBy<T>(items: T[], keyOf: (item: T) => string | undefined): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of items.map(keyOf)) if (key !== undefined) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

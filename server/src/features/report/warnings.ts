/** What a reader must act on or allow for, before the summary. */
import { counted, number } from '../../words/text';
import type { CallRow } from './calls';
import type { Groups } from './groups';
import type { History, ReportedGrant } from './history';
import { dateAndTime, join, type Line, quote, say } from './line';

export interface Warning {
  headline: string;
  advice: Line;
  items: Line[];
}

const mostNamed = 5;

/** The most urgent comes first. */
export function warningsOf({ grants, calls, erased, notRead, faults }: History): Warning[] {
  const { changes, reads } = calls.unsettled;
  const unproved = grants.filter(({ closure }) => closure?.verified === false);
  const live = grants.filter(({ standing }) => standing === 'active');
  const each = (some: ReportedGrant[], words: (grant: ReportedGrant) => string) =>
    withRest(
      some.slice(0, mostNamed).map((grant) => say`${quote(grant.id)}${words(grant)}`),
      some.length,
    );
  return [
    changes.total + reads.total > 0 && {
      headline: `${counted(changes.total + reads.total, 'call')} may still be running, or ended unseen.`,
      advice: say`Check at the target before you repeat or undo anything.`,
      items: callLines(changes, reads),
    },
    unproved.length > 0 && {
      headline: `Curfew could not prove the end of ${counted(unproved.length, 'grant')}.`,
      advice: say`Run ${quote('curfew stop')}, and investigate.`,
      items: each(unproved, () => ''),
    },
    live.length > 0 && {
      headline: `${counted(live.length, 'grant is', 'grants are')} still live.`,
      advice: say`The agent can make more calls than this page shows.`,
      items: each(live, ({ approval }) => `, until ${dateAndTime(approval?.ends.at ?? '')}`),
    },
    calls.waiting.total > 0 && {
      headline: `${counted(calls.waiting.total, 'call is', 'calls are')} waiting for approval.`,
      advice: say`Nothing is sent until a person agrees.`,
      items: callLines(calls.waiting),
    },
    faults.size > 0 && {
      headline: 'Records may be missing, because a ledger has a fault.',
      advice: say`The figures and lists here count only what could be read.`,
      items: [...faults].map(
        ([ledger, fault]) => say`${ledger ? quote(ledger) : 'The current ledger'}: ${quote(fault)}`,
      ),
    },
    erased.records > 0 &&
      faults.size === 0 && {
        headline: `Retention has erased ${counted(erased.records, 'record')}.`,
        advice: say`The figures and lists here count only what is left.`,
        items: [],
      },
    notRead > 0 && {
      headline: `This leaves out ${counted(notRead, 'other record')} of the same grants.`,
      advice: say`The figures here count only the records that were selected.`,
      items: [],
    },
  ].filter((warning) => warning !== false);
}

function callLines(...lists: Groups<CallRow>[]): Line[] {
  const lines = lists.flatMap((list) =>
    list
      .list()
      .map(({ first: { time, action, target = '', outcome, id = '' } }) =>
        join(
          [say`${action} on ${quote(target)}, from ${dateAndTime(time)}`, outcome, say`Call ${quote(id)}`],
          '. ',
        ),
      ),
  );
  return withRest(
    lines,
    lists.reduce((sum, { total }) => sum + total, 0),
  );
}

const withRest = (lines: Line[], total: number) =>
  total > lines.length ? [...lines, say`and ${number(total - lines.length)} more`] : lines;

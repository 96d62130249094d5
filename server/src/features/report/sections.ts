/** The parts that a task's report and a closure record share. */
import type { Closure } from '../../protocol/closure';
import { proofPath } from '../../words/labels';
import { counted, number } from '../../words/text';
import type { CallRow } from './calls';
import type { Group, Groups } from './groups';
import type { History } from './history';
import { dateAndTime, join, type Line, quote, say } from './line';
import { type Blocks, facts, list, paragraph, section, table, warning } from './markdown';
import { glossary, type Summary } from './summary';

export function opening({ warnings, facts: named }: Summary): Blocks {
  return [
    ...warnings.flatMap(({ headline, advice, items }) => warning(headline, advice, items)),
    ...section('Summary', [facts(named), paragraph(glossary)]),
  ];
}

/** Leaves out the date if all the records are of one day. */
export function timeIn({ seen }: History, iso: string): string {
  return seen.from.slice(0, 10) === seen.until.slice(0, 10) ? iso.slice(11, 19) : dateAndTime(iso);
}

export function periodIn(history: History, { first, until }: Group<{ time: string }>): string {
  const [from, to] = [timeIn(history, first.time), timeIn(history, until)];
  return from === to ? from : `${from} to ${to}`;
}

export const recordOf = ({ seq, ledger }: CallRow) => (ledger ? `${seq} (earlier ledger)` : String(seq));

/** Says how many are in no row, and how to list them. */
export function leftOut(count: number, command: string): Blocks {
  return paragraph(count > 0 && say`Not listed here: ${number(count)} more. See ${quote(command)}.`);
}

/** Calls that are alike share a row. `command` lists them all. */
export function alikeCalls(
  history: History,
  calls: Groups<CallRow>,
  outcome: string,
  command: string,
): Blocks {
  const rows = calls.list();
  const hasManyAgents =
    new Set([...history.grants, ...rows.map(({ first }) => first)].map(({ actor }) => actor)).size > 1;
  return [
    ...table(rows, {
      Time: (row) => periodIn(history, row),
      Count: ({ count }) => number(count),
      Agent: ({ first }) => hasManyAgents && quote(first.actor ?? ''),
      Target: ({ first }) => quote(first.target ?? ''),
      Call: ({ first }) => first.action,
      [outcome]: ({ first }) => join([first.outcome, first.error], ': '),
      // An agent reads the attempts after its grant's end, and knows a call by its id.
      ...(calls === history.calls.late
        ? { 'First call': ({ first }: Group<CallRow>) => quote(first.id ?? '') }
        : { Record: ({ first }: Group<CallRow>) => recordOf(first) }),
    }),
    ...leftOut(calls.leftOut, command),
  ];
}

/** `log` is the command that lists the same records. */
export function lateAttempts(history: History, log: string): Blocks {
  const { late } = history.calls;
  const none = history.isWhole ? 'None so far.' : 'None in these records.';
  return section('Attempts after the end', [
    paragraph(late.total === 0 && none),
    alikeCalls(history, late, 'Why it was refused', `${log} --outcome denied`),
  ]);
}

export function corrections({ corrections: made }: History, log: string): Blocks {
  return section('Corrections', [
    list(made.list().map(({ first }) => first.words)),
    leftOut(made.leftOut, log),
  ]);
}

export function proofLines(closure: Closure): Line[] {
  const tries = closure.proofs.map(
    ({ channel, call, reason, target = '', operation = '', earlier_success }) => {
      if (!call) return say`No try could be made over ${channel} (${quote(reason)}).`;
      const earlier = earlier_success
        ? say`The same action had succeeded in ${quote(earlier_success)}.`
        : 'That action had never succeeded under the grant.';
      return say`Curfew tried ${quote(operation)} on ${quote(target)}, and was answered ${quote(reason)} in ${quote(call)}. ${earlier}`;
    },
  );
  const path = proofPath(closure);
  const { count, root } = closure.records;
  return [
    ...tries,
    ...(path ? [[path]] : []),
    say`The ${counted(count, 'record')} that the grant had by then have the Merkle root ${quote(root)}, so an export cannot leave one out unseen.`,
  ];
}

export function trackerWords({ tracker_closed_at }: { tracker_closed_at?: string } = {}): string | undefined {
  return tracker_closed_at && `The task's item closed at ${tracker_closed_at}, by the tracker's clock`;
}

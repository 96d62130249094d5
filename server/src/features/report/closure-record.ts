/** One grant's closure as Markdown, with what has happened since. */
import type { Closure } from '../../protocol/closure';
import type { GrantView } from '../../protocol/grant';
import type { History } from './history';
import { dateAndTime, join, quote, say } from './line';
import { facts, list, page, paragraph, section, title } from './markdown';
import type { ReportedRule } from './rules';
import { corrections, lateAttempts, opening, proofLines, trackerWords } from './sections';
import { summaryOf } from './summary';
import { resultWords } from './wording';

interface ClosureRecord {
  grant: GrantView;
  rules: ReportedRule[];
  closure: Closure;
  history: History;
  asOf: string;
  /** Only an auditor sees corrections. */
  isForAuditor: boolean;
}

export function closureRecord({ grant, rules, closure, history, asOf, isForAuditor }: ClosureRecord): string {
  const log = `curfew log --grant ${grant.grant}`;
  const dropped = (grant.excluded ?? []).map(({ text, except }) =>
    join(
      [text, ...except].map((rule) => quote(rule, Infinity)),
      ', except ',
    ),
  );
  const inFlight = closure.in_flight.map((call) => say`${quote(call.call)}: ${resultWords(call)}`);
  const derived = closure.derived.map(({ kind, serial, lapses_at }) => {
    const lapses = lapses_at ? dateAndTime(lapses_at) : 'an unknown time';
    return say`${quote(kind)}${serial && say`, serial ${quote(serial)}`}, valid until ${lapses}`;
  });
  return page(
    title(say`Closure of ${quote(grant.grant)}`),
    opening(summaryOf(history, asOf)),
    section('Grant', [
      facts({
        Task: quote(grant.task),
        Purpose: quote(grant.purpose),
        'Done when': quote(grant.done_when ?? ''),
        Owner: quote(grant.owner ?? ''),
        Run: quote(grant.run),
        'Ended by': quote(grant.ended_by ?? ''),
        Tracker: trackerWords(closure),
      }),
    ]),
    isForAuditor ? corrections(history, log) : [],
    section('Rules', [list(rules.map(({ verdict, text }) => say`${verdict} ${quote(text, Infinity)}`))]),
    section('Dropped by the approver', [list(dropped)]),
    section('In flight at the end', [paragraph(inFlight.length === 0 && 'Nothing.'), list(inFlight)]),
    lateAttempts(history, log),
    section('Proof', [list(proofLines(closure))]),
    section('Credentials that were made for this grant', [list(derived)]),
    section('What this does not prove', [list(closure.not_proved)]),
  );
}

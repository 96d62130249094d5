/** One page for a postmortem, across all of a task's grants. */
import { droppedRules } from '../../protocol/narrow';
import { counted, number, quoteWord } from '../../words/text';
import type { CallRow } from './calls';
import type { Groups } from './groups';
import type { History, ReportedGrant } from './history';
import { dateAndTime, firstOf, join, type Line, quote, say } from './line';
import { type Blocks, facts, list, page, paragraph, section, table, title } from './markdown';
import {
  alikeCalls,
  corrections,
  lateAttempts,
  leftOut,
  opening,
  periodIn,
  proofLines,
  recordOf,
  timeIn,
  trackerWords,
} from './sections';
import { askerWords, summaryOf } from './summary';
import { effects, endWords } from './wording';

const outsideWords = { once: ', once, outside the rules', added: ', outside the rules, adding to them' };

const mostGrants = 50;
const mostRules = 20;
const longestRule = 300;

interface TaskPage {
  task: string;
  history: History;
  asOf: string;
  /** Who revealed its commands and URLs. */
  revealedBy?: string;
  /** Why whole grants, of any task, are no longer there. */
  grantsGone?: string;
  /** What else a reader should know is not on the page. */
  notes: Line[];
}

export async function taskReport({ task, history, asOf, revealedBy, grantsGone, notes }: TaskPage) {
  const log = `curfew log --task ${quoteWord(task)}`;
  const { warnings, facts: named } = summaryOf(history, asOf);
  const { failures, reads, revealedReads } = history.calls;
  const commands =
    revealedBy === undefined
      ? say`Hidden, so each call shows only its route or program. To see them, run ${quote(`curfew report ${quoteWord(task)} --reveal`)}, or Reveal Task Report in the editor`
      : say`Revealed to ${quote(revealedBy)}, which the ledger has recorded`;
  const older = grantsGone && `An older grant of this task would not show: ${grantsGone}`;
  const shown = {
    ...named,
    Erased: join([named.Erased, older], '. '),
    'Commands and URLs': history.seen.concealed > 0 ? commands : [],
  };
  const notProved = history.grants.flatMap(({ closure }) => closure?.not_proved ?? []);
  return page(
    title(say`Report on ${quote(task)}`),
    opening({ warnings, facts: shown }),
    corrections(history, log),
    changes(history, log),
    section('Failures', [alikeCalls(history, failures, 'Outcome', `${log} --kind call_result`)]),
    refusals(history, log),
    section('Reads', [byOperation(history, reads, `${log} --kind call_intent`)]),
    history.grants.some(({ end, approval }) => end && approval) ? lateAttempts(history, log) : [],
    await grants(history, task),
    section('Each different read', [
      table(revealedReads.list(), {
        Time: (row) => periodIn(history, row),
        Count: ({ count }) => number(count),
        Target: ({ first }) => quote(first.target ?? ''),
        Call: ({ first }) => first.action,
      }),
      leftOut(revealedReads.leftOut, `${log} --kind call_intent --reveal`),
    ]),
    section('What this does not show', [
      list([
        'Anything that did not go through Curfew.',
        say`Bodies, input and output, and query values that no rule names. A revealed URL that ends in ${quote('…')} had such values.`,
        ...[...history.captured].map(
          ([name, count]) =>
            say`The transcript ${quote(name)}, which has all of those for ${counted(count, 'call')}. Until it ends, its readers see it in the timeline, or with ${quote('curfew capture read CALL')}.`,
        ),
        ...notes,
      ]),
    ]),
    section('What this does not prove', [list([...new Set(notProved)])]),
  );
}

function changes(history: History, log: string): Blocks {
  const { approved, changes: others, otherChanges } = history.calls;
  const rows = [...approved.list(), ...others.list()]
    .map(({ first }) => first)
    .sort((a, b) => a.time.localeCompare(b.time) || a.seq - b.seq);
  const hasManyAgents = new Set(rows.map(({ actor }) => actor)).size > 1;
  return section('Changes', [
    paragraph(
      rows.length > 0 && 'Each call that could change something, and each that a person approved singly.',
    ),
    table(rows, {
      Time: ({ time }) => timeIn(history, time),
      Agent: ({ actor = '' }) => hasManyAgents && quote(actor),
      Target: ({ target = '' }) => quote(target),
      Call: ({ action }) => action,
      Effect: ({ effect }) => (effect ? effects[effect] : 'Not on record'),
      Approved: ({ approver, effect, outside }) =>
        approver === undefined
          ? effect && 'With the grant'
          : say`By ${quote(approver)}${outside && outsideWords[outside]}`,
      Outcome: ({ outcome }) => outcome,
      Record: recordOf,
    }),
    paragraph(
      otherChanges.total > 0 &&
        say`Those are the first ${number(rows.length)}. The other ${number(otherChanges.total)} are counted by kind below, and ${quote(`${log} --kind call_intent`)} lists each.`,
    ),
    byOperation(history, otherChanges, `${log} --kind call_intent`),
  ]);
}

function byOperation(history: History, calls: Groups<CallRow>, command: string): Blocks {
  return [
    ...table(calls.list(), {
      Time: (row) => periodIn(history, row),
      Count: ({ count }) => number(count),
      Target: ({ first }) => quote(first.target ?? ''),
      'Route or program': ({ first }) => quote(first.operation ?? '', longestRule),
    }),
    ...leftOut(calls.leftOut, command),
  ];
}

function refusals(history: History, log: string): Blocks {
  const { refusedRequests, calls } = history;
  return section('Refusals', [
    alikeCalls(history, calls.refusals, 'Why it was refused', `${log} --outcome denied`),
    paragraph(
      refusedRequests.total > 0 && 'Curfew also refused these requests for access, with nobody asked.',
    ),
    table(refusedRequests.list(), {
      Time: (row) => periodIn(history, row),
      Count: ({ count }) => number(count),
      Agent: ({ first }) => quote(first.actor),
      'Asked for': ({ first }) => ruleList(first.rules),
      Reason: ({ first }) => quote(first.reason),
    }),
    leftOut(refusedRequests.leftOut, `${log} --kind request_refused`),
  ]);
}

/** If there are too many, the latest are shown. The warnings name any that is live or not proved. */
async function grants(history: History, task: string): Promise<Blocks> {
  const all = history.grants;
  const first = Math.max(0, all.length - mostGrants);
  const command = `curfew grant list --all --task ${quoteWord(task)} --limit ${all.length}`;
  const sections = [];
  for (const [at, grant] of all.slice(first).entries())
    sections.push(await grantSection(grant, first + at + 1));
  return section('Grants', [
    paragraph(
      first > 0 &&
        say`These are the latest ${number(mostGrants)} of ${counted(all.length, 'grant')}. See ${quote(command)}.`,
    ),
    ...sections,
  ]);
}

async function grantSection(grant: ReportedGrant, place: number): Promise<Blocks> {
  const { id, terms, approval, deniedBy, note = '', end, closure, standing } = grant;
  const rules = await grant.rules();
  const given = (wanted: string) =>
    approval && ruleList(rules.filter(({ verdict }) => verdict === wanted).map(({ text }) => text));
  const approver = approval?.role
    ? say`under the role ${quote(approval.role)}, with nobody present`
    : say`by ${quote(approval?.approver ?? '')}`;
  const unfinished = {
    pending: 'Waiting for a decision',
    active: 'Still live',
    stranded: 'No longer usable, with no end on record',
  };
  const content = facts({
    Purpose: quote(terms.purpose),
    'Done when': quote(terms.done_when ?? ''),
    Asked: say`At ${dateAndTime(grant.requestedAt)}, by ${askerWords(grant)}`,
    Replaces: quote(terms.supersedes ?? ''),
    'Rules added for the call': quote(terms.widened_for ?? ''),
    Targets: firstOf(
      grant.targets.map(
        ({ name, environment, address, account }) =>
          say`${quote(name)} in ${quote(environment)} (${quote(address)}${account && say`, account ${quote(account)}`})`,
      ),
      mostRules,
    ),
    'Asked for': !approval && ruleList(rules.map(({ text }) => text)),
    'With no prompt': given('allow'),
    'Asking each time': given('ask'),
    'Always refused': given('refused'),
    'Dropped by the approver': ruleList(droppedRules(terms)),
    Approved:
      approval && say`At ${dateAndTime(approval.at)}, ${approver}, until ${dateAndTime(approval.ends.at)}`,
    Denied: deniedBy && say`By ${quote(deniedBy)}`,
    'Approver’s note': quote(note),
    State: standing !== 'ended' && standing !== 'denied' && unfinished[standing],
    End: end && endWords(end),
    'Ended through': quote(end?.via ?? ''),
    Tracker: trackerWords(end),
    Proof: closure && join([closure.verified ? 'Proved.' : 'Not proved.', ...proofLines(closure)]),
  });
  return section(say`${number(place)}. ${quote(id)}`, [content], '###');
}

const ruleList = (texts: string[]) =>
  firstOf(
    texts.map((text) => quote(text, longestRule)),
    mostRules,
  );

/** The part of a bundle that people read. It has no script and loads nothing. */
import type { Event, EventKind } from '../../../protocol/events';
import { droppedRules } from '../../../protocol/narrow';
import { keyId } from '../../../protocol/signing';
import type { Checkpoint } from '../../../verify/checkpoint';
import { proofPath } from '../../../words/labels';
import { plural } from '../../../words/text';
import { formatDuration } from '../../../words/time';
import type { History, ReportedGrant } from '../../report/history';
import { distinct, firstOf, quote } from '../../report/line';
import { type ReportedRule, rulesAsWritten } from '../../report/rules';
import { glossary, summaryOf } from '../../report/summary';
import type { ExportGaps, Selection } from '../protocol/schema';
import type { ExportedRecord } from '../reading';
import { facts, html, type Html, style, time, value, words } from './html';
import { recordRow, correctionNotes, link } from './report-records';
import type { EarlierCheckpoint, Section } from './section';

interface BundleReport {
  selection: Selection;
  exported: ExportedRecord;
  verifierKey: string;
  head: Checkpoint;
  earlier: EarlierCheckpoint[];
  /** The earlier ledgers that it has records of. */
  earlierLedgers: Section[];
  /** Of the records that the bundle has. */
  history: History;
  milestones: AsyncIterable<ExportedRecord>;
  records: AsyncIterable<ExportedRecord>;
}

const mostTasks = 5;

const line = ({ markup }: Html) => `${markup}\n`;

export async function* writeReport(report: BundleReport): AsyncGenerator<string> {
  yield line(heading(report));
  yield line(summary(report));
  yield line(provenance(report));

  const grants = new Map<unknown, ExportedRecord[]>();
  for await (const record of report.milestones)
    grants.set(record.grant, [...(grants.get(record.grant) ?? []), record]);
  if (grants.size > 0) yield '<h2>Grants</h2>\n';
  const reported = new Map<unknown, ReportedGrant>(report.history.grants.map((each) => [each.id, each]));
  for (const [grant, records] of grants)
    yield line(grantSection(grant, records, await reported.get(grant)?.rules()));

  yield '<h2>Records</h2><table><tr><th>No.</th><th>Time (UTC)</th><th>Event</th><th>Details</th></tr>\n';
  let ledger: string | undefined;
  for await (const record of report.records) {
    if (record.in_ledger !== ledger) yield line(ledgerRow((ledger = record.in_ledger)));
    yield line(recordRow(record));
  }
  yield '</table>\n';

  yield line(checkpoints(report));
  yield line(limits);
}

function ledgerRow(name: string | undefined): Html {
  const title = name === undefined ? 'In the current ledger' : html`In the earlier ledger ${value(name)}`;
  // prettier-ignore
  return html`<tr><th colspan="4">${title}</th></tr>`;
}

/** What the file lacks, or cannot prove, because a ledger was damaged and a new one begun. */
function gaps({ exported, earlierLedgers }: BundleReport): Html {
  const { incomplete = [], notes = [] } = exported as ExportGaps;
  const unproved = earlierLedgers.flatMap(({ earlier, seqs, head }) => {
    const count = seqs.filter((seq) => seq >= (head?.size ?? 0)).length;
    if (count === 0) return [];
    return `No checkpoint proves ${plural(count, 'record')} of ${earlier?.name ?? ''} in this file, from number ${head?.size ?? 0} on. For those there is only the word of the broker that exported them.`;
  });
  const lines = [...incomplete, ...unproved, ...notes];
  if (lines.length === 0) return html``;
  const headline =
    incomplete.length > 0 ? 'This file may not be whole.' : 'The store has had an earlier ledger.';
  // prettier-ignore
  return html`<aside class="warning"><p><strong>${headline}</strong></p>
    <ul>${lines.map((text) => html`<li>${text}</li>`)}</ul></aside>`;
}

function heading({ selection: { grant, task, case: held, calls = [] } }: BundleReport): Html {
  const [what, name] = Object.entries({ grant, task, case: held }).find(
    ([, given]) => given !== undefined,
  ) ?? [plural(calls.length, 'call')];
  // prettier-ignore
  return html`<html lang="en"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <meta name="viewport" content="width=device-width">
    <title>Evidence for ${what} ${name}</title><style>${style}</style>
    <h1>Evidence for ${what} ${value(name)}</h1>`;
}

function summary(report: BundleReport): Html {
  const { history, exported, selection } = report;
  const tasks = selection.calls ? distinct(history.grants.map(({ terms }) => quote(terms.task))) : [];
  const { warnings, facts: named } = summaryOf(history, exported.time);
  // prettier-ignore
  const warned = warnings.map(({ headline, advice, items }) => html`<aside class="warning">
    <p><strong>${headline}</strong> ${words(advice)}</p>
    ${items.length > 0 && html`<ul>${items.map((item) => html`<li>${words(item)}</li>`)}</ul>`}</aside>`);
  const shown = Object.entries({ Task: firstOf(tasks, mostTasks), ...named }).map(
    ([label, text]) => [label, text.length > 0 && words(text)] as const,
  );
  // prettier-ignore
  return html`${warned}${gaps(report)}<h2>Summary</h2>${facts(Object.fromEntries(shown))}<p class="dim">${glossary}</p>`;
}

function provenance({ exported, head, verifierKey }: BundleReport): Html {
  // prettier-ignore
  return html`<h2>This file</h2>
    ${facts({
      Exported: html`${time(exported.time)} UTC by ${value(exported.by)}`,
      Reason: value(exported.reason),
      'Protected values': exported.revealed ? 'Included' : 'Withheld',
      Ledger: value(head.origin),
      'Verifier key': value(verifierKey),
    })}
    <aside>
      <p><strong>Check this file before you rely on it.</strong> Anyone can edit a page. This command needs no secret,
      and fails if the report or the evidence inside it has changed:</p>
      <p><code>curfew audit verify THIS_FILE --key VERIFIER_KEY</code></p>
      <p class="dim">Take the key from a witness or from the store's owner, not from this page.</p>
    </aside>`;
}

function checkpoints({ earlier, earlierLedgers, head }: BundleReport): Html {
  const location = ({ witness, given }: EarlierCheckpoint) => {
    if (!witness) return given ? 'Given by the person who exported' : 'Kept in the store';
    const verb = witness.timestamp ? 'Timestamped by' : 'Sent to the witness';
    return html`${verb} ${value(witness.name)} at ${time(witness.at)}`;
  };
  const row = ({ size, root }: Checkpoint, where: unknown) =>
    html`<tr>
      <td>${size}</td>
      <td>${where}<br /><code class="dim">${Buffer.from(root, 'hex').toString('base64')}</code></td>
    </tr>`;
  const ofEarlierLedgers = earlierLedgers.map((section) => {
    const of = html`Of the earlier ledger ${value(section.earlier?.name)}`;
    const older = section.checkpoints.map((each) => row(each, html`${of}: ${location(each)}`));
    return [...older, section.head && row(section.head, html`${of}: its last good one`)];
  });
  // prettier-ignore
  return html`<h2>Checkpoints</h2>
    <p>Each is the ledger's signed word on its first so many records. The bundle proves that each ledger's last extends its others.</p>
    <table><tr><th>Records</th><th>Where it is, and its root</th></tr>
    ${ofEarlierLedgers}
    ${earlier.toSorted((a, b) => a.size - b.size).map((each) => row(each, location(each)))}
    ${row(head, 'Made for this export')}</table>`;
}

// prettier-ignore
const limits = html`<h2>What this does not show</h2><ul>
  <li>Anything that did not go through Curfew.</li>
  <li>Bodies and output. A record holds only their size and digest.</li>
  <li>That a grant without a closure has no other records, or that a task or case has no other grants.</li>
  <li>Records that retention has erased. The check says whether a closed grant lacks any.</li>
  <li>That someone with every key did not rewrite the ledger, unless a checkpoint above is also held elsewhere.</li></ul>`;

type RecordOf<K extends EventKind> = ExportedRecord & Event<K>;

/** One grant at a glance: what was asked, who allowed it, and whether it ended. */
function grantSection(grant: unknown, records: ExportedRecord[], worked?: ReportedRule[]): Html {
  const find = <K extends EventKind>(kind: K) =>
    records.find((each): each is RecordOf<K> => each.kind === kind);
  const [requested, approved, denied] = [
    find('grant_requested'),
    find('grant_approved'),
    find('grant_denied'),
  ];
  const [ended, closed] = [find('grant_ended'), find('grant_closed')];
  const terms = (approved ?? requested)?.terms;
  const dropped = terms ? droppedRules(terms) : [];
  const rules = worked ?? (terms && rulesAsWritten(terms));
  const [first] = records;
  const unended = first?.in_ledger
    ? 'With its ledger, which was replaced'
    : approved && html`<span class="bad">Not by this export.</span> Due at ${time(approved.ends.at)}`;
  const list = facts({
    Task: value(first?.task),
    Purpose: value(terms?.purpose),
    'Done when': value(terms?.done_when),
    Owner: value(terms?.owner),
    Agent: html`${value(first?.actor)} for ${value(first?.subject)}, run ${value(first?.run)}`,
    [approved ? 'Rules' : 'Asked for']: rules?.map(
      ({ verdict, text }) => html`<div>${verdict} ${value(text)}</div>`,
    ),
    Dropped: dropped.length > 0 && dropped.map((text) => html`<div>${value(text)}</div>`),
    Length: terms && formatDuration(terms.duration_ms),
    Approved: approved && decision(approved),
    Denied: denied && decision(denied),
    Ended: ended
      ? html`${time(ended.ended_at)}: ${value(ended.source)}, by ${value(ended.by)} ${link(ended)}`
      : !denied && unended,
    'Item closed': ended?.tracker_closed_at && html`${time(ended.tracker_closed_at)}, by the tracker's clock`,
    Proof: closed && proofPath(closed.closure),
    Closure: closed && closure(closed),
  });
  return html`<section>
    <h3>${value(grant)}</h3>
    ${list}${records.map(correctionNotes)}
  </section>`;
}

function decision(record: RecordOf<'grant_approved'> | RecordOf<'grant_denied'>): Html {
  const how = record.approval
    ? html`by ${value(record.approver)}, signed with ${value(keyId(record.approval.public_key))}`
    : html`with nobody present, under the role ${value(record.role)}`;
  return html`${time(record.time)} ${how} ${link(record)}`;
}

/** It gives no count of attempts after the end: the closure's own is as old as the closure, and the summary has them all. */
function closure(record: RecordOf<'grant_closed'>): Html {
  const verdict = record.closure.verified
    ? html`<span class="good">Curfew's own try after the end was refused.</span>`
    : html`<span class="bad">Curfew could not show that access had ended.</span>`;
  return html`${verdict} ${link(record)}`;
}

/** The part of a bundle that people read. It has no script and loads nothing. */
import type { Checkpoint } from '../../../verify/checkpoint';
import type { Selection } from '../protocol/schema';
import type { ExportedRecord } from '../reading';
import type { EarlierCheckpoint } from './checkpoints';
import { facts, html, type Html, style, time, value } from './html';
import { grantSection } from './report-grants';
import { recordRow } from './report-records';

interface BundleReport {
  selection: Selection;
  exported: ExportedRecord;
  verifierKey: string;
  head: Checkpoint;
  earlier: EarlierCheckpoint[];
  milestones: AsyncIterable<ExportedRecord>;
  records: AsyncIterable<ExportedRecord>;
}

const line = ({ markup }: Html) => `${markup}\n`;

export async function* writeReport(report: BundleReport): AsyncGenerator<string> {
  yield line(heading(report));

  const grants = new Map<unknown, ExportedRecord[]>();
  for await (const record of report.milestones)
    grants.set(record.grant, [...(grants.get(record.grant) ?? []), record]);
  if (grants.size > 0) yield '<h2>Grants</h2>\n';
  for (const [grant, records] of grants) yield line(grantSection(grant, records));

  yield '<h2>Records</h2><table><tr><th>No.</th><th>Time (UTC)</th><th>Event</th><th>Details</th></tr>\n';
  for await (const record of report.records) yield line(recordRow(record));
  yield '</table>\n';

  yield line(checkpoints(report));
  yield line(limits);
}

function heading({ selection, exported, head, verifierKey }: BundleReport): Html {
  const [what, name] = Object.entries<unknown>(selection).find(([, given]) => given !== undefined) ?? [];
  // prettier-ignore
  return html`<html lang="en"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <meta name="viewport" content="width=device-width">
    <title>Evidence for ${what} ${name}</title><style>${style}</style>
    <h1>Evidence for ${what} ${value(name)}</h1>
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

function checkpoints({ earlier, head }: BundleReport): Html {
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
  // prettier-ignore
  return html`<h2>Checkpoints</h2>
    <p>Each is the ledger's signed word on its first so many records. The bundle proves that the last extends the others.</p>
    <table><tr><th>Records</th><th>Where it is, and its root</th></tr>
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

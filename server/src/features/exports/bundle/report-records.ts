/** A record as a row of the report: what matters in a line or two, and every field behind a click. */
import type { Enrolment } from '../../../protocol/approver';
import type { ProcessInfo } from '../../../protocol/run';
import { submittedText } from '../../../words/call';
import { sentence } from '../../../words/text';
import type { ExportedRecord } from '../reading';
import { facts, html, type Html, time, value } from './html';

const names: Record<string, string | undefined> = {
  genesis: 'Ledger begun',
  call_held: 'Call waiting',
  call_intent: 'Call allowed',
  call_result: 'Call finished',
};

type Place = Pick<ExportedRecord, 'seq' | 'in_ledger'>;

/** Each ledger numbers its records from 0. */
const anchor = ({ seq, in_ledger }: Place) => `${in_ledger ?? 'record'}-${seq}`;

export const link = (place: Place) => html`<a href="#${anchor(place)}">(record ${place.seq})</a>`;

export function recordRow(record: ExportedRecord): Html {
  const { seq, time: when, kind, corrections, concealed, erased, ...fields } = record;
  const name = names[kind] ?? sentence(kind);
  const alarming = (record.class === 'denial' && !record.probe) || kind === 'proof_failed';
  const absent = [
    concealed.length > 0 && html`<div class="dim">Withheld: ${concealed.join(', ')}</div>`,
    erased.length > 0 && html`<div class="dim">Erased by retention: ${erased.join(', ')}</div>`,
  ];
  const all = facts(Object.fromEntries(Object.entries(fields).map(([field, held]) => [field, value(held)])));
  // prettier-ignore
  return html`<tr id="${anchor(record)}"><td>${seq}</td><td>${time(when)}</td>
    <td class="event ${alarming && 'bad'}">${name}</td>
    <td>${record.call === undefined ? otherSummary(record) : callSummary(record)}${correctionNotes(record)}
    <details><summary>All fields</summary>${all}${absent}</details></td></tr>`;
}

export function correctionNotes({ corrections = [], in_ledger }: ExportedRecord): Html[] {
  return corrections.map(
    ({ field, reading, by, reason, seq }) =>
      html`<div class="correction">
        <strong>Corrected</strong> by ${value(by)}: ${value(field)} should read ${value(reading)}, because
        ${value(reason)} ${link({ seq, in_ledger })}
      </div>`,
  );
}

/** Each label with its value, where there is one. */
function phrases(named: Record<string, unknown>): Html {
  const given = Object.entries(named).filter(([, held]) => held !== undefined);
  return html`<div>
    ${given.map(([label, held], index) => html`${index > 0 && ' · '}${label} ${value(held)}`)}
  </div>`;
}

function callSummary(record: ExportedRecord): Html {
  const { kind, target, operation, channel, actor, subject, approver, credential, outcome, status, reason } =
    record;
  const action = html`${value(target ?? channel)} ${value(submittedText(record.protected) ?? operation)}`;
  if (kind === 'call_result') {
    const codes = { outcome, status, 'exit code': record.exit_code, 'at the target': record.remote };
    return html`<div>${action}</div>
      ${phrases(codes)}`;
  }
  if (record.probe)
    return html`<div>${action}</div>
      ${phrases({ "the broker's own attempt, answered": reason })}`;
  const outside = record.outside_rules ? 'the rules' : undefined;
  const allowedBy = record.mode === 'allow' ? 'under a grant from' : 'approved by';
  const decider = kind === 'call_refused' ? 'denied by' : allowedBy;
  return html`<div>
      ${action}${record.concealed.includes('protected') && html` <span class="dim">(values withheld)</span>`}
    </div>
    ${phrases({ outside, by: actor, for: subject, reason, [decider]: approver, credential })}`;
}

function otherSummary(record: ExportedRecord): Html {
  const { kind, grant, run, actor, approver, by, source, reason } = record;
  if (kind === 'run_started') {
    const { executable, script, user } = record.process as ProcessInfo;
    return phrases({ agent: actor, run, executable, script, user });
  }
  if (kind === 'approver_enrolled') {
    const { person, duties } = record.enrolment as Enrolment;
    return phrases({ key: record.key, of: person, duties: duties.join(', '), by });
  }
  const { case: name, original, field, origin, key, serial } = record;
  const task = grant === undefined ? record.task : undefined;
  return phrases({
    grant,
    task,
    case: name,
    record: original,
    field,
    key,
    origin,
    serial,
    source,
    by: approver ?? by ?? (kind.includes('request') ? actor : undefined),
    reason,
  });
}

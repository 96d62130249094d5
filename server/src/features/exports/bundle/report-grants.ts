/** One grant at a glance: what was asked, who allowed it, and whether it ended. */
import { proofPath } from '../../../words/labels';
import { formatDuration } from '../../../words/time';
import { droppedRules } from '../../../protocol/narrow';
import type { Event, EventKind } from '../../../protocol/events';
import { keyId } from '../../../protocol/signing';
import { plural } from '../../../words/text';
import type { ExportedRecord } from '../reading';
import { facts, html, type Html, time, value } from './html';
import { correctionNotes, link } from './report-records';

type RecordOf<K extends EventKind> = ExportedRecord & Event<K>;

export function grantSection(grant: unknown, records: ExportedRecord[]): Html {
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
  const [first] = records;
  const stillOpen =
    approved && html`<span class="bad">Not by this export.</span> Due at ${time(approved.ends.at)}`;
  const list = facts({
    Task: value(first?.task),
    Purpose: value(terms?.purpose),
    'Done when': value(terms?.done_when),
    Owner: value(terms?.owner),
    Agent: html`${value(first?.actor)} for ${value(first?.subject)}, run ${value(first?.run)}`,
    Rules: terms?.rules.map(({ mode, text }) => html`<div>${mode} ${value(text)}</div>`),
    Dropped: dropped.length > 0 && dropped.map((text) => html`<div>${value(text)}</div>`),
    Length: terms && formatDuration(terms.duration_ms),
    Approved: approved && decision(approved),
    Denied: denied && decision(denied),
    Ended: ended
      ? html`${time(ended.ended_at)}: ${value(ended.source)}, by ${value(ended.by)} ${link(ended.seq)}`
      : stillOpen,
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
  return html`${time(record.time)} ${how} ${link(record.seq)}`;
}

function closure({
  closure: { verified, calls_succeeded, denied_after_end },
  seq,
}: RecordOf<'grant_closed'>): Html {
  const verdict = verified
    ? html`<span class="good">The broker's own attempt after the end was refused.</span>`
    : html`<span class="bad">The broker could not show that access had ended.</span>`;
  return html`${verdict} ${plural(calls_succeeded, 'call')} had succeeded, and ${denied_after_end} came too
  late ${link(seq)}`;
}

/** A row in a person's words, and the text in which a search looks for a word. */
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { isLateAttempt } from '../../../server/src/words/grant';
import { joined, sentence } from '../../../server/src/words/text';
import { callOf, isWrite, recordOf, type Row, textOf } from './rows';
import { moment } from './time';
import { type RecordWords, wordsFor } from './words';

export interface RowWords extends RecordWords {
  /** Set for a call, whose row shows this and not its title. `operation` has no protected value in it. */
  call?: { target?: string; operation?: string };
  /** What makes it stand out. */
  badges: { text: string; tone: 'write' | 'approval' | 'quiet'; hint: string }[];
}

const effects: Partial<Record<string, string>> = {
  reversible: 'It changes something, and can be undone',
  irreversible: 'It changes something, and cannot be undone',
};

/** With `isRaw`, the row is one record and not a whole call. */
export function rowWords(row: Row, isRaw = false): RowWords {
  const { lead } = row;
  const words = wordsFor(lead);
  if (isRaw || callOf(lead) === undefined) return { ...words, badges: [] };

  const badges: RowWords['badges'] = [];
  if (isWrite(row)) {
    const hint = effects[String(recordOf(row.records, 'call_intent')?.effect)] ?? 'It may change something';
    badges.push({ text: 'Write', tone: 'write', hint });
  }
  const approver = textOf(recordOf(row.records, 'call_approved')?.approver);
  if (approver)
    badges.push({ text: 'Approved', tone: 'approval', hint: `${approver} approved this one call` });
  if (row.records.some(({ outside_rules }) => outside_rules))
    badges.push({
      text: 'Outside rules',
      tone: 'write',
      hint: 'No rule covered it, and the agent asked for this one call',
    });
  if (lead.redirect_of)
    badges.push({
      text: 'Redirect',
      tone: 'quiet',
      hint: 'The target redirected one of the agent’s calls here',
    });
  const call = { target: textOf(lead.target), operation: operationOf(lead) };
  return { ...words, ...outcomeOf(lead, words), call, badges };
}

/** No rule gave a refused call a route, and a command that cannot be read has no program. */
function operationOf({ operation }: LogRecord): string | undefined {
  const text = textOf(operation);
  return text === 'shell' ? '(shell syntax)' : text?.replace(/^[A-Z]+$/, '$& …');
}

function outcomeOf(last: LogRecord, { result }: RecordWords): Partial<RecordWords> {
  const { kind, outcome, reason, remote } = last;
  if (kind === 'call_refused') {
    if (last.told_of_successor) return { result: 'Not sent · grant renewed' };
    if (reason === 'approval_denied') return { result: joined('Denied', textOf(last.approver)) };
    return {
      result: joined('Refused', isLateAttempt(last) ? 'after the end' : String(reason).replaceAll('_', ' ')),
    };
  }
  if (kind === 'call_result') {
    if (remote === 'may_still_run') return { result: 'May still be running' };
    const word = outcome === 'ok' ? 'OK' : outcome === 'remote_error' ? 'Failed' : sentence(String(outcome));
    return { result: joined(word, result !== outcome && result) };
  }
  // It may be under way, or the record of its outcome may be damaged or erased. These words are true either way.
  return kind === 'call_held'
    ? { title: 'No decision on record', result: 'Asked · no decision' }
    : { icon: 'ellipsis', tone: 'warning', title: 'No outcome on record', result: 'Started · no outcome' };
}

const texts = new WeakMap<LogRecord, string>();

/** In lower case: all that the row shows, all that its records' own rows would, and their fields. */
export function searchedText(row: Row, isRaw: boolean): string {
  const { title, result, call, badges } = rowWords(row);
  // The row of a proof does not show what its probes tried, and must not pass for one of those calls.
  const records = row.records.filter((record) => isRaw || !record.probe || record === row.lead);
  const own = [title, result, call?.operation, ...badges.map(({ text }) => text)].join('\n').toLowerCase();
  return [own, ...records.map(textOfRecord)].join('\n');
}

function textOfRecord(record: LogRecord): string {
  let text = texts.get(record);
  if (text === undefined) {
    const { hash, time, seq, concealed, erased, closure, ...fields } = record;
    const { icon, tone, ...words } = wordsFor(record);
    texts.set(record, (text = [moment(time), ...textsIn([words, fields])].join('\n').toLowerCase()));
  }
  return text;
}

/** Random bytes and clock readings would match short words by chance. So would ids, which match only whole. */
const opaque = /^(salt|digest|signature|approval|root|key|correlation|boot|sha256)$|_(ms|at)$/;
const ids = ['grant', 'run', 'call'];

function textsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  if (!(value instanceof Object)) return [];
  return Object.entries(value).flatMap(([name, member]) =>
    opaque.test(name) || ids.includes(name) ? [] : textsIn(member),
  );
}

/** Whether the word is the whole id of the row's grant, run or call. */
export const hasId = ({ records }: Row, word: string) =>
  records.some((record) => ids.some((name) => record[name] === word));

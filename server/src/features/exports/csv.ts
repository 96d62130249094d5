/** RFC 4180, in which a spreadsheet finds no formula and changes no id into a number or a date. */
import { visible } from '../../words/text';
import type { ExportedRecord } from './reading';

/** `other` holds the remaining fields as JSON. New columns go at the end. */
const columns = [
  ...['seq', 'time', 'kind', 'class', 'task', 'grant', 'call', 'run', 'subject', 'actor', 'approver', 'by'],
  ...['channel', 'target', 'environment', 'destination', 'operation', 'credential', 'mode', 'outcome'],
  ...['reason', 'status', 'exit_code', 'correlation', 'protected', 'diagnostic', 'corrections', 'holds'],
  ...['erased', 'hash', 'other', 'in_ledger'],
];

/** Where lists are separated by semicolons, a spreadsheet starts a cell after each, whatever the quotes. */
const formula = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const number = /^[\d\s.,:/%$()eE+-]+$/;
/** A ticket such as `DEC-12` would become a date. */
const dateOrTruth =
  /^\s*(true|false)\s*$|^[\d\s.,/-]*(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[\d\s.,/-]*$/i;

/** The byte order mark makes Excel read UTF-8. */
export const csvHeading = `\uFEFF${columns.join(',')}\r\n`;

export function csvRow(record: ExportedRecord): string {
  const other = Object.entries(record).filter(([name]) => !columns.includes(name) && name !== 'concealed');
  const fields: Record<string, unknown> = { ...record, other: Object.fromEntries(other) };
  return `${columns.map((name) => cell(fields[name])).join(',')}\r\n`;
}

function cell(value: unknown): string {
  if (typeof value === 'number') return String(value);
  const json = JSON.stringify(value ?? {});
  if (json === '{}' || json === '[]') return '';
  const text = visible(typeof value === 'string' ? value : json).replace(formula, "$1'");
  return `"${number.test(text) || dateOrTruth.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}

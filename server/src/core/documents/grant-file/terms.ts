import { formatDuration, parseDuration, parseTime } from '../../../words/time';
import { sameTask } from '../../../words/grant';
import { Label, Prose } from '../../../protocol/declare';
import { invalid } from '../../../protocol/errors';
import type { GrantFile } from '../../../protocol/grant-file';
import { quoted } from '../../rules/catalog';
import type { GrantFileText } from './source';

type FileTerms = Omit<GrantFile, 'allow' | 'ask' | 'verify'>;

/** All that a file says beside its rules. Members that it leaves out are absent. */
export function readTerms(source: GrantFileText, now: number): FileTerms {
  source.attempt(source.one('version'), (text) => {
    if (text !== '1') throw invalid('This release reads version 1 of grant files.', 'Update Curfew.');
  });
  source.attempt(source.one('closure_required'), (text) => {
    if (!yes.test(text)) throw invalid('Every grant gets a closure.', 'Write true, or remove the line.');
  });
  const terms: FileTerms = {
    task: readTask(source),
    purpose: source.attempt(source.one('purpose'), readProse),
    owner: source.attempt(source.one('owner'), readLabel),
    done_when: source.attempt(source.one('done_when'), readProse),
    ...readEnd(source, now),
    max_calls: source.attempt(source.one('max_calls'), readCount),
    rate: source.attempt(source.one('rate'), readRate),
  };
  return Object.fromEntries(Object.entries<unknown>(terms).filter(([, value]) => value !== undefined));
}

const yes = /^(true|yes|on)$/i;

/** A file has the limits of a request. A longer task could not be closed, searched for or held by its name. */
function within(schema: typeof Label, text: string): string {
  if (schema.safeParse(text).success) return text;
  throw invalid(`This is over ${String(schema.maxLength)} characters.`, 'Shorten it.');
}
const readLabel = (text: string) => within(Label, text);
const readProse = (text: string) => within(Prose, text);

function readTask(source: GrantFileText): string | undefined {
  const task = source.attempt(source.one('task'), readLabel);
  const closing = source.attempt(source.one('ends_on_task_close'), (text) => {
    if (/^(false|no|off)$/i.test(text))
      throw invalid('A grant always ends with its task.', 'Name the task here.');
    if (yes.test(text)) return undefined;
    if (task !== undefined && !sameTask(task, text))
      throw invalid('This is not the task that task names.', 'Keep one.');
    return readLabel(text);
  });
  return task ?? closing;
}

function readEnd(source: GrantFileText, now: number): Pick<FileTerms, 'duration' | 'ends_at'> {
  const length = source.one('duration');
  const entry = source.one('ends_at');
  if (length && entry) source.error(entry.span, 'The file gives both duration and ends_at.', 'Keep one.');
  const end = source.attempt(entry, readTime);
  const given = source.attempt(length, (text) => formatDuration(parseDuration(text)));
  if (!entry || end === undefined) return { duration: given };
  if (end > now) return { ends_at: new Date(end).toISOString() };

  const start = source.attempt(source.one('created_at'), readTime);
  if (start === undefined || start >= end) return { ends_at: new Date(end).toISOString() };
  const duration = formatDuration(end - start);
  source.warn(entry.span, `This time has passed, so the file asks for the same length again: ${duration}.`);
  return { duration };
}

function readTime(text: string): number {
  if (/^\d{4}-\d\d-\d\d([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?$/i.test(text)) {
    throw invalid(
      `${quoted(text)} has no time zone, so it means another moment in each place.`,
      'End it with Z for UTC, or with an offset: 2031-04-18T18:30:00+02:00.',
    );
  }
  return parseTime(text.replace(/ ?UTC$/i, 'Z').replace(/ ?([+-]\d\d):?(\d\d)$/, '$1:$2'));
}

function readCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw invalid(`${quoted(text)} is not a count.`, 'Give a whole number above zero, in digits alone.');
}

function readRate(text: string): string {
  const count = /^([1-9]\d{0,8}) ?\/ ?min$/i.exec(text)?.[1];
  if (count) return `${count}/min`;
  throw invalid(`${quoted(text)} is not a rate.`, 'Give calls a minute, such as 30/min.');
}

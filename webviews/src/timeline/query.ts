/** What the toolbar is set to, and what that asks of the ledger. */
import { invalid } from '../../../server/src/protocol/errors';
import { parseMoment } from '../../../server/src/words/time';
import { isWrite, type Row } from './rows';

interface RowKind {
  /** A row has a record of one of these kinds. */
  records?: string[];
  /** What else must be true of it. No index knows this. */
  test?: (row: Row) => boolean;
}

const ofCalls = ['call_held', 'call_approved', 'call_intent', 'call_result', 'call_refused'];

export const rowKinds = {
  Everything: {},
  Calls: { records: ofCalls },
  Writes: { records: ofCalls, test: isWrite },
  Failures: { records: ofCalls, test: ({ lead }) => lead.kind === 'call_result' && lead.outcome !== 'ok' },
  Refusals: { records: ['call_refused', 'request_refused', 'token_refused', 'grant_denied'] },
  Approvals: { records: ['grant_approved', 'grant_denied', 'call_approved'] },
  Grants: {
    records: [
      'grant_requested',
      'grant_approved',
      'grant_denied',
      'grant_ended',
      'grant_closed',
      'task_closed',
    ],
  },
} satisfies Record<string, RowKind>;

const hour = 3_600_000;
export const lengths = {
  'Any time': undefined,
  'Last 15 minutes': hour / 4,
  'Last hour': hour,
  'Last 24 hours': 24 * hour,
  'Last 7 days': 7 * 24 * hour,
  'Last 30 days': 30 * 24 * hour,
};

/** In milliseconds. With no `until`, it runs on as time passes. */
export interface Period {
  since?: number;
  until?: number;
}

export interface Filters {
  search: string;
  kind: keyof typeof rowKinds;
  length: keyof typeof lengths;
  /** When `length` was chosen. */
  chosenAt: number;
  /** The ranges that were dragged out, the latest last. */
  picked: Required<Period>[];
  /** The name of an earlier ledger. */
  ledger?: string;
  /** A row for each record, and not for each call. */
  isRaw?: boolean;
}

/** It leaves the ledger and the kind of list as they are. */
export const noFilters: Filters = {
  search: '',
  kind: 'Everything',
  length: 'Any time',
  chosenAt: 0,
  picked: [],
};

/** What may come before a colon, besides `since` and `until`. */
const fieldNames = [
  'task',
  'target',
  'person',
  'agent',
  'grant',
  'run',
  'call',
  'outcome',
  'identifier',
  'case',
] as const;
export type Fields = Partial<Record<(typeof fieldNames)[number], string>>;

const failed = ['remote_error', 'timeout', 'cancelled', 'transport_error', 'partial', 'unknown'];

/** The outcomes on record that `outcome:` stands for. It takes the list's own words as well. */
export function outcomesOf(typed: string): string[] {
  const word = typed.toLowerCase();
  if (word === 'failed') return failed;
  if (word === 'refused') return ['denied'];
  if (['ok', 'denied', ...failed].includes(word)) return [word];
  throw invalid(
    `There is no outcome “${typed.slice(0, 40)}”.`,
    `Use ok, refused or failed, or one of: ${failed.join(', ')}.`,
  );
}

/** Everything in it must hold of a row. */
export interface Query {
  fields: Fields;
  words: string[];
  kind: RowKind;
  period: Period;
  ledger?: string;
  isRaw: boolean;
}

/** A typed time, the menu and a drag all narrow the period, and none overrides another. */
export function queryOf(filters: Filters, now: number): Query {
  const { search, kind, length, chosenAt, picked, ledger, isRaw = false } = filters;
  const { named, words } = parseSearch(search);
  const { since: typedSince, until: typedUntil, ...fields } = named;
  if (fields.outcome !== undefined) outcomesOf(fields.outcome);
  const since = typedSince === undefined ? undefined : timeOf(typedSince, now);
  const dayEnd = since === undefined ? new Date(now).setHours(24, 0, 0, -1) : since + 24 * hour;
  const until = typedUntil === undefined ? undefined : timeOf(typedUntil, now, dayEnd);
  const ms = lengths[length];
  const range: Period = picked.at(-1) ?? { since: ms && chosenAt - ms };
  const tightest = (pick: typeof Math.max, ...times: (number | undefined)[]) => {
    const given = times.filter((time) => time !== undefined);
    return given.length > 0 ? pick(...given) : undefined;
  };
  const period = {
    since: tightest(Math.max, since, range.since),
    until: tightest(Math.min, until, range.until),
  };
  return { fields, words, kind: rowKinds[kind], period, ledger, isRaw };
}

const timeOfDay = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?)(?::([0-5]\d))?(?::([0-5]\d))? ?([ap]m)?$/i;

/** A time of day is in the zone that the rows are shown in. With no date, it is the last such time up to `latest`. */
function timeOf(text: string, now: number, latest = now): number {
  const daysAgo = ['today', 'yesterday'].indexOf(text.toLowerCase());
  if (daysAgo >= 0) return new Date(now).setHours(-24 * daysAgo, 0, 0, 0);
  const [, day, hours, minutes, seconds = 0, half] = timeOfDay.exec(text) ?? [];
  const isClock = (minutes ?? half) !== undefined && Number(hours) <= (half ? 12 : 23);
  try {
    if (!isClock) return parseMoment(text, now);
    const date = new Date(day ? parseMoment(day, now) : latest);
    const hours24 = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
    date.setHours(hours24, Number(minutes ?? 0), Number(seconds), 0);
    return day || date.getTime() <= latest ? date.getTime() : date.setDate(date.getDate() - 1);
  } catch {
    throw invalid(
      `“${text.slice(0, 40)}” is not a time.`,
      'Write it as 12:18, 3pm, 2h, yesterday, 2031-04-18 or 2031-04-18T12:18.',
    );
  }
}

const [mostCharacters, mostWords] = [2000, 12];
const names = [...fieldNames, 'since', 'until'] as const;
const termPattern = /(?:([a-z]+):)?(?:"((?:[^"\\]|\\.)*)"|(\S+))/gi;

/** Reads `task:INC-482 person:"Ada L" restart` as named values, and words that name no field. */
function parseSearch(search: string) {
  if (search.length > mostCharacters) throw invalid('The search is over 2,000 characters.', 'Shorten it.');
  const named: Partial<Record<(typeof names)[number], string>> = {};
  const words = new Set<string>();
  const fieldNamed = (name: string) => names.find((field) => field === name.toLowerCase());
  for (const [whole, name = '', quoted, bare = ''] of search.matchAll(termPattern)) {
    const field = fieldNamed(name);
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    // A field's name alone is a search that is still being typed.
    if (value.trim() === '' || (whole.endsWith(':') && fieldNamed(whole.slice(0, -1)))) continue;
    if (field && field in named) throw invalid(`The search has ${field}: twice.`, 'Take one out.');
    if (field) named[field] = value;
    else words.add(name ? `${name}:${value}` : value);
  }
  if (words.size > mostWords)
    throw invalid(`The search has over ${mostWords} words.`, 'Put a phrase in quotation marks.');
  return { named, words: [...words] };
}

/** The names in words such as `status:500`, which look like fields and are not. */
export const unknownFields = ({ words }: Query) =>
  words.flatMap((word) => /^[a-z]+:(?=[^/])/i.exec(word)?.[0] ?? []);

/** A value as it is typed into a search: after its field's name, or with none as a word. */
export function term(field: string | undefined, value: string): string {
  const quoted = /^[^\s":\\]*$/.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`;
  return field ? `${field}:${quoted}` : quoted;
}

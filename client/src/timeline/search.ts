import { invalid } from '../../../server/src/protocol/errors';
import type { LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';

/** What may come before a colon. Each is answered from the ledger's indexes. */
const fields = [
  ...['task', 'target', 'person', 'grant', 'run', 'call', 'outcome', 'identifier'],
  ...['since', 'until'],
] as const;
type SearchField = (typeof fields)[number];

const longest = 2000;
const term = /(?:([a-z]+):)?(?:"((?:[^"\\]|\\.)*)"|(\S+))/gi;

/** Reads `task:INC-482 person:"Ada L" restart` as fields, and words that name no field. */
export function parseSearch(search: string): {
  filter: Partial<Record<SearchField, string>>;
  words: string[];
} {
  if (search.length > longest) throw invalid('The search is over 2,000 characters.', 'Shorten it.');
  const filter: Partial<Record<SearchField, string>> = {};
  const words: string[] = [];
  const fieldNamed = (name: string) => fields.find((field) => field === name.toLowerCase());
  for (const [whole, name = '', quoted, bare = ''] of search.matchAll(term)) {
    const field = fieldNamed(name);
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    // A field's name alone is a search that is still being typed.
    if (value.trim() === '' || (whole.endsWith(':') && fieldNamed(whole.slice(0, -1)))) continue;
    if (field) filter[field] = value;
    else words.push(name ? `${name}:${value}` : value);
  }
  return { filter, words };
}

/** The fields that a word could be the whole value of, likeliest first. */
export function possibleFilters(word: string): LogFilter[] {
  const most = { grant: 64, run: 64, call: 64 } as Partial<Record<SearchField, number>>;
  const readings = (['task', 'target', 'person', 'grant', 'run', 'call', 'outcome'] as const)
    .filter((field) => word.length <= (most[field] ?? 200))
    .map((field) => ({ [field]: word }));
  return [...readings, { identifier: word }];
}

/** Whether each word is somewhere in the record's own text, in either case. */
export function hasWords(record: LogRecord, words: string[]): boolean {
  const { hash, time, seq, concealed, erased, ...rest } = record;
  const text = textsIn(rest).join('\n').toLowerCase();
  return words.every((word) => text.includes(word.toLowerCase()));
}

/** Random bytes and clock readings would match short words by chance. */
const opaque = /^(salt|digest|signature|approval|root|key|correlation|boot|grant|run|call|sha256)$|_(ms|at)$/;

function textsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  if (!(value instanceof Object)) return [];
  return Object.entries(value).flatMap(([name, member]) => (opaque.test(name) ? [] : textsIn(member)));
}

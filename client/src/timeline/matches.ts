import type { TimelineQuery } from '../../../server/src/features/timeline/protocol/page';
import { invalid } from '../../../server/src/protocol/errors';
import type { LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';
import type { Requester } from '../../../server/src/sdk/client';

/** No index has the words of a record, so a search for words reads this many of the newest. */
const mostSearched = 10_000;
const page = 1000;
/** After one of these, old records read differently. */
const revising = ['erasure', 'record_corrected', 'hold_placed', 'hold_released'];

/** The records that a query finds. A place counts from the oldest. */
export interface Matches {
  readonly filter: LogFilter;
  /** What a match holds besides. */
  readonly words: string[];
  /** Takes in what the ledger has gained. */
  count(): Promise<{ count: number; searched?: number }>;
  records(place: number, limit: number): Promise<LogRecord[]>;
  placeOf(seq: number): Promise<number | null>;
}

export async function find(broker: Requester, { search, kinds, period }: TimelineQuery): Promise<Matches> {
  const parsed = parseSearch(search);
  const time = (ms?: number) => (ms === undefined ? undefined : new Date(ms).toISOString());
  let named: LogFilter = parsed.filter;
  const words: string[] = [];
  for (const word of parsed.words) {
    const reading = await filterForWord(broker, word, named);
    if (reading) named = { ...named, ...reading };
    else words.push(word);
  }
  const filter = { ...named, kind: kinds };
  if (period) Object.assign(filter, { since: time(period.since), until: time(period.until) ?? named.until });
  return words.length > 0 ? searched(broker, filter, words) : indexed(broker, filter);
}

/** A word that is the whole of some record's task, target, id or protected identifier means that. */
async function filterForWord(
  broker: Requester,
  word: string,
  taken: LogFilter,
): Promise<LogFilter | undefined> {
  for (const reading of possibleFilters(word)) {
    if (Object.keys(reading).some((field) => field in taken)) continue;
    const { records } = await broker.request('log/read', { ...reading, newest_first: true, limit: 1 });
    if (records.length > 0) return reading;
  }
  return undefined;
}

function indexed(broker: Requester, filter: LogFilter): Matches {
  const count = async (bounds: LogFilter) =>
    (await broker.request('log/count', { ...filter, ...bounds })).count;
  return {
    filter,
    words: [],
    count: async () => ({ count: await count({}) }),
    records: async (offset, limit) =>
      (await broker.request('log/read', { ...filter, offset, limit })).records,
    async placeOf(seq) {
      return (await count({ after: seq - 1, before: seq + 1 })) > 0 ? count({ before: seq }) : null;
    },
  };
}

function searched(broker: Requester, filter: LogFilter, words: string[]): Matches {
  let found: LogRecord[] = [];
  let newest: number | undefined;
  let isCut = false;
  let revisions: number | undefined;

  async function catchUp(): Promise<void> {
    const { count } = await broker.request('log/count', { kind: revising });
    const after = count === revisions ? newest : undefined;
    const fresh: LogRecord[] = [];
    let top: number | undefined;
    let before: number | undefined;
    for (let read = 0; ; read += page) {
      if (read >= mostSearched) {
        isCut = true;
        break;
      }
      const bounds = { after, before, newest_first: true, limit: page };
      const { records } = await broker.request('log/read', { ...filter, ...bounds });
      top ??= records[0]?.seq;
      before = records.at(-1)?.seq;
      fresh.push(...records.filter((record) => hasWords(record, words)));
      if (records.length < page) break;
    }
    found = [...(after === undefined ? [] : found), ...fresh.reverse()];
    revisions = count;
    newest = top ?? after;
  }

  let caughtUp = Promise.resolve();
  return {
    filter,
    words,
    async count() {
      await (caughtUp = caughtUp.then(catchUp, catchUp));
      return { count: found.length, searched: isCut ? mostSearched : undefined };
    },
    records: (place, limit) => Promise.resolve(found.slice(place, place + limit)),
    placeOf(seq) {
      const place = found.findIndex((record) => record.seq === seq);
      return Promise.resolve(place < 0 ? null : place);
    },
  };
}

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
function possibleFilters(word: string): LogFilter[] {
  const most = { grant: 64, run: 64, call: 64 } as Partial<Record<SearchField, number>>;
  const readings = (['task', 'target', 'person', 'grant', 'run', 'call', 'outcome'] as const)
    .filter((field) => word.length <= (most[field] ?? 200))
    .map((field) => ({ [field]: word }));
  return [...readings, { identifier: word }];
}

/** Whether each word is somewhere in the record's own text, in either case. */
function hasWords(record: LogRecord, words: string[]): boolean {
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

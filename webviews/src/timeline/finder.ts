import { erasingKinds } from '../../../server/src/features/timeline/protocol/limits';
import type { BrokerReader } from '../../../server/src/features/timeline/protocol/page';
import { CurfewError } from '../../../server/src/protocol/errors';
import type { LedgerDamage, LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';
import { outcomesOf, type Query } from './query';
import { pageLength, RecordWindow } from './record-window';
import type { Revealed } from './revealed';
import { callOf, hasOutcome, mayBePart, type Row, rowsOf, textOf } from './rows';
import { hasId, searchedText } from './row-words';

/** After one of these, old records read differently. */
const revising = [...erasingKinds, 'record_corrected', 'hold_placed', 'hold_released'];
/** A call has at most four records, so those of this many fit in one page. */
const callsInPage = pageLength / 4;
export const longestId = 64;
/** A word may be the whole of one of these, if it is no longer than this. */
const wholeValues = {
  task: 200,
  target: 200,
  person: 200,
  outcome: 200,
  grant: longestId,
  run: longestId,
  call: longestId,
};

export interface Found {
  /** Newest first. */
  rows: Row[];
  /** The rows in which the words were looked for. */
  searched: Row[];
  /** Set if older records were not read: the time of the oldest that was. */
  cutAt?: string;
  /** Set if even a word's whole-value matches were too many to read: the time of the oldest that was. */
  wholeCutAt?: string;
  damage?: LedgerDamage;
}

/** Finds a query's rows. It keeps the records that it has read, so a new word or a new call costs little. */
export class Finder {
  private windows = new Map<string, RecordWindow>();
  /** The records of finished calls that the windows had only part of. */
  private wholeCalls = new Map<string, LogRecord[]>();
  private revisions?: number;

  constructor(
    private readonly broker: BrokerReader,
    private readonly revealed: Revealed,
  ) {}

  /** Reads back through at least `depth` records. Wait for one search before the next. */
  async find(query: Query, depth: number): Promise<Found> {
    const { count } = await this.broker.request('log/count', { kind: revising });
    const earlier = count === this.revisions ? this.windows : undefined;
    if (!earlier) this.wholeCalls.clear();
    const windows = new Map<string, RecordWindow>();
    /** Every match since this record has been read. */
    let oldest = undefined as LogRecord | undefined;
    const open = async (filter: LogFilter) => {
      const key = JSON.stringify(filter);
      const window = windows.get(key) ?? earlier?.get(key) ?? new RecordWindow(this.broker, filter);
      windows.set(key, window);
      await window.update(depth);
      const last = window.isCut ? window.records.at(-1) : undefined;
      if (last && last.seq > (oldest?.seq ?? -1)) oldest = last;
      return window;
    };

    const shared = sharedFilter(query);
    for (const held of await this.filtersOfCase(query.fields.case))
      for (const own of separateTests(query)[0] ?? [{}]) await open({ ...held, ...shared, ...own });
    // The indexes reach the whole ledger, and protected values too, but know only whole values.
    const withIdentifier = new Map<string, Set<number>>();
    const ofWholeValues: RecordWindow[] = [];
    for (const word of [query.fields.identifier ?? [], query.words].flat()) {
      const window = await open({ ...shared, identifier: word });
      const { records } = window;
      ofWholeValues.push(window);
      // A probe repeats one of the agent's calls, and would bring its proof's row into that call's search.
      withIdentifier.set(word, new Set(records.flatMap(({ seq, probe }) => (probe ? [] : seq))));
    }
    for (const filter of oldest ? query.words.flatMap((word) => asWholeValue(word, shared)) : [])
      ofWholeValues.push(await open({ ...filter, before: oldest?.seq }));
    const wholeCuts = ofWholeValues.flatMap(({ isCut, records }) => (isCut && records.at(-1)?.time) || []);
    [this.windows, this.revisions] = [windows, count];

    const all = await this.withWholeCalls(
      [...windows.values()].flatMap(({ records }) => records),
      query.ledger,
    );
    const has = ({ records }: Row, word: string) =>
      records.some(({ seq }) => withIdentifier.get(word)?.has(seq));
    const { identifier } = query.fields;
    const searched = all.filter(
      (row) => fits(row, query) && (identifier === undefined || has(row, identifier)),
    );
    const shows = (row: Row, word: string) =>
      [searchedText(row, query.isRaw), this.revealed.searchedText(row)].some((text) =>
        text.includes(word.toLowerCase()),
      );
    const rows = searched.filter((row) =>
      query.words.every((word) => has(row, word) || hasId(row, word) || shows(row, word)),
    );
    // Asked last, since it may be these reads that came upon it.
    const { damage } = await this.broker.request('log/count', { ledger: query.ledger, before: 0 });
    return { rows, searched, cutAt: oldest?.time, wholeCutAt: wholeCuts.sort().at(-1), damage };
  }

  private async filtersOfCase(name: string | undefined): Promise<LogFilter[]> {
    if (name === undefined) return [{}];
    const hold = (await this.broker.request('hold/list', {})).holds.find((each) => each.case === name);
    if (!hold) throw new CurfewError('not_found', `The case “${name}” has no hold in force.`);
    return hold.selectors.map(({ subject, ...rest }) => ({ ...rest, person: subject }));
  }

  /** A filter may find only some of a call's records: its start and not its outcome, say. This reads the rest. */
  private async withWholeCalls(records: LogRecord[], ledger: string | undefined): Promise<Row[]> {
    const wanted = rowsOf(records).flatMap((row) => (mayBePart(row) ? (callOf(row.lead) ?? []) : []));
    const unknown = wanted.filter((call) => !this.wholeCalls.has(call));
    const found = wanted.flatMap((call) => this.wholeCalls.get(call) ?? []);
    for (let at = 0; at < unknown.length; at += callsInPage) {
      const calls = unknown.slice(at, at + callsInPage);
      found.push(...(await this.broker.request('log/read', { ledger, calls })).records);
    }
    const finished = rowsOf(found).filter(hasOutcome);
    this.wholeCalls = new Map(finished.map((row) => [String(row.lead.call), row.records]));
    return rowsOf(records.concat(found));
  }
}

/** What every record of a matching call has in common. */
export function sharedFilter({
  fields: { task, target, grant, run, call },
  period,
  ledger,
}: Query): LogFilter {
  const [since, until] = [period.since, period.until].map((ms) =>
    ms === undefined ? ms : new Date(ms).toISOString(),
  );
  return given({ task, target, grant, run, call, since, until, ledger });
}

/**
 * Each of these may be true of a different record of one call, so the ledger can be asked for only one of them.
 * Each is a list of filters, of which any may match.
 */
function separateTests({ fields: { identifier, outcome, person }, kind }: Query): LogFilter[][] {
  return [
    identifier === undefined ? [] : [{ identifier }],
    outcome === undefined ? [] : outcomesOf(outcome).map((each) => ({ outcome: each })),
    person === undefined ? [] : [{ person }],
    kind.records ? [{ kind: kind.records }] : [],
  ].filter(({ length }) => length > 0);
}

/** One filter that finds the query's records, if there is one. */
export function filterOf(query: Query): (LogFilter & { case?: string }) | undefined {
  const [only, second] = separateTests(query).flat();
  if (second ?? query.kind.test ?? query.fields.agent ?? query.words[0]) return undefined;
  return { ...sharedFilter(query), ...only, case: query.fields.case };
}

/** What the filters that were sent to the ledger may have left unchecked. */
function fits(row: Row, { fields: { outcome, person, agent, case: held }, kind }: Query): boolean {
  const some = (test: (record: LogRecord) => unknown) => row.records.some(test);
  return (
    (outcome === undefined || outcomesOf(outcome).includes(String(row.lead.outcome))) &&
    (person === undefined || some(({ subject, approver, by }) => [subject, approver, by].includes(person))) &&
    (agent === undefined ||
      some(({ actor }) => textOf(actor)?.toLowerCase().includes(agent.toLowerCase()))) &&
    (held === undefined || some(({ holds }) => holds?.includes(held))) &&
    (kind.records === undefined || some((record) => kind.records?.includes(record.kind))) &&
    (kind.test?.(row) ?? true)
  );
}

function asWholeValue(word: string, shared: LogFilter): LogFilter[] {
  return Object.entries(wholeValues)
    .filter(([field, longest]) => word.length <= longest && !(field in shared))
    .map(([field]) => ({ ...shared, [field]: word }));
}

const given = (filter: LogFilter): LogFilter =>
  Object.fromEntries(Object.entries<unknown>(filter).filter(([, value]) => value !== undefined));

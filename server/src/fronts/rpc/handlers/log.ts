import type { Entry, Query } from '../../../store/ledger';
import { paced } from '../../../platform/wait';
import type { ParsedParams } from '../../../protocol/methods';
import { CurfewError } from '../../../protocol/errors';
import type { LogFilter, logMethods, LogRecord } from '../../../protocol/methods/log';
import { parseMoment } from '../../../words/time';
import { redact } from '../../../core/rules';
import type { Handlers, RunningFeature } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import type { ShownRecords } from '../shown-records';

const pageSize = 1000;

/** The caller chooses the ledger. */
export function queryOf({ ledger, since, until, call, calls, ...rest }: LogFilter, now: number): Query {
  const moment = (text: string | undefined) => (text === undefined ? undefined : parseMoment(text, now));
  const wanted = calls?.filter((each) => each === (call ?? each)) ?? call;
  return { ...rest, call: wanted, since: moment(since), until: moment(until) };
}

/** The main part alone. An erasure's own `class` member is shown as `erased_class`. */
export function recordView(entry: Entry): LogRecord {
  const { seq, time, hash, erased } = entry;
  const event: Entry['event'] = entry.event ?? { kind: 'erased' };
  const { kind, class: erased_class, ...fields } = event;
  const concealed = (['protected', 'diagnostic'] as const).filter((side) => entry[side]);
  const own = { seq, time, erased_class, class: entry.class, hash, concealed, erased };
  // For a literal that starts with a spread, V8 makes new hidden classes each time, which only a full collection frees.
  return Object.assign({ seq, time, kind, ...fields }, own);
}

async function damageOf(source: ShownRecords) {
  const damage = await source.damage();
  return damage && { damage };
}

export const sideParts = ({ seq, protected: concealed, diagnostic }: Entry) => ({
  seq,
  protected: concealed,
  diagnostic,
});

/** Gives what `take` makes of each record, by its number. One record of the whole look is on disk first. */
export async function reveal<T>(
  { shown, recorder }: Pick<BrokerParts, 'shown' | 'recorder'>,
  { seqs, ledger, reason }: ParsedParams<'log/reveal'>,
  by: string,
  take: (entry: Entry) => T,
): Promise<Map<number, T>> {
  const taken = new Map<number, T>();
  for await (const entry of paced(shown.of(ledger).readEach(seqs))) taken.set(entry.seq, take(entry));
  const missing = seqs.find((seq) => !taken.has(seq));
  if (missing !== undefined)
    throw new CurfewError('not_found', `There is no record ${missing}.`, 'See: curfew log');
  await recorder.record({ kind: 'protected_revealed', by, seqs, ledger, reason: reason && redact(reason) });
  return taken;
}

export function logHandlers(
  { ledger, shown, recorder, clock }: BrokerParts,
  started: RunningFeature[],
): Handlers<typeof logMethods> {
  return {
    async 'log/read'({
      newest_first: newestFirst,
      offset,
      limit = pageSize,
      whole_calls: wholeCalls,
      ...filter
    }) {
      const source = shown.of(filter.ledger);
      const query = { ...queryOf(filter, clock.now()), wholeCalls, newestFirst, offset, limit };
      const records: LogRecord[] = [];
      for await (const entry of source.read(query)) {
        const record = recordView(entry);
        for (const area of started) Object.assign(record, area.annotate?.(entry, filter.ledger));
        records.push(record);
      }
      return { records, ...(await damageOf(source)) };
    },
    async 'log/count'({ whole_calls: wholeCalls, ...filter }) {
      const source = shown.of(filter.ledger);
      const count = await source.count({ ...queryOf(filter, clock.now()), wholeCalls });
      return { count, ...(await damageOf(source)) };
    },
    'log/ledgers': async () => ({ ledgers: await shown.earlier() }),
    async 'log/reveal'(params, { person }) {
      const revealed = await reveal({ shown, recorder }, params, person, sideParts);
      return { records: params.seqs.flatMap((seq) => revealed.get(seq) ?? []) };
    },
    'audit/checkpoint': async () => ({ note: await ledger.checkpoint() }),
  };
}

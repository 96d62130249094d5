import type { Entry, Query } from '../../../store/ledger';
import { CurfewError } from '../../../protocol/errors';
import type { LogFilter, logMethods, LogRecord } from '../../../protocol/methods/log';
import { parseMoment } from '../../../words/time';
import { redact } from '../../../core/rules';
import type { Handlers, RunningFeature } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';

const pageSize = 1000;

export function queryOf({ since, until, call, calls, ...rest }: LogFilter, now: number): Query {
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

export function logHandlers(
  { ledger, shown, recorder, clock }: BrokerParts,
  started: RunningFeature[],
): Handlers<typeof logMethods> {
  return {
    async 'log/read'({ newest_first, offset, limit = pageSize, ...filter }) {
      const records: LogRecord[] = [];
      for await (const entry of shown.read({
        ...queryOf(filter, clock.now()),
        newestFirst: newest_first,
        offset,
        limit,
      })) {
        const record = recordView(entry);
        for (const area of started) Object.assign(record, area.annotate?.(entry));
        records.push(record);
      }
      return { records };
    },
    'log/count': async (filter) => ({ count: await shown.count(queryOf(filter, clock.now())) }),
    async 'log/reveal'({ seqs, reason }, { person: by }) {
      const missing = seqs.find((seq) => seq >= ledger.size);
      if (missing !== undefined)
        throw new CurfewError('not_found', `There is no record ${missing}.`, 'See: curfew log');
      await recorder.record({ kind: 'protected_revealed', by, seqs, reason: reason && redact(reason) });
      const records = [];
      for (const seq of seqs) {
        for await (const entry of ledger.read({ after: seq - 1, before: seq + 1 })) {
          records.push({ seq, protected: entry.protected, diagnostic: entry.diagnostic });
        }
      }
      return { records };
    },
    'audit/checkpoint': async () => ({ note: await ledger.checkpoint() }),
  };
}

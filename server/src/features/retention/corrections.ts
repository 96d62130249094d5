import { eventOf } from '../../core/recorder';
import { redact } from '../../core/rules/redact';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { CurfewError, invalid } from '../../protocol/errors';
import type { LogRecord } from '../../protocol/methods/log';
import { fieldsOf } from '../../protocol/record-schema';
import type { Entry, Projection, Records } from '../../store/ledger';
import { MapProjection } from '../../core/map-projection';
import type { Handlers } from '../feature';
import type { correctionMethods } from './protocol/methods';

type Correction = NonNullable<LogRecord['corrections']>[number];

/** The later readings of each record, by its hash. */
export class Corrections extends MapProjection implements Projection {
  readonly name = 'corrections/2';
  readonly takes = ['record_corrected'] as const;
  readonly forgetsErased = true;
  private readonly byHash = this.savedMap<Correction[]>();

  /** Oldest first. `seq` is that of the correction's own record. */
  of({ hash }: Pick<Entry, 'hash'>): Correction[] {
    return this.byHash.get(hash) ?? [];
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind !== 'record_corrected') return;
    const { seq, time } = entry;
    const { original_hash: hash, field, reading = `(protected in record ${seq})`, reason, by } = event;
    this.byHash.set(hash, [...this.of({ hash }), { seq, time, field, reading, reason, by }]);
  }
}

/** The corrections as an earlier ledger numbers them. Its successor's copies have other numbers, and no protected reading. */
export async function correctionsIn(ledger: Records): Promise<Corrections> {
  const corrections = new Corrections();
  for await (const entry of ledger.read({ kind: [...corrections.takes] })) corrections.apply(entry);
  return corrections;
}

export function correctionHandlers({ shown, recorder }: BrokerParts): Handlers<typeof correctionMethods> {
  return {
    async 'log/correct'({ seq: original, field, reading, reason }, { person: by }) {
      for await (const { event, hash, erased } of shown.read({ after: original - 1, before: original + 1 })) {
        if (!event)
          throw new CurfewError('not_found', `Record ${original} has been erased.`, 'See: curfew log');
        const correctable = (fieldsOf(event.kind) ?? []).filter(
          (each) => each.shown === 'always' || (each.class === 'protected' && !erased.includes('protected')),
        );
        const described = correctable.find((each) => each.field === field);
        if (!described && field !== 'time') {
          const names = ['time', ...correctable.map((each) => each.field)].join(', ');
          throw invalid(`Record ${original} has no such field to correct.`, `Name one of: ${names}`);
        }
        const words = { reading: redact(reading) };
        const { seq, time } = await recorder.record({
          ...{ kind: 'record_corrected', by, original, original_hash: hash, field, reason: redact(reason) },
          ...(described?.class === 'protected' ? { protected: words } : words),
        });
        return { seq, time };
      }
      throw new CurfewError('not_found', `There is no record ${original}.`, 'See: curfew log');
    },
  };
}

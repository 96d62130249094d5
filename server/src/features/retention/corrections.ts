import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import type { LogRecord } from '../../protocol/methods/log';

export type Correction = NonNullable<LogRecord['corrections']>[number];

/** The later readings of each record, by its hash. */
export class Corrections implements Projection {
  readonly name = 'corrections/1';
  readonly takes = ['record_corrected'] as const;
  readonly forgetsErased = true;
  private byHash = new Map<string, Correction[]>();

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

  save() {
    return [...this.byHash];
  }

  load(saved: ReturnType<Corrections['save']>): void {
    this.byHash = new Map(saved);
  }
}

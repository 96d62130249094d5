import { MapProjection } from '../../core/map-projection';
import type { Entry, KnownRecord, Projection } from '../../store/ledger';

/**
 * Every enrolment and removal of a key, whole. A succession carries these even if they have since been damaged on
 * disk, so that it neither locks an approver out nor lets a removed key back in.
 */
export class KeyRecords extends MapProjection implements Projection {
  readonly name = 'key-records/1';
  readonly takes = ['approver_enrolled', 'approver_removed'] as const;
  readonly forgetsErased = true;
  private readonly bySeq = this.savedMap<KnownRecord>();

  list() {
    return [...this.bySeq.values()];
  }

  apply({ seq, time, event }: Entry): void {
    if (this.takes.some((kind) => kind === event?.kind)) this.bySeq.set(String(seq), { seq, time, event });
  }
}

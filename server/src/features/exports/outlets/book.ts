import type { Entry, Projection } from '../../../store/ledger';
import { eventOf } from '../../../core/recorder';
import type { Event } from '../../../protocol/events';
import type { Trouble, Witness, WitnessView } from '../protocol/schema';
import { parseCheckpoint } from '../../../verify/checkpoint';

export interface SavedWitness {
  definition: Witness;
  secret: string;
  last?: WitnessView['last'];
  trouble?: Trouble | undefined;
  /** Lasts until a succession, even if the witness's file goes. */
  conflict?: Trouble | undefined;
  /** The store's other ledgers that it held when this ledger first read it. */
  otherLedgers?: string[] | undefined;
}
export type SavedStream = Pick<Event<'stream_saved'>, 'definition' | 'secret' | 'origin' | 'from'>;

/** The witnesses and streams, by name. */
export class OutletBook implements Projection {
  readonly name = 'outlets/1';
  readonly forgetsErased = true;
  witnesses = new Map<string, SavedWitness>();
  streams = new Map<string, SavedStream>();
  /** The ledger's size, short of the receipts at its end. Those are no news, or each would call for another. */
  news = 0;

  apply(entry: Entry): void {
    const event = eventOf(entry);
    if (event.kind === 'checkpoint_witnessed') {
      const last = { size: parseCheckpoint(event.note)?.size ?? 0, at: entry.time };
      Object.assign(
        this.witnesses.get(event.witness) ?? {},
        { last, trouble: undefined },
        event.other_ledgers && { otherLedgers: event.other_ledgers },
      );
      return;
    }
    if (event.kind === 'witness_failed') {
      Object.assign(this.witnesses.get(event.witness) ?? {}, {
        trouble: { since: entry.time, error: event.error },
      });
      return;
    }
    this.news = entry.seq + 1;
    if (event.kind === 'witness_saved') {
      this.witnesses.set(event.witness, { definition: event.definition, secret: event.secret });
    } else if (event.kind === 'witness_conflict') {
      Object.assign(this.witnesses.get(event.witness) ?? {}, {
        conflict: { since: entry.time, error: event.error },
      });
    } else if (event.kind === 'witness_removed') {
      this.witnesses.delete(event.witness);
    } else if (event.kind === 'stream_saved') {
      const { definition, secret, origin, from } = event;
      this.streams.set(event.stream, { definition, secret, origin, from });
    } else if (event.kind === 'stream_removed') {
      this.streams.delete(event.stream);
    } else if (event.kind === 'succession') {
      for (const witness of this.witnesses.values()) {
        Object.assign(witness, { last: undefined, conflict: undefined, otherLedgers: undefined });
      }
    }
  }

  save() {
    return { witnesses: [...this.witnesses], streams: [...this.streams], news: this.news };
  }

  load({ witnesses, streams, news }: ReturnType<OutletBook['save']>): void {
    Object.assign(this, { witnesses: new Map(witnesses), streams: new Map(streams), news });
  }
}

import { eventOf } from '../../../core/recorder';
import { redact } from '../../../core/rules/redact';
import { CurfewError, messageOf } from '../../../protocol/errors';
import type { Event } from '../../../protocol/events';
import type { Entry, Projection } from '../../../store/ledger';
import { parseCheckpoint } from '../../../verify/checkpoint';
import { storedSecrets } from '../../destinations';
import type { ExportContext } from '../feature';
import type { OutletFailure, Witness, WitnessView } from '../protocol/schema';
import type { OutletSecrets } from './definition';

export interface SavedWitness {
  definition: Witness;
  secret: string;
  last?: WitnessView['last'];
  trouble?: OutletFailure | undefined;
  /** Lasts until a succession, even if the witness's file goes. */
  conflict?: OutletFailure | undefined;
  /** The store's other ledgers that it held when this ledger first read it. */
  otherLedgers?: string[] | undefined;
}
export type SavedStream = Pick<Event<'stream_saved'>, 'definition' | 'secret' | 'origin' | 'from'>;

/** The witnesses and streams, by name. */
export class SavedOutlets implements Projection {
  readonly name = 'outlets/2';
  readonly forgetsErased = true;
  witnesses = new Map<string, SavedWitness>();
  streams = new Map<string, SavedStream>();
  /** The ledger's size, less the witnesses' own receipts at its end. If those counted, each would cause another. */
  sizeToWitness = 0;

  apply(entry: Entry): void {
    const event = eventOf(entry);
    const update = (name: string, change: Partial<SavedWitness>) =>
      Object.assign(this.witnesses.get(name) ?? {}, change);
    if (event.kind === 'checkpoint_witnessed') {
      const last = { size: parseCheckpoint(event.note)?.size ?? 0, at: entry.time };
      update(event.witness, { last, trouble: undefined });
      if (event.other_ledgers) update(event.witness, { otherLedgers: event.other_ledgers });
      return;
    }
    if (event.kind === 'witness_failed') {
      update(event.witness, { trouble: { since: entry.time, error: event.error } });
      return;
    }
    this.sizeToWitness = entry.seq + 1;
    if (event.kind === 'witness_saved') {
      this.witnesses.set(event.witness, { definition: event.definition, secret: event.secret });
    } else if (event.kind === 'witness_conflict') {
      update(event.witness, { conflict: { since: entry.time, error: event.error } });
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
    return { witnesses: [...this.witnesses], streams: [...this.streams], sizeToWitness: this.sizeToWitness };
  }

  load({ witnesses, streams, sizeToWitness }: ReturnType<SavedOutlets['save']>): void {
    Object.assign(this, { witnesses: new Map(witnesses), streams: new Map(streams), sizeToWitness });
  }
}

type Noun = 'witness' | 'stream';

const mostOutlets = 16;

export function expectRoom(noun: Noun, saved: Map<string, unknown>, name: string): void {
  const hint = `See: curfew audit ${noun} list`;
  if (saved.has(name))
    throw new CurfewError('already_exists', `There is a ${noun} named ${name} already.`, hint);
  if (saved.size >= mostOutlets)
    throw new CurfewError('too_large', `There are ${mostOutlets} already.`, hint);
}

export function requireOutlet<T>(noun: Noun, saved: Map<string, T>, name: string): T {
  const found = saved.get(name);
  if (found) return found;
  throw new CurfewError('not_found', `There is no ${noun} named ${name}.`, `See: curfew audit ${noun} list`);
}

export function outletSecrets(context: ExportContext, entry: string): OutletSecrets {
  const secrets = storedSecrets(context, entry) as OutletSecrets | undefined;
  if (secrets) return secrets;
  throw new CurfewError('no_credential', 'Its entry in the vault is gone. Add it again.');
}

/** Redacted and cut, so that it can go in the ledger. */
export function troubleText(error: unknown): string {
  return redact(messageOf(error)).slice(0, 500);
}

export function notAdded(noun: Noun, error: unknown): CurfewError {
  const message = `The ${noun} was not added. ${troubleText(error)}`;
  return new CurfewError('target_unreachable', message, 'Mend that, and add it again.');
}

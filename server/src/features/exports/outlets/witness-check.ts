import type { FullLedger } from '../../../store/ledger';
import { parseCheckpoint } from '../../../verify/checkpoint';
import type { Witness } from '../protocol/schema';
import { entries, ledgerExtends } from '../reading';
import type { WitnessContents } from './deliver';

/** What a witness holds that the ledger does not extend. */
interface WitnessConflict {
  error: string;
  note?: string | undefined;
}

/** An HTTP endpoint and a timestamp authority give nothing back. */
export function canBeRead({ kind }: Witness): boolean {
  return kind === 'folder' || kind === 'git';
}

/** Compares what witnesses hold with the ledger. */
export class WitnessCheck {
  /** Notes that the ledger extends. Those that it has a receipt for need no proof. */
  private extended: Set<string> | undefined;

  constructor(private readonly ledger: FullLedger) {}

  /** `knownLedgers` are the store's other ledgers that this witness held when this ledger first read it. */
  async conflictIn(
    held: WitnessContents,
    knownLedgers = held.otherLedgers,
  ): Promise<WitnessConflict | undefined> {
    const extended = (this.extended ??= await this.receipts());
    for (const { size, note } of held.checkpoints.filter(({ note }) => !extended.has(note))) {
      // A share or a repository may have changed the line ends.
      const checkpoint = parseCheckpoint(note.replaceAll('\r\n', '\n'));
      if (!checkpoint || !(await ledgerExtends(this.ledger, checkpoint))) {
        const which = size > this.ledger.size ? 'later' : 'different';
        const error = `It holds a ${which} checkpoint of ${size} records, which this ledger does not extend.`;
        return { error, note: checkpoint?.note };
      }
      extended.add(note);
    }
    const unknown = held.otherLedgers.find((name) => !knownLedgers.includes(name));
    if (unknown === undefined) return undefined;
    return { error: `It holds checkpoints of a later ledger of this store, in ${unknown}.` };
  }

  private async receipts(): Promise<Set<string>> {
    const notes = new Set<string>();
    for await (const { event } of entries(this.ledger, { kind: ['checkpoint_witnessed'] })) {
      notes.add(String(event?.note));
    }
    return notes;
  }
}

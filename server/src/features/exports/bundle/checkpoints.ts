/** The earlier checkpoints that a bundle is shown to extend. */
import { eventOf } from '../../../core/recorder';
import { invalid } from '../../../protocol/errors';
import type { FullLedger } from '../../../store/ledger';
import { checkSigned, readCheckpoint } from '../../../verify/bundle/checkpoints';
import type { Checkpoint } from '../../../verify/checkpoint';
import { tidyNote } from '../../../verify/outside';
import { entries, ledgerExtends } from '../reading';

export interface EarlierCheckpoint extends Checkpoint {
  /** The witness that took it, when, and the token if that is a timestamp authority. */
  witness?: { name: string; at: string; timestamp?: string | undefined };
  given?: true;
}

/** How many receipts after a bundle's records are searched for each witness's first. */
const receiptsSearched = 200;

/** Throws unless the ledger extends each note, which its own key signed. */
export async function linkGiven(ledger: FullLedger, notes: string[]): Promise<EarlierCheckpoint[]> {
  if (notes.length === 0) return [];
  const keys = [];
  for await (const { seq, event } of entries(ledger, { kind: ['genesis', 'signing_key_changed'] })) {
    keys.push({ key: String(event?.verifier_key), since: seq });
  }
  const given = notes.map((note) => readCheckpoint(tidyNote(note)));
  for (const checkpoint of given) {
    try {
      checkSigned(checkpoint, { origin: ledger.origin, keys });
      if (await ledgerExtends(ledger, checkpoint)) continue;
    } catch {
      // It is refused like any other that does not fit.
    }
    throw invalid(
      `This ledger does not extend the checkpoint of ${checkpoint.size} records.`,
      'Find out why with: curfew audit verify --checkpoint FILE',
    );
  }
  return given.map((checkpoint) => ({ ...checkpoint, given: true }));
}

/** The first that each witness took after record `latest`, and the oldest stored one that covers it. */
export async function earlierCheckpoints(
  ledger: FullLedger,
  latest: number,
  head: Checkpoint,
): Promise<EarlierCheckpoint[]> {
  const fits = ({ origin, size }: Checkpoint) => origin === head.origin && size > latest && size <= head.size;
  const witnessed = new Map<string, EarlierCheckpoint>();
  const query = { kind: ['checkpoint_witnessed'], after: latest, limit: receiptsSearched };
  for await (const entry of entries(ledger, query)) {
    const event = eventOf(entry);
    if (event.kind !== 'checkpoint_witnessed' || witnessed.has(event.witness)) continue;
    const checkpoint = readCheckpoint(event.note);
    const witness = { name: event.witness, at: entry.time, timestamp: event.timestamp };
    if (fits(checkpoint)) witnessed.set(event.witness, { ...checkpoint, witness });
  }
  const found = [...witnessed.values()];
  const stored = ledger.checkpoints().map(readCheckpoint).find(fits);
  const isOldest = stored && [...found, head].every(({ size }) => stored.size < size);
  return isOldest ? [stored, ...found] : found;
}

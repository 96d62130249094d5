/** One ledger's part of a bundle: its records with their proofs, and the checkpoints that they are tied to. */
import { eventOf } from '../../../core/recorder';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { ProvingLedger, SideClass } from '../../../store/ledger';
import { faulted } from '../../../store/unavailable';
import { checkSigned, readCheckpoint } from '../../../verify/bundle/checkpoints';
import { formatBundleLine } from '../../../verify/bundle/format';
import type { Checkpoint } from '../../../verify/checkpoint';
import { verifyConsistency } from '../../../verify/proofs';
import { entries, entriesAt } from '../reading';
import type { ExportSource } from '../sources';
import type { ChosenRecords } from './choose';

export interface EarlierCheckpoint extends Checkpoint {
  /** The witness that took it, when, and the token if that is a timestamp authority. */
  witness?: { name: string; at: string; timestamp?: string | undefined };
  given?: true;
}

export interface Section extends ExportSource, ChosenRecords {
  proofs: ProvingLedger;
  /** What the proofs lead to. Records past it have none. Only an earlier ledger can lack it. */
  head: Checkpoint | undefined;
  checkpoints: EarlierCheckpoint[];
}

/** How many receipts after a bundle's records are searched for each witness's first. */
const receiptsSearched = 200;

export async function* writeSection(section: Section, reveal: boolean): AsyncGenerator<string> {
  const { ledger, earlier, head, seqs, envelopes, erased, proofs } = section;
  const note = head?.note;
  yield formatBundleLine(earlier ? { ledger: earlier.name, head: note, erased } : { head: note as string });
  for await (const entry of entriesAt(ledger, seqs)) {
    // The files of an earlier ledger may still hold a part that is past its period.
    const sides = (['protected', 'diagnostic'] as const).filter((side) => reveal && entry[side]);
    const line = await disclose(section, entry.seq, head, sides);
    yield formatBundleLine(envelopes.has(entry.seq) ? { ...line, parts: {} } : line);
  }
  for (const { note: checkpoint, size, witness } of section.checkpoints) {
    const consistency = await proofs.consistencyProof(size, head?.size ?? size);
    yield formatBundleLine({ checkpoint, consistency, timestamp: witness?.timestamp });
  }
}

export async function disclose(
  { ledger, proofs }: Pick<Section, 'ledger' | 'proofs'>,
  seq: number,
  head: Checkpoint | undefined,
  sides: SideClass[],
) {
  if (ledger.fault) throw faulted(ledger);
  const { envelope, parts } = await proofs.disclose(seq, sides);
  if (Object.keys(parts).every((name) => sides.some((side) => side === name)))
    throw changedMeanwhile('Retention erased a record');
  return {
    envelope,
    parts,
    proof: head && seq < head.size ? await proofs.inclusionProof(seq, head.size) : [],
  };
}

export function changedMeanwhile(what: string): CurfewError {
  return new CurfewError(
    'ledger_unavailable',
    `${what} while the bundle was being written.`,
    'Export it again.',
  );
}

/** Throws unless `head` extends each checkpoint, which the ledger's own key signed. */
export async function linkGiven(
  { ledger, proofs, head }: Pick<Section, 'ledger' | 'proofs' | 'head'>,
  given: Checkpoint[],
): Promise<EarlierCheckpoint[]> {
  if (given.length === 0) return [];
  const keys = [];
  for await (const { seq, event } of entries(ledger, { kind: ['genesis', 'signing_key_changed'] })) {
    keys.push({ key: String(event?.verifier_key), since: seq });
  }
  for (const checkpoint of given) {
    try {
      checkSigned(checkpoint, { origin: proofs.origin, keys });
      const proof = await proofs.consistencyProof(checkpoint.size, head?.size ?? 0);
      if (head && verifyConsistency(checkpoint, head, proof)) continue;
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

/** The first that each witness took after the section's latest record, and the oldest stored one that covers it. */
export async function earlierCheckpoints({
  ledger,
  proofs,
  latest,
  head,
}: Section): Promise<EarlierCheckpoint[]> {
  if (!head) return [];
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
  const stored = proofs.checkpoints().map(readCheckpoint).find(fits);
  const isOldest = stored && [...found, head].every(({ size }) => stored.size < size);
  return isOldest ? [stored, ...found] : found;
}

import { createHash } from 'node:crypto';
import { eventOf } from '../../../core/recorder';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { Entry, FullLedger, SideClass } from '../../../store/ledger';
import { faulted } from '../../../store/unavailable';
import { readCheckpoint, checkSigned } from '../../../verify/bundle/checkpoints';
import {
  evidenceEnd,
  evidenceStart,
  formatBundleLine,
  largestBundle,
  opening,
} from '../../../verify/bundle/format';
import type { Checkpoint } from '../../../verify/checkpoint';
import { tidyNote } from '../../../verify/outside';
import { History } from '../../report/history';
import type { ExportContext } from '../feature';
import type { Selection } from '../protocol/schema';
import { entriesAt, show, entries, ledgerExtends } from '../reading';
import { type ChosenRecords, tooLarge } from './choose';
import { writeReport } from './report';

interface BundleRequest extends ChosenRecords {
  selection: Selection;
  /** The record of this export. */
  exported: Entry;
  given: EarlierCheckpoint[];
  reveal: boolean;
}

/** Room for the seal. */
const spareBytes = 2 ** 20;

/** The report, the evidence, and last a record in the ledger that commits to both. */
export async function* writeBundle(
  context: ExportContext,
  request: BundleRequest,
): AsyncGenerator<string, number> {
  const { ledger, recorder } = context;
  const { verifierKey } = ledger;
  const head = readCheckpoint(await ledger.checkpoint());
  const hash = createHash('sha256');
  let bytes = spareBytes;
  for await (const text of writeContent(context, request, head)) {
    hash.update(text);
    bytes += Buffer.byteLength(text);
    if (bytes > largestBundle) throw tooLarge();
    yield text;
  }

  const records = request.seqs.length + 1;
  const sha256 = hash.digest('hex');
  const sealed = await recorder.record({
    kind: 'bundle_sealed',
    export: request.exported.seq,
    records,
    sha256,
  });
  const last = readCheckpoint(await ledger.checkpoint());
  if (ledger.verifierKey !== verifierKey) throw changedMeanwhile('The signing key changed');
  const consistency = await ledger.consistencyProof(head.size, last.size);
  yield formatBundleLine({
    seal: await disclose(ledger, sealed.seq, last, []),
    checkpoint: last.note,
    consistency,
  });
  yield `${evidenceEnd}\n`;
  return records;
}

async function* writeContent(
  context: ExportContext,
  request: BundleRequest,
  head: Checkpoint,
): AsyncGenerator<string> {
  const { ledger } = context;
  const { envelopes, reveal, exported } = request;
  const seqs = [...request.seqs, exported.seq];
  const earlier = [...(await earlierCheckpoints(ledger, request.latest, head)), ...request.given];
  async function* shown(which: number[]) {
    for await (const entry of entriesAt(ledger, which)) yield await show(context, entry, reveal);
  }

  const history = new History(context, { reveal });
  await history.read(ledger, entriesAt(ledger, request.seqs), request.before);

  yield `${opening}\n`;
  yield* writeReport({
    selection: request.selection,
    exported: await show(context, exported, false),
    verifierKey: ledger.verifierKey,
    head,
    earlier,
    history,
    milestones: shown(request.milestones),
    records: shown(seqs.filter((seq) => !envelopes.has(seq))),
  });

  yield `${evidenceStart}\n${formatBundleLine({ head: head.note })}`;
  for (const seq of seqs) {
    const line = await disclose(ledger, seq, head, reveal ? ['protected', 'diagnostic'] : []);
    yield formatBundleLine(envelopes.has(seq) ? { ...line, parts: {} } : line);
  }
  for (const { note, size, witness } of earlier) {
    const consistency = await ledger.consistencyProof(size, head.size);
    yield formatBundleLine({ checkpoint: note, consistency, timestamp: witness?.timestamp });
  }
}

async function disclose(ledger: FullLedger, seq: number, { size }: Checkpoint, sides: SideClass[]) {
  if (ledger.fault) throw faulted(ledger);
  const { envelope, parts } = await ledger.disclose(seq, sides);
  if (Object.keys(parts).every((name) => sides.some((side) => side === name)))
    throw changedMeanwhile('Retention erased a record');
  return { envelope, parts, proof: await ledger.inclusionProof(seq, size) };
}

function changedMeanwhile(what: string): CurfewError {
  return new CurfewError(
    'ledger_unavailable',
    `${what} while the bundle was being written.`,
    'Export it again.',
  );
}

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
async function earlierCheckpoints(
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

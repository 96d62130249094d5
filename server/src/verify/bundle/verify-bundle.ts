/** The offline check of a bundle. It needs no secret, no ledger and no broker. */
import * as z from 'zod';
import { keyId } from '../../protocol/signing';
import { Damage } from '../damage';
import { chooseNotes, countNotes, type OutsideNotes, tidyKey } from '../outside';
import { checkTimestamp, type Timestamp } from '../timestamp';
import type { Verification } from '../verify-ledger';
import { checkApprovals, type Approval } from './approvals';
import { checkExtends, checkOutside, checkSigned, readCheckpoint, signerOf } from './checkpoints';
import { parseBundle, type Bundle, type CheckpointLine } from './format';
import { checkGrants } from './grants';
import { fieldsOf, openRecord, openRecords, type Disclosed } from './records';

export interface Outside extends OutsideNotes {
  /** A verifier key, and a timestamp authority's PEM certificates, each kept elsewhere. */
  key?: string | undefined;
  timestampCa?: string | undefined;
}

/** What a bundle that verifies has been shown to hold. */
export interface Findings {
  selection: Record<string, unknown>;
  exported_by: string;
  exported_at: string;
  /** The key that the store was set up with, from which every other enrolment descends. */
  first_key: string | null;
  approvals: Approval[];
  grants: ReturnType<typeof checkGrants>;
  checkpoints: { size: number; root: string; timestamp: Timestamp | null }[];
  /** For the largest: how many records it covers and does not, the export's own aside. Whoever has the ledger's key could forge the latter. */
  outside_checkpoint: { size: number; covered: number; uncovered: number } | null;
  /** The same for the largest timestamped checkpoint, if an authority was given. */
  timestamped?: Findings['outside_checkpoint'];
}

/** It shares its first members with the verification of a ledger. */
type BundleVerification = Omit<Verification, 'last_good_checkpoint' | 'uncovered' | 'torn_tails'> & {
  bundle: Findings | null;
};

const Exported = z.object({
  kind: z.literal('exported'),
  by: z.string(),
  selection: z.record(z.string(), z.unknown()),
});

/** Damage is a result. It throws only for a malformed option. */
export async function verifyBundle(file: Buffer, given: Outside = {}): Promise<BundleVerification> {
  const outside = { ...given, key: tidyKey(given.key) };
  const key_source = outside.key ? 'outside' : 'ledger';
  try {
    return { ...outcome(), key_source, ...(await check(parseBundle(file), outside)) };
  } catch (error) {
    if (error instanceof Damage) return { ...outcome(error), key_source };
    throw error;
  }
}

async function check(bundle: Bundle, outside: Outside) {
  // Each record is under the head, and each disclosed part has the digest that its envelope gives.
  const head = readCheckpoint(bundle.head);
  const records = openRecords(bundle.records, head);

  // The ledger's key signed every checkpoint, and each extends the one before.
  const signer = signerOf(records);
  const earlier = bundle.checkpoints.map((line) => ({ ...line, ...readCheckpoint(line.checkpoint) }));
  const last = readCheckpoint(bundle.seal.checkpoint);
  const held = [...earlier, head, last];
  for (const checkpoint of held) checkSigned(checkpoint, signer);
  for (const checkpoint of earlier) checkExtends(checkpoint, head, checkpoint.consistency);
  checkExtends(head, last, bundle.seal.consistency);

  // What was kept elsewhere agrees.
  if (outside.key && !signer.keys.some(({ key }) => key === outside.key)) {
    throw new Damage('wrong_key', 'The outside key did not sign this bundle.');
  }
  const chosen = chooseNotes(outside, head.origin, ({ size }) => held.some((each) => each.size === size));
  const kept = chosen.notes.map(readCheckpoint);
  for (const checkpoint of kept) checkOutside(checkpoint, held);
  const timestamps = await Promise.all(earlier.map((line) => timestampOf(line, outside.timestampCa)));
  const stamped = outside.timestampCa === undefined ? undefined : timestampedSize(records, earlier);

  // Approvers signed what they decided, and no closed grant lacks a record.
  const seal = openRecord(bundle.seal.seal, last).event;
  const exported = records.find(({ seq }) => seq === seal?.export);
  const altered = new Damage(
    'bundle_altered',
    'The report or the choice of records was changed after the export.',
  );
  if (!exported) throw altered;
  const { by, selection } = fieldsOf(Exported, exported);
  const approvals = checkApprovals(records);
  const grants = checkGrants(records, selection.case === undefined);

  // Nothing has changed since the broker wrote the file, the report included.
  if (seal?.kind !== 'bundle_sealed' || seal.sha256 !== bundle.sha256) throw altered;

  const checkpoints = held.map(({ size, root }, index) => ({
    size,
    root,
    timestamp: timestamps[index] ?? null,
  }));
  const evidence = records.filter((record) => record !== exported);
  const outside_checkpoint =
    kept.length > 0 ? reachOf(Math.max(...kept.map(({ size }) => size)), evidence) : null;
  const timestamped = stamped !== undefined && { timestamped: reachOf(stamped, evidence) };
  const about = { selection, exported_by: by, exported_at: exported.time, first_key: firstKey(records) };
  return {
    records_checked: records.length,
    origin: signer.origin,
    verifier_key: signer.keys.at(-1)?.key ?? null,
    ...countNotes(chosen),
    bundle: { ...about, approvals, grants, checkpoints, outside_checkpoint, ...timestamped },
  };
}

function reachOf(size: number, records: Disclosed[]) {
  const covered = records.filter(({ seq }) => seq < size).length;
  return { size, covered, uncovered: records.length - covered };
}

async function timestampOf({ checkpoint, timestamp }: CheckpointLine, ca: string | undefined) {
  if (timestamp === undefined) return undefined;
  const found = await checkTimestamp(Buffer.from(timestamp, 'base64'), checkpoint, ca);
  if (found.trusted || ca === undefined) return found;
  throw new Damage('bad_timestamp', 'A timestamp comes from an authority other than the one given.');
}

/** The size of the largest timestamped checkpoint. One from before the first grant's record says nothing of the evidence. */
function timestampedSize(records: Disclosed[], checkpoints: (CheckpointLine & { size: number })[]): number {
  const first = records.find(({ event }) => event?.grant !== undefined)?.seq ?? 0;
  const largest = Math.max(
    0,
    ...checkpoints.map(({ timestamp, size }) => (timestamp === undefined ? 0 : size)),
  );
  if (largest > first) return largest;
  throw new Damage(
    'bad_timestamp',
    'The bundle has no timestamp over its records. Run `curfew audit witness send` with a timestamp witness, and export again.',
  );
}

function firstKey(records: Disclosed[]): string | null {
  const first = records.find(({ event }) => event?.kind === 'approver_enrolled');
  const Enrolled = z.object({ enrolment: z.object({ public_key: z.string() }) });
  return first ? keyId(fieldsOf(Enrolled, first).enrolment.public_key) : null;
}

function outcome(damage?: Damage): Omit<BundleVerification, 'key_source'> {
  const inCheckpoint = damage && !damage.place && !/^bundle_|_malformed$|_version$/.test(damage.code);
  return {
    ok: !damage,
    records_checked: 0,
    chain_status: damage && !inCheckpoint ? 'broken' : 'valid',
    first_error: damage?.code ?? null,
    checkpoint_status: !damage ? 'valid' : inCheckpoint ? 'invalid' : 'not_reached',
    message: damage?.message ?? null,
    first_bad_seq: damage?.place?.seq ?? null,
    record_hash: damage?.place?.hash ?? null,
    expected_predecessor: null,
    observed_predecessor: null,
    origin: null,
    verifier_key: null,
    bundle: null,
  };
}

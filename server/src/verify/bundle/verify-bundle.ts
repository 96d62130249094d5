/** The offline check of a bundle. It needs no secret, no ledger and no broker. */
import * as z from 'zod';
import { keyId } from '../../protocol/signing';
import type { Checkpoint } from '../checkpoint';
import { Damage } from '../damage';
import { chooseNotes, countNotes, type OutsideNotes, tidyKey } from '../outside';
import { checkTimestamp, type Timestamp } from '../timestamp';
import type { Verification } from '../verify-ledger';
import { checkApprovals, type Approval } from './approvals';
import { checkExtends, checkOutside, checkSigned, readCheckpoint, signerOf } from './checkpoints';
import { parseBundle, type Bundle, type CheckpointLine } from './format';
import { checkGrants } from './grants';
import { fieldsOf, openRecord, type Disclosed } from './records';
import { type CheckedSection, checkSection } from './section';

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
  checkpoints: { size: number; root: string; timestamp: Timestamp | null; ledger?: string }[];
  /** For the largest: how many records it covers and does not, the export's own aside. Whoever has the ledger's key could forge the latter. */
  outside_checkpoint: { size: number; covered: number; uncovered: number } | null;
  /** The same for the largest timestamped checkpoint, if an authority was given. */
  timestamped?: Findings['outside_checkpoint'];
  /** Those that it has records of. For the `unproved` ones there is only the word of the broker that exported them. */
  earlier_ledgers?: ReturnType<typeof earlierLedgerOf>[];
  /** What that broker could not read: of earlier ledgers that concern the bundle, and of others. */
  incomplete?: string[];
  notes?: string[];
}

/** It shares its first members with the verification of a ledger. */
type BundleVerification = Omit<Verification, 'last_good_checkpoint' | 'uncovered' | 'torn_tails'> & {
  bundle: Findings | null;
};

const Exported = z.object({
  kind: z.literal('exported'),
  by: z.string(),
  selection: z.record(z.string(), z.unknown()),
  incomplete: z.array(z.string()).optional(),
  notes: z.array(z.string()).optional(),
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
  // Each record is under its ledger's head, and each disclosed part has the digest that its envelope gives.
  // That ledger's key signed every checkpoint, and each extends the one before.
  const earlier = bundle.earlier.map(checkSection);
  const current = checkSection(bundle);
  const signer = signerOf(current.records);
  const last = readCheckpoint(bundle.seal.checkpoint);
  checkSigned(last, signer);
  checkExtends(readCheckpoint(bundle.head), last, bundle.seal.consistency);
  current.held.push(last);
  const sections = [...earlier, current];

  // What was kept elsewhere agrees.
  if (outside.key && !signer.keys.some(({ key }) => key === outside.key)) {
    throw new Damage('wrong_key', 'The outside key did not sign this bundle.');
  }
  const held = sections.flatMap((section) => section.held);
  const isHeld = ({ origin, size }: Checkpoint) =>
    held.some((each) => each.origin === origin && each.size === size);
  const chosen = chooseNotes(
    outside,
    held.map(({ origin }) => origin),
    isHeld,
  );
  const kept = chosen.notes.map(readCheckpoint);
  for (const checkpoint of kept) checkOutside(checkpoint, held);
  const checkpoints = (
    await Promise.all(sections.map((each) => checkpointsOf(each, outside.timestampCa)))
  ).flat();
  const stamped = outside.timestampCa === undefined ? undefined : timestampedCheckpoints(sections);

  // Approvers signed what they decided, and no closed grant lacks a record.
  const seal = openRecord(bundle.seal.seal, last).event;
  const exported = current.records.find(({ seq }) => seq === seal?.export);
  const altered = new Damage(
    'bundle_altered',
    'The report or the choice of records was changed after the export.',
  );
  if (!exported) throw altered;
  const { by, selection, incomplete, notes } = fieldsOf(Exported, exported);
  const approvals = sections.flatMap(({ records }) => (records.length > 0 ? checkApprovals(records) : []));
  const grants = sections.flatMap((section) =>
    checkGrants(section.records, (selection.case ?? selection.calls) === undefined, section),
  );

  // Nothing has changed since the broker wrote the file, the report and the earlier ledgers' sections included.
  if (seal?.kind !== 'bundle_sealed' || seal.sha256 !== bundle.sha256) throw altered;

  const outside_checkpoint = kept.length > 0 ? reachOf(kept, sections, exported) : null;
  const timestamped = stamped && { timestamped: reachOf(stamped, sections, exported) };
  const first_key = firstKey(sections.flatMap(({ records }) => records));
  const about = { selection, exported_by: by, exported_at: exported.time, first_key };
  const ofEarlier = {
    ...(earlier.length > 0 && { earlier_ledgers: earlier.map(earlierLedgerOf) }),
    ...(incomplete && { incomplete }),
    ...(notes && { notes }),
  };
  return {
    records_checked: sections.reduce((sum, { records }) => sum + records.length, 0),
    origin: signer.origin,
    verifier_key: signer.keys.at(-1)?.key ?? null,
    ...countNotes(chosen),
    bundle: { ...about, approvals, grants, checkpoints, outside_checkpoint, ...timestamped, ...ofEarlier },
  };
}

function earlierLedgerOf({ ledger = '', signer, records, unproved }: CheckedSection) {
  return { ledger, origin: signer?.origin ?? null, proved: records.length, unproved: unproved.length };
}

/** How many records, `exported` aside, lie under one of these checkpoints of their own ledger. */
function reachOf(checkpoints: Checkpoint[], sections: CheckedSection[], exported: Disclosed) {
  const reach = { size: Math.max(...checkpoints.map(({ size }) => size)), covered: 0, uncovered: 0 };
  for (const { signer, records, unproved } of sections) {
    const own = checkpoints.filter(({ origin }) => origin === signer?.origin);
    for (const record of [...records, ...unproved].filter((each) => each !== exported)) {
      reach[own.some(({ size }) => record.seq < size) ? 'covered' : 'uncovered']++;
    }
  }
  return reach;
}

async function checkpointsOf({ ledger, held, older }: CheckedSection, ca: string | undefined) {
  const timestamps = await Promise.all(older.map((line) => timestampOf(line, ca)));
  return held.map(({ size, root }, index) => ({
    size,
    root,
    timestamp: timestamps[index] ?? null,
    ...(ledger !== undefined && { ledger }),
  }));
}

async function timestampOf({ checkpoint, timestamp }: CheckpointLine, ca: string | undefined) {
  if (timestamp === undefined) return undefined;
  const found = await checkTimestamp(Buffer.from(timestamp, 'base64'), checkpoint, ca);
  if (found.trusted || ca === undefined) return found;
  throw new Damage('bad_timestamp', 'A timestamp comes from an authority other than the one given.');
}

/** A timestamp from before a ledger's first record of a grant says nothing of the evidence. */
function timestampedCheckpoints(sections: CheckedSection[]): Checkpoint[] {
  const isOfGrant = ({ event }: Disclosed) => event?.grant !== undefined;
  const hasGrants = sections.some(({ records, unproved }) => [...records, ...unproved].some(isOfGrant));
  const found = sections.flatMap(({ records, older }) => {
    const first = records.find(isOfGrant)?.seq ?? (hasGrants ? Infinity : 0);
    return older.filter(({ timestamp, size }) => timestamp !== undefined && size > first);
  });
  if (found.length > 0) return found;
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

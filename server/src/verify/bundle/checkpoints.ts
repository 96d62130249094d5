/** Whose ledger a bundle comes from, and which checkpoints it agrees with. */
import { endorsementText } from '../chain';
import {
  parseCheckpoint,
  type Checkpoint,
  checkSignature,
  parseNote,
  parseVerifierKey,
  type SignedNote,
} from '../checkpoint';
import { Damage } from '../damage';
import { verifyConsistency } from '../proofs';
import { malformed } from './format';
import { damageAt, type Disclosed } from './records';

export interface LedgerSigner {
  origin: string;
  /** Each verifier key, with the record that brought it in. The last is in force. */
  keys: { key: string; since: number }[];
}

export function readCheckpoint(note: string): Checkpoint {
  const checkpoint = parseCheckpoint(note);
  if (!checkpoint) throw new Damage('checkpoint_malformed', 'A checkpoint in the bundle is malformed.');
  return checkpoint;
}

/** Genesis names the first key, and each key endorses the next. */
export function signerOf(records: Disclosed[]): LedgerSigner {
  const genesis = records[0]?.seq === 0 ? records[0].public : undefined;
  if (genesis?.type !== 'genesis') throw malformed("It lacks the ledger's first record.");
  const { origin } = genesis;
  const keys = [{ key: genesis.verifier_key, since: 0 }];
  for (const record of records) {
    if (record.public?.type !== 'signing_key_changed') continue;
    const { verifier_key: key, endorsement } = record.public;
    const note = parseNote(endorsement);
    if (note?.text !== endorsementText(origin, record.prev, key) || !isSignedBy(note, keys.at(-1)?.key)) {
      throw damageAt(record, 'bad_signature', 'changes the signing key without the old key');
    }
    keys.push({ key, since: record.seq });
  }
  return { origin, keys };
}

/** The checkpoint is of this ledger, by the key that was in force at its size. */
export function checkSigned(checkpoint: Checkpoint, { origin, keys }: LedgerSigner): void {
  const label = `The checkpoint of ${checkpoint.size} records`;
  if (checkpoint.origin !== origin) throw new Damage('wrong_origin', `${label} is of another ledger.`);
  if (!isSignedBy(checkpoint, keys.findLast(({ since }) => since < checkpoint.size)?.key)) {
    throw new Damage('bad_signature', `${label} is not signed by the ledger's key.`);
  }
}

export function checkExtends(older: Checkpoint, newer: Checkpoint, proof: string[]): void {
  if (verifyConsistency(older, newer, proof)) return;
  throw new Damage('bad_proof', `The checkpoints of ${older.size} and ${newer.size} records do not agree.`);
}

/** A bundle has no way to a checkpoint that it does not hold. */
export function checkOutside(outside: Checkpoint, all: Checkpoint[]): void {
  const held = all.filter(({ origin }) => origin === outside.origin);
  const same = held.find(({ size }) => size === outside.size);
  if (held.length === 0) {
    throw new Damage('wrong_origin', 'The outside checkpoint is of another ledger.');
  }
  if (!same) {
    const sizes = held.map(({ size }) => size).join(', ');
    throw new Damage(
      'checkpoint_missing',
      `The bundle is tied to the checkpoints of ${sizes} records, and the outside one has ${outside.size}. ` +
        'Give one of those, or export again with --checkpoint FILE.',
    );
  }
  if (same.root !== outside.root) {
    throw new Damage(
      'rewritten',
      `The outside checkpoint shows that the first ${same.size} records are not as they were.`,
    );
  }
}

function isSignedBy(note: SignedNote, verifierKey = ''): boolean {
  const key = parseVerifierKey(verifierKey);
  return key !== undefined && checkSignature(note, key) === 'good';
}

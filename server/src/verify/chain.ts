import { Damage, type DamageCode, type DamagePlace } from './damage';
import { noPredecessor, parseEnvelope, slotOf, type Envelope, type StoredRecord } from './envelope';
import { leafHash, sha256, MerkleTree, type SavedTree } from './merkle';
import { checkSignature, parseNote, parseVerifierKey, type VerifierKey } from './checkpoint';

export interface HashedEnvelope {
  envelope: Envelope;
  hash: string;
}

export interface SavedChain {
  tree: SavedTree;
  last: string;
  origin: string;
  keys: string[];
}

/** What the outgoing signing key signs, so that only its holder can name the next. */
export function endorsementText(origin: string, prev: string, verifierKey: string): string {
  return `curfew signing key change v1\n${origin}\n${prev}\n${verifierKey}\n`;
}

/** What is known after the records so far, and so what the next one must look like. */
export class Chain {
  readonly tree: MerkleTree;
  /** The hash of the latest record. */
  last: string;
  origin: string;
  /** Every verifier key so far. The last is in force. */
  readonly keys: string[];

  constructor(saved?: SavedChain) {
    this.tree = new MerkleTree(saved?.tree);
    this.last = saved?.last ?? noPredecessor;
    this.origin = saved?.origin ?? '';
    this.keys = [...(saved?.keys ?? [])];
  }

  get size(): number {
    return this.tree.size;
  }

  get key(): VerifierKey | undefined {
    return parseVerifierKey(this.keys.at(-1) ?? '');
  }

  /** Throws `Damage` unless `record` can come next. */
  check(record: StoredRecord): HashedEnvelope {
    const hash = leafHash(record.envelope);
    if (record.row && record.row.hash !== hash) throw this.damage('record_altered', 'was changed', record);
    const envelope = parseEnvelope(record.envelope);
    if (!envelope) throw this.unreadable(record);
    if (envelope.seq !== this.size) throw this.misplaced(envelope.seq, record);
    if (record.row && record.row.seq !== this.size)
      throw this.damage('record_altered', 'was renumbered', record);
    if (envelope.prev !== this.last)
      throw this.damage('chain_broken', 'does not follow the one before', record);
    if (!partsMatch(envelope, record))
      throw this.damage('record_altered', 'has a part that was changed', record);
    if (envelope.public || envelope.seq === 0) this.checkPublic(envelope, record);
    return { envelope, hash };
  }

  add({ envelope, hash }: HashedEnvelope): void {
    this.tree.add(hash);
    this.last = hash;
    if (envelope.public?.type === 'genesis') this.origin = envelope.public.origin;
    if (envelope.public && 'verifier_key' in envelope.public) this.keys.push(envelope.public.verifier_key);
  }

  save(): SavedChain {
    return { tree: this.tree.save(), last: this.last, origin: this.origin, keys: [...this.keys] };
  }

  /** Damage at the next record, of which `found` is what could be read. */
  damage(code: DamageCode, what: string, found?: { envelope: string }, seq = this.size): Damage {
    const place: DamagePlace = { seq, expectedPredecessor: this.last };
    if (found) {
      place.hash = leafHash(found.envelope);
      place.observedPredecessor = /"prev":"([0-9a-f]{64})"/.exec(found.envelope)?.[1];
    }
    return new Damage(code, `Record ${seq} ${what}.`, place);
  }

  /** Damage where record `seq` stands in place of the next. */
  misplaced(seq: number, found?: StoredRecord): Damage {
    return seq > this.size
      ? this.damage('record_missing', `is missing: record ${seq} is in its place`, found)
      : this.damage('record_inserted', 'appears twice', found, seq);
  }

  private unreadable(record: StoredRecord): Damage {
    return /"version":(?!1\})\d+\}$/.test(record.envelope)
      ? this.damage('unsupported_version', 'is in a newer format: update Curfew', record)
      : this.damage('record_malformed', 'has a malformed envelope', record);
  }

  private checkPublic({ seq, prev, public: open }: Envelope, record: StoredRecord): void {
    if ((open?.type === 'genesis') !== (seq === 0)) {
      throw this.damage('record_malformed', seq === 0 ? 'is not a genesis' : 'is a second genesis', record);
    }
    if (open && 'verifier_key' in open && !parseVerifierKey(open.verifier_key)) {
      throw this.damage('record_malformed', 'has a malformed verifier key', record);
    }
    if (open?.type !== 'signing_key_changed') return;
    const [note, key] = [parseNote(open.endorsement), this.key];
    const expected = endorsementText(this.origin, prev, open.verifier_key);
    if (note?.text !== expected || !key || checkSignature(note, key) !== 'good') {
      throw this.damage('bad_signature', 'changes the signing key without the old key', record);
    }
  }
}

/** Each stored part has its digest, and none is stored that the envelope does not list. */
function partsMatch(envelope: Envelope, record: StoredRecord): boolean {
  let unlisted = 0;
  for (const part of record.parts) if (part) unlisted++;
  for (const header of envelope.parts) {
    const part = record.parts[slotOf(header.class)];
    if (part && sha256(part) !== header.ciphertext) return false;
    if (part) unlisted--;
  }
  return unlisted === 0;
}

/** From a draft to a stored record, and back to an entry. */
import { freshBytes } from '../../platform/ids';
import type { HashedEnvelope } from '../../verify/chain';
import { Damage } from '../../verify/damage';
import {
  formatEnvelope,
  formatPlace,
  parseEnvelope,
  sideClasses,
  slotOf,
  type Envelope,
  type Erasure,
  type Public,
  type StoredRecord,
} from '../../verify/envelope';
import { leafHash, sha256 } from '../../verify/merkle';
import { decrypt, encrypt } from '../../platform/cipher';
import type { DataKeys } from './keys';
import {
  isInRanges,
  type Disclosure,
  type Draft,
  type Entry,
  type MainClass,
  type PartClass,
  type SideClass,
} from '../ledger';

const saltLength = 16;

/** A draft that is ready to be encrypted, once its place in the chain is known. */
export interface PendingRecord {
  draft: Draft;
  time: string;
  parts: { class: PartClass; json: string }[];
  public?: Public | undefined;
}

export interface EncodedRecord extends HashedEnvelope {
  stored: StoredRecord;
  entry: Entry;
}

export function pendingRecord(draft: Draft, time: string, open?: Public): PendingRecord {
  const parts: PendingRecord['parts'] = [{ class: draft.class, json: JSON.stringify(draft.event) }];
  for (const name of sideClasses)
    if (draft[name]) parts.push({ class: name, json: JSON.stringify(draft[name]) });
  return { draft, time, parts, public: open };
}

export function encodeRecord(
  keys: DataKeys,
  content: PendingRecord,
  seq: number,
  prev: string,
): EncodedRecord {
  const { draft, time } = content;
  const envelope: Envelope = { parts: [], seq, prev, time, public: content.public };
  const place = formatPlace(envelope);
  const parts: StoredRecord['parts'] = [];
  for (const { class: name, json } of content.parts) {
    const salted = Buffer.allocUnsafe(saltLength + Buffer.byteLength(json));
    salted.set(freshBytes(saltLength));
    salted.write(json, saltLength);
    const stored = (parts[slotOf(name)] = encrypt(keys.part, `${name}\n${place}`, salted));
    envelope.parts.push({
      class: name,
      key: keys.partKeyId,
      ciphertext: sha256(stored),
      plaintext: sha256(salted),
    });
  }
  const stored = { envelope: formatEnvelope(envelope), parts };
  const hash = leafHash(stored.envelope);
  const entry: Entry = { seq, time, hash, class: draft.class, erased: [], event: draft.event };
  for (const name of sideClasses) if (draft[name]) entry[name] = draft[name];
  return { envelope, hash, stored, entry };
}

/** For a record that the chain has accepted before. */
export function hashEnvelope(record: StoredRecord): HashedEnvelope {
  const envelope = parseEnvelope(record.envelope);
  if (!envelope) throw new Damage('record_malformed', 'A record has a malformed envelope.');
  return { envelope, hash: leafHash(record.envelope) };
}

/** The salted plaintext of each part that is not erased. Throws `Damage` for one that this store did not write there. */
function openParts(keys: DataKeys, { envelope, hash }: HashedEnvelope, record: StoredRecord) {
  const context = formatPlace(envelope);
  return envelope.parts.flatMap((header) => {
    const stored = record.parts[slotOf(header.class)];
    if (!stored) return [];
    const salted = decrypt(keys.part, `${header.class}\n${context}`, stored);
    if (salted) return [{ class: header.class, salted }];
    const { seq } = envelope;
    throw new Damage('record_altered', `Record ${seq} was not written with this store's key.`, { seq, hash });
  });
}

export function decodeRecord(keys: DataKeys, record: StoredRecord, hashed = hashEnvelope(record)): Entry {
  const { seq, time, parts } = hashed.envelope;
  const erased = parts.map((part) => part.class).filter((name) => !record.parts[slotOf(name)]);
  const entry: Entry = { seq, time, hash: hashed.hash, class: parts[0]?.class as MainClass, erased };
  for (const { class: name, salted } of openParts(keys, hashed, record)) {
    const member = name === entry.class ? 'event' : (name as SideClass);
    entry[member] = JSON.parse(salted.toString('utf8', saltLength)) as Draft['event'];
  }
  return entry;
}

/** Gives the main part, and those of `sides` that the record still has. */
export function discloseRecord(
  keys: DataKeys,
  record: StoredRecord,
  sides: readonly SideClass[],
): Disclosure {
  const hashed = hashEnvelope(record);
  const parts = openParts(keys, hashed, record)
    .filter((part) => slotOf(part.class) === 0 || sides.some((side) => side === part.class))
    .map((part) => [part.class, part.salted.toString('base64')] as const);
  return { seq: hashed.envelope.seq, envelope: record.envelope, parts: Object.fromEntries(parts) };
}

/** Removes the parts that the erasures cover, and returns whether it had any. */
export function stripParts(record: StoredRecord, erasures: readonly Erasure[]): boolean {
  const { seq, parts } = hashEnvelope(record).envelope;
  const slots = parts
    .filter((part) => erasures.some((each) => each.class === part.class && isInRanges(each.ranges, seq)))
    .map((part) => slotOf(part.class))
    .filter((slot) => record.parts[slot]);
  for (const slot of slots) record.parts[slot] = undefined;
  return slots.length > 0;
}

/** From a draft to a stored record, and back to an entry. */
import { freshBytes } from '../../platform/ids';
import type { Link } from '../../verify/chain';
import { Damage } from '../../verify/damage';
import {
  formatEnvelope,
  formatPlace,
  parseEnvelope,
  sideClasses,
  slotOf,
  type PartHeader,
  type Public,
  type StoredRecord,
} from '../../verify/envelope';
import { leafHash, sha256 } from '../../verify/merkle';
import { decrypt, encrypt } from '../../platform/cipher';
import type { DataKeys } from './keys';
import type { Draft, Entry, MainClass, PartClass } from '../ledger';

const saltLength = 16;

/** A draft as JSON, which its caller can no longer change. */
export interface Content {
  time: string;
  parts: { class: PartClass; json: string }[];
  public?: Public | undefined;
}

export interface Encoded extends Link {
  stored: StoredRecord;
  entry: Entry;
}

export function contentOf(draft: Draft, time: string, open?: Public): Content {
  const sides = sideClasses.filter((name) => draft[name] !== undefined);
  const parts = [
    { class: draft.class, json: JSON.stringify(draft.event) },
    ...sides.map((name) => ({ class: name, json: JSON.stringify(draft[name]) })),
  ];
  return { time, parts, public: open };
}

export function encodeRecord(keys: DataKeys, content: Content, seq: number, prev: string): Encoded {
  const place = { seq, prev, time: content.time, public: content.public };
  const context = formatPlace(place);
  const parts: StoredRecord['parts'] = [];
  const headers = content.parts.map((part): PartHeader => {
    const salted = Buffer.concat([freshBytes(saltLength), Buffer.from(part.json)]);
    const stored = encrypt(keys.part, `${part.class}\n${context}`, salted);
    parts[slotOf(part.class)] = stored;
    return { class: part.class, key: keys.partKeyId, ciphertext: sha256(stored), plaintext: sha256(salted) };
  });
  const envelope = { parts: headers, ...place };
  const stored = { envelope: formatEnvelope(envelope), parts };
  const link = { envelope, hash: leafHash(stored.envelope) };
  return { stored, entry: entryOf(link, content.parts), ...link };
}

/** For a record that the chain has accepted before. */
export function linkOf(record: StoredRecord): Link {
  const envelope = parseEnvelope(record.envelope);
  if (!envelope) throw new Damage('record_malformed', 'A record has a malformed envelope.');
  return { envelope, hash: leafHash(record.envelope) };
}

/** The salted plaintext of each part that is not erased. Throws `Damage` for one that this store did not write there. */
export function openParts(keys: DataKeys, { envelope, hash }: Link, record: StoredRecord) {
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

export function decodeRecord(keys: DataKeys, record: StoredRecord, link = linkOf(record)): Entry {
  const parts = openParts(keys, link, record);
  return entryOf(
    link,
    parts.map((part) => ({ class: part.class, json: part.salted.toString('utf8', saltLength) })),
  );
}

function entryOf({ envelope, hash }: Link, present: Content['parts']): Entry {
  const { seq, time, parts } = envelope;
  const entry: Entry = { seq, time, hash, class: parts[0]?.class as MainClass, erased: [] };
  for (const { class: name } of parts) {
    const json = present.find((part) => part.class === name)?.json;
    if (json === undefined) entry.erased.push(name);
    else Object.assign(entry, { [name === entry.class ? 'event' : name]: JSON.parse(json) as unknown });
  }
  return entry;
}

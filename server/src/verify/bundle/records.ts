/** Disclosed records: each is in the ledger, and says what it said when it was written. */
import * as z from 'zod';
import { Damage, type DamageCode } from '../damage';
import { parseEnvelope, type Envelope } from '../envelope';
import { leafHash, sha256 } from '../merkle';
import { strictBase64 } from '../checkpoint';
import { verifyInclusion, type TreeHead } from '../proofs';
import { jsonIn } from '../../protocol/json-outline';
import type { RecordLine } from './format';

const saltLength = 16;
const Event = z.looseObject({ kind: z.string() });

export interface Disclosed extends Envelope {
  hash: string;
  /** Absent where the envelope alone is disclosed. */
  event: z.infer<typeof Event> | undefined;
}

export function damageAt({ seq, hash }: Pick<Disclosed, 'seq' | 'hash'>, code: DamageCode, what: string) {
  return new Damage(code, `Record ${seq} ${what}.`, { seq, hash });
}

function envelopeOf(text: string): Envelope {
  const envelope = parseEnvelope(text);
  if (!envelope) throw new Damage('record_malformed', 'A record has a malformed envelope.');
  return envelope;
}

/** Without `head`, it checks the parts against the envelope, and nothing shows that the ledger had the record. */
export function openRecord(
  { envelope: text, parts, proof }: RecordLine,
  head: TreeHead | undefined,
): Disclosed {
  const envelope = envelopeOf(text);
  const record: Disclosed = { ...envelope, hash: leafHash(text), event: undefined };
  if (head && !verifyInclusion(record.seq, record.hash, proof, head)) {
    throw damageAt(record, 'bad_proof', 'is not in the ledger that the checkpoint describes');
  }
  for (const [name, encoded] of Object.entries(parts)) {
    const salted = strictBase64(encoded);
    const header = envelope.parts.find((part) => part.class === name);
    if (!salted || sha256(salted) !== header?.plaintext) {
      throw damageAt(record, 'record_altered', 'has a part that was changed');
    }
    if (header === envelope.parts[0]) {
      record.event = fieldsOf(Event, record, jsonIn(salted.toString('utf8', saltLength)));
    }
  }
  return record;
}

/** The records, which must ascend. */
export function openRecords(lines: RecordLine[], head: TreeHead | undefined): Disclosed[] {
  const records = lines.map((line) => openRecord(line, head));
  const misplaced = records.find(({ seq }, index) => seq <= (records[index - 1]?.seq ?? -1));
  if (misplaced) throw damageAt(misplaced, 'records_reordered', 'is out of order, or appears twice');
  return records;
}

/** Opens the records from number `size` on, and leaves the lines before them. */
export function openUnproved(lines: RecordLine[], size: number) {
  const count = lines.findLastIndex(({ envelope }) => envelopeOf(envelope).seq < size) + 1;
  return { proved: lines.slice(0, count), unproved: openRecords(lines.slice(count), undefined) };
}

/** The fields that a check relies on. A later release may add others. */
export function fieldsOf<S extends z.ZodType>(schema: S, record: Disclosed, event: unknown = record.event) {
  const parsed = schema.safeParse(event);
  if (!parsed.success) throw damageAt(record, 'record_malformed', 'lacks a field of its kind');
  return parsed.data;
}

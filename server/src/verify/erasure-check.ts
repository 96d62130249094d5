import type { HashedEnvelope } from './chain';
import { Damage } from './damage';
import { partClasses, slotOf, type Erasure, type PartClass, type StoredRecord } from './envelope';

const bit = (partClass: PartClass) => 1 << partClasses.indexOf(partClass);

/** Matches missing parts with the announcements that come later in the chain. */
export class ErasureCheck {
  /** For each record, a bit for each class that is missing. */
  private missing = new Uint8Array(0);
  private readonly announced: (Erasure & { seq: number })[] = [];

  add({ envelope }: HashedEnvelope, record: StoredRecord): void {
    for (const part of envelope.parts) {
      if (!record.parts[slotOf(part.class)]) this.mark(envelope.seq, part.class);
    }
    if (envelope.public?.type === 'erasure') this.announced.push({ ...envelope.public, seq: envelope.seq });
  }

  /** Anyone can add to the chain, so only announcements among the first `covered` records count. */
  unannounced(covered: number): Damage | undefined {
    for (const erasure of this.announced.filter(({ seq }) => seq < covered)) {
      const others = ~bit(erasure.class);
      for (const [first, last] of erasure.ranges) {
        const range = this.missing.subarray(first, last + 1);
        range.set(range.map((bits) => bits & others));
      }
    }
    const seq = this.missing.findIndex((bits) => bits !== 0);
    const lost = partClasses.find((name) => (this.missing[seq] ?? 0) & bit(name));
    if (!lost) return undefined;
    return new Damage('unannounced_erasure', `Record ${seq} lost its ${lost} part with no announcement.`, {
      seq,
    });
  }

  private mark(seq: number, partClass: PartClass): void {
    if (seq >= this.missing.length) {
      const grown = new Uint8Array(2 * (seq + 1));
      grown.set(this.missing);
      this.missing = grown;
    }
    this.missing[seq] = (this.missing[seq] ?? 0) | bit(partClass);
  }
}

import { paced } from '../platform/wait';
import type { ReadableLedger, Query } from '../store/ledger';

/** A set of record numbers, a byte for each record. It stays small when it holds most of a large ledger. */
export class SeqSet implements Iterable<number> {
  count = 0;
  private readonly bytes: Uint8Array;

  private constructor(before: number) {
    this.bytes = new Uint8Array(before);
  }

  /** The records below `before` that match any of the queries, from the indexes alone. */
  static async matching(ledger: ReadableLedger, queries: Query[], before = ledger.size): Promise<SeqSet> {
    const set = new SeqSet(before);
    for (const query of queries) {
      for await (const seq of paced(ledger.scan(query))) {
        if (set.bytes[seq] === 0) set.count++;
        set.bytes[seq] = 1;
      }
    }
    return set;
  }

  has(seq: number): boolean {
    return this.bytes[seq] === 1;
  }

  /** Drops every number that `other` lacks. */
  intersect(other: SeqSet): void {
    for (let seq = 0; seq < this.bytes.length; seq++) {
      if (!this.has(seq) || other.has(seq)) continue;
      this.bytes[seq] = 0;
      this.count--;
    }
  }

  /** Ascending. */
  *[Symbol.iterator](): Generator<number> {
    for (let seq = this.bytes.indexOf(1); seq >= 0; seq = this.bytes.indexOf(1, seq + 1)) yield seq;
  }
}

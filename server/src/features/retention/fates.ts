const names = [undefined, 'erased', 'held', 'needed', 'deferred'] as const;

/** What becomes of a part that is past its period. `ClassResult` explains each. */
export type Fate = NonNullable<(typeof names)[number]>;

/** The fates of one class's parts, a byte for each record. A part within its period has none. */
export class Fates {
  readonly counts: Record<Fate, number> = { erased: 0, held: 0, needed: 0, deferred: 0 };
  /** Every part that has a fate lies between these, neither included. */
  readonly bounds = { after: Infinity, before: 0 };
  private readonly bytes: Uint8Array;

  constructor(size: number) {
    this.bytes = new Uint8Array(size);
  }

  get isEmpty(): boolean {
    return this.bounds.before === 0;
  }

  of(seq: number): Fate | undefined {
    return names[this.bytes[seq] ?? 0];
  }

  goes(seq: number): boolean {
    return this.of(seq) === 'erased';
  }

  set(seq: number, fate: Fate): void {
    const earlier = this.of(seq);
    if (earlier) this.counts[earlier]--;
    this.counts[fate]++;
    this.bytes[seq] = names.indexOf(fate);
    this.bounds.after = Math.min(this.bounds.after, seq - 1);
    this.bounds.before = Math.max(this.bounds.before, seq + 1);
  }

  /** Keeps a part that would have gone. The first reason stands. */
  spare(seq: number, why: Fate): void {
    if (this.goes(seq)) this.set(seq, why);
  }
}

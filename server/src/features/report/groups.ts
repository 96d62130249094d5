import { hash } from 'node:crypto';

export interface Group<T> {
  first: T;
  count: number;
  /** The time of the latest. */
  until: string;
}

/** Counts things that are alike, and keeps the first of each kind. Past `most` kinds it only counts. */
export class Groups<T extends { time: string; seq: number }> {
  total = 0;
  /** How many of the total are in no group. */
  leftOut = 0;
  private readonly byKind = new Map<string, Group<T>>();

  constructor(private readonly most: number) {}

  /** Says whether the item is in a group. `kind` is plain JSON, of any length. */
  add(item: T, kind: unknown, count = 1): boolean {
    const key = hash('sha256', JSON.stringify(kind));
    const group = this.byKind.get(key);
    this.total += count;
    if (group) {
      group.count += count;
      if (item.time > group.until) group.until = item.time;
    } else if (this.byKind.size < this.most) {
      this.byKind.set(key, { first: item, count, until: item.time });
    } else {
      this.leftOut += count;
      return false;
    }
    return true;
  }

  /** In the order in which they began. */
  list(): Group<T>[] {
    return [...this.byKind.values()].sort(
      (a, b) => a.first.time.localeCompare(b.first.time) || a.first.seq - b.first.seq,
    );
  }
}

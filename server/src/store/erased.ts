import type { Entry, MainClass, Range } from './ledger';

/** Says whether the record with this number is erased. */
export type Gone = (seq: number) => boolean;

/** For a projection: if the entry announces an erasure of this class, the records to forget. */
export function erasedBy({ event }: Entry, name: MainClass): Gone | undefined {
  if (event?.kind !== 'erasure' || event.class !== name) return undefined;
  const ranges = event.ranges as Range[];
  return (seq) => {
    let [low, high] = [0, ranges.length - 1];
    while (low <= high) {
      const middle = (low + high) >>> 1;
      const [first, last] = ranges[middle] as Range;
      if (seq < first) high = middle - 1;
      else if (seq > last) low = middle + 1;
      else return true;
    }
    return false;
  };
}

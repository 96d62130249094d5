/** Lets many rules be compared with one call, without each of them reading the whole call again. */

/** Runs `compute` once for each object. The object must not change afterwards. */
export function oncePer<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

/** The map's value for the key, which is computed and stored if it has none. */
export function remembered<Key, Value>(known: Map<Key, Value>, key: Key, compute: () => Value): Value {
  if (!known.has(key)) known.set(key, compute());
  return known.get(key) as Value;
}

/** Distinct texts in order, so that those with a given start are found by binary search. */
export class SortedTexts {
  readonly all: string[];
  private lengths?: number[];

  constructor(texts: Iterable<string>) {
    this.all = [...new Set(texts)].sort();
  }

  has(text: string): boolean {
    return this.all[this.firstWhere((other) => other >= text)] === text;
  }

  hasPrefix(prefix: string): boolean {
    return this.all[this.firstWhere((other) => other >= prefix)]?.startsWith(prefix) ?? false;
  }

  /** True if the text starts with one of these. */
  hasStartOf(text: string): boolean {
    this.lengths ??= [...new Set(this.all.map(({ length }) => length))].sort((a, b) => a - b);
    for (const length of this.lengths) {
      if (length > text.length) break;
      if (this.has(text.slice(0, length))) return true;
    }
    return false;
  }

  /** The place just after the last text that starts with the prefix. */
  endOfPrefix(prefix: string): number {
    return this.firstWhere((other) => other > prefix && !other.startsWith(prefix));
  }

  private firstWhere(holds: (text: string) => boolean): number {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(this.all[middle] ?? '')) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

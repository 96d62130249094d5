/** A Map that keeps only the `most` entries that were set last. `onDropped` gets each value that has to make room. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  constructor(
    private readonly most: number,
    private readonly onDropped?: (value: Value) => void,
  ) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    super.set(key, value);
    if (this.size <= this.most) return this;
    const [oldest, dropped] = this.entries().next().value as [Key, Value];
    this.delete(oldest);
    this.onDropped?.(dropped);
    return this;
  }
}

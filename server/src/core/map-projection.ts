/** Gives `save` and `load` to a projection that keeps all that it knows in maps of plain JSON. */
export abstract class MapProjection {
  private readonly maps: Map<unknown, unknown>[] = [];

  /** Makes a map that is part of the snapshot. */
  protected savedMap<Value>(): Map<string, Value> {
    const map = new Map<string, Value>();
    this.maps.push(map);
    return map;
  }

  save() {
    return this.maps.map((map) => [...map]);
  }

  load(saved: [unknown, unknown][][]): void {
    for (const [index, map] of this.maps.entries()) {
      map.clear();
      for (const [key, value] of saved[index] as [unknown, unknown][]) map.set(key, value);
    }
  }
}

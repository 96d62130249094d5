/** Cuts JSON down to some of its fields. What is left has the same shape, so an item's fields stay together. Pure. */
import { isObject, type Json, nameOf, written } from './json';
import type { FieldPath, Step } from './paths';

export interface Picked {
  /** A line for each value. A value's outermost lists have a line for each item. */
  text: string;
  /** Paths that found nothing, each with those of its steps that did. An empty list is an answer, and no miss. */
  unmatched: { path: FieldPath; reached: Step[] }[];
}

/** How one path has fared. */
interface Search {
  path: FieldPath;
  isFound: boolean;
  /** The furthest step that led nowhere. */
  missedAt: number;
}

/** A search that has taken `depth` steps. */
interface Place {
  search: Search;
  depth: number;
}

export function pick(values: Json[], paths: FieldPath[]): Picked {
  const searches = paths.map((path) => ({ path, isFound: false, missedAt: -1 }));
  const start = searches.map((search) => ({ search, depth: 0 }));
  const kept = values.map((value) => cutDown(value, start));
  const write = values.length > 1 ? written : laidOut;
  return {
    text: searches.some(({ isFound, missedAt }) => isFound || missedAt < 0)
      ? kept.map((value) => `${write(value ?? '{}')}\n`).join('')
      : '',
    unmatched: searches
      .filter(({ isFound, missedAt }) => !isFound && missedAt >= 0)
      .map(({ path, missedAt }) => ({ path, reached: path.steps.slice(0, missedAt) })),
  };
}

/** Undefined if no path finds anything in `value`. */
function cutDown(value: Json, places: Place[]): Json | undefined {
  const going: Place[] = [];
  for (const place of places) {
    if (place.depth < place.search.path.steps.length) going.push(place);
    else place.search.isFound = true;
  }
  // Also where the whole value is kept, so that a longer path is known to match or not.
  const part = going.length > 0 ? partOf(value, going) : undefined;
  return going.length < places.length ? value : part;
}

function partOf(value: Json, places: Place[]): Json | undefined {
  const moved = places.map(() => false);
  // This runs for every value on the way, so it makes nothing for a path that does not move.
  const onwards = (move: (step: Step | undefined) => 0 | 1 | false) => {
    const next: Place[] = [];
    places.forEach((place, index) => {
      const steps = move(place.search.path.steps[place.depth]);
      if (steps === false) return;
      moved[index] = true;
      next.push(steps ? { search: place.search, depth: place.depth + 1 } : place);
    });
    return next;
  };

  let part: Json | undefined;
  if (value === 'null' || (isObject(value) && value.members.length === 0)) {
    // Go writes null for an empty list, so to `[]` and `.*` these are answers too.
    if (onwards((step) => step === 'every' && 1).length > 0) part = value;
  } else if (Array.isArray(value)) {
    if (value.length === 0) return value;
    const items = value.flatMap((item, index) => {
      const next = onwards((step) => movesTo(step, index, value.length));
      return next.length > 0 ? { kept: cutDown(item, next), blank: isObject(item) ? '{}' : 'null' } : [];
    });
    // An item with none of the fields keeps its place, so that the items can be counted.
    if (items.some(({ kept }) => kept)) part = items.map(({ kept, blank }) => kept ?? blank);
  } else if (isObject(value)) {
    const members = value.members.flatMap(([source, member]): [string, Json][] => {
      const name = nameOf(source);
      const next = onwards((step) =>
        step === 'every' || (step && 'name' in step && step.name === name) ? 1 : false,
      );
      const kept = next.length > 0 ? cutDown(member, next) : undefined;
      return kept === undefined ? [] : [[source, kept]];
    });
    if (members.length > 0) part = { members };
  }
  places.forEach(({ search, depth }, index) => {
    if (!moved[index]) search.missedAt = Math.max(search.missedAt, depth);
  });
  return part;
}

/** How many steps a path takes into an item of a list. A name looks in every item, as if `[]` came first. */
function movesTo(step: Step | undefined, index: number, length: number): 0 | 1 | false {
  if (step === 'every') return 1;
  if (!step || 'name' in step) return 0;
  const place = (given: number) => (given < 0 ? length + given : given);
  return index >= place(step.from) && index < place(step.to) && 1;
}

function laidOut(value: Json): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.length > 0 ? `[\n${value.map(written).join(',\n')}\n]` : '[]';
  return `{${value.members.map(([name, member]) => `${name}:${laidOut(member)}`).join(',')}}`;
}

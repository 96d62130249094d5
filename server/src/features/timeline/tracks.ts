/** One grant's marks, either ready to change or packed into a fraction of the memory. */
import type { MarkKind } from '../../protocol/methods/timeline';

type Row = [from: number, to: number, first: number, last: number, count: number];

/** Marks of one kind. Records within `grain` milliseconds of a mark's first share it. */
interface Track {
  grain: number;
  marks: Row[];
}
export type Tracks = Partial<Record<MarkKind, Track>>;

/** The first and last record that any mark stands for, and the time of the latest mark. */
interface Extent {
  first: number;
  last: number;
  latest: number;
}

/** Immutable. `json` has the tracks, with each mark as `shortened` gives it. */
export interface Packed extends Extent {
  json: string;
}

export const tracksIn = (tracks: Tracks) => Object.entries(tracks) as [MarkKind, Track][];

export function add({ grain, marks }: Track, mark: Row): void {
  const [from, to, , last, count] = mark;
  const before = marks.at(-1);
  if (!before || Math.abs(from - before[0]) >= grain) marks.push(mark);
  else marks[marks.length - 1] = [before[0], Math.max(before[1], to), before[2], last, before[4] + count];
}

export function extentOf(tracks: Tracks | Packed): Extent {
  if ('json' in tracks) return tracks;
  const all = Object.values(tracks);
  return {
    first: Math.min(Number.MAX_SAFE_INTEGER, ...all.flatMap(({ marks }) => marks[0]?.[2] ?? [])),
    last: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[3] ?? 0)),
    latest: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[1] ?? 0)),
  };
}

export function packed(tracks: Tracks | Packed): Packed {
  if ('json' in tracks) return tracks;
  const differences = tracksIn(tracks).map(([kind, { grain, marks }]) => [
    kind,
    { grain, marks: marks.map((mark, at) => shortened(mark, marks[at - 1])) },
  ]);
  return { ...extentOf(tracks), json: JSON.stringify(Object.fromEntries(differences)) };
}

export function unpacked(kept: Tracks | Packed): Tracks {
  if (!('json' in kept)) return kept;
  const tracks = JSON.parse(kept.json) as Tracks;
  for (const { marks } of Object.values(tracks)) {
    for (const [at, short] of marks.entries()) marks[at] = restored(short, marks[at - 1]);
  }
  return tracks;
}

/** Steps from the mark before. Most marks are of one record, and need no more. */
function shortened([from, to, first, last, count]: Row, before: Row | undefined): number[] {
  const steps = [from - (before?.[0] ?? 0), first - (before?.[2] ?? 0)];
  return count === 1 ? steps : [...steps, to - from, last - first, count];
}

function restored(
  [later = 0, further = 0, ms = 0, seqs = 0, count = 1]: number[],
  before: Row | undefined,
): Row {
  const [from, first] = [later + (before?.[0] ?? 0), further + (before?.[2] ?? 0)];
  return [from, from + ms, first, first + seqs, count];
}

/** One grant's marks, either ready to change or packed into a fraction of the memory. */
import type { LaneMarkKind } from './protocol/methods';

type MarkRow = [from: number, to: number, first: number, last: number, count: number];

/** Marks of one kind. Records within `resolutionMs` milliseconds of a mark's first share it. */
interface MarkSeries {
  resolutionMs: number;
  marks: MarkRow[];
}
export type GrantMarks = Partial<Record<LaneMarkKind, MarkSeries>>;

/** The first and last record that any mark stands for, and the time of the latest mark. */
interface MarkExtent {
  first: number;
  last: number;
  latest: number;
}

/** Immutable. `json` has each series, with each mark as `shortened` gives it. */
export interface PackedMarks extends MarkExtent {
  json: string;
}

export const seriesIn = (byKind: GrantMarks) => Object.entries(byKind) as [LaneMarkKind, MarkSeries][];

export function add({ resolutionMs, marks }: MarkSeries, mark: MarkRow): void {
  const [from, to, , last, count] = mark;
  const before = marks.at(-1);
  if (!before || Math.abs(from - before[0]) >= resolutionMs) marks.push(mark);
  else marks[marks.length - 1] = [before[0], Math.max(before[1], to), before[2], last, before[4] + count];
}

export function extentOf(byKind: GrantMarks | PackedMarks): MarkExtent {
  if ('json' in byKind) return byKind;
  const all = Object.values(byKind);
  return {
    first: Math.min(Number.MAX_SAFE_INTEGER, ...all.flatMap(({ marks }) => marks[0]?.[2] ?? [])),
    last: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[3] ?? 0)),
    latest: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[1] ?? 0)),
  };
}

export function packed(byKind: GrantMarks | PackedMarks): PackedMarks {
  if ('json' in byKind) return byKind;
  const rows = seriesIn(byKind).map(([kind, { resolutionMs, marks }]) => [
    kind,
    resolutionMs,
    ...marks.map((mark, at) => shortened(mark, marks[at - 1])),
  ]);
  return { ...extentOf(byKind), json: JSON.stringify(rows) };
}

export function unpacked(kept: GrantMarks | PackedMarks): GrantMarks {
  if (!('json' in kept)) return kept;
  const byKind: GrantMarks = {};
  for (const [kind, resolutionMs, ...steps] of JSON.parse(kept.json) as [
    LaneMarkKind,
    number,
    ...number[][],
  ][]) {
    const marks: MarkRow[] = [];
    for (const step of steps) marks.push(restored(step, marks.at(-1)));
    byKind[kind] = { resolutionMs, marks };
  }
  return byKind;
}

/** Steps from the mark before. Most marks are of one record, and need no more. */
function shortened([from, to, first, last, count]: MarkRow, before: MarkRow | undefined): number[] {
  const steps = [from - (before?.[0] ?? 0), first - (before?.[2] ?? 0)];
  return count === 1 ? steps : [...steps, to - from, last - first, count];
}

function restored(
  [later = 0, further = 0, ms = 0, seqs = 0, count = 1]: number[],
  before: MarkRow | undefined,
): MarkRow {
  const [from, first] = [later + (before?.[0] ?? 0), further + (before?.[2] ?? 0)];
  return [from, from + ms, first, first + seqs, count];
}

/** One grant's marks, either ready to change or packed into a fraction of the memory. */

type MarkRow = [from: number, to: number, first: number, last: number, count: number];

/** Marks of one kind. Records within `resolutionMs` milliseconds of a mark's first share it. */
interface MarkSeries {
  resolutionMs: number;
  marks: MarkRow[];
}
/** By the series' name. */
export type GrantMarks = Record<string, MarkSeries>;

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

const isPacked = (marks: GrantMarks | PackedMarks): marks is PackedMarks => 'json' in marks;

export function add({ resolutionMs, marks }: MarkSeries, mark: MarkRow): void {
  const [from, to, , last, count] = mark;
  const before = marks.at(-1);
  if (!before || Math.abs(from - before[0]) >= resolutionMs) marks.push(mark);
  else marks[marks.length - 1] = [before[0], Math.max(before[1], to), before[2], last, before[4] + count];
}

export function extentOf(bySeries: GrantMarks | PackedMarks): MarkExtent {
  if (isPacked(bySeries)) return bySeries;
  const all = Object.values(bySeries);
  return {
    first: Math.min(Number.MAX_SAFE_INTEGER, ...all.flatMap(({ marks }) => marks[0]?.[2] ?? [])),
    last: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[3] ?? 0)),
    latest: Math.max(0, ...all.map(({ marks }) => marks.at(-1)?.[1] ?? 0)),
  };
}

export function packed(bySeries: GrantMarks | PackedMarks): PackedMarks {
  if (isPacked(bySeries)) return bySeries;
  const rows = Object.entries(bySeries).map(([name, { resolutionMs, marks }]) => [
    name,
    resolutionMs,
    ...marks.map((mark, at) => shortened(mark, marks[at - 1])),
  ]);
  return { ...extentOf(bySeries), json: JSON.stringify(rows) };
}

export function unpacked(kept: GrantMarks | PackedMarks): GrantMarks {
  if (!isPacked(kept)) return kept;
  const bySeries: GrantMarks = {};
  for (const [name, resolutionMs, ...steps] of JSON.parse(kept.json) as [string, number, ...number[][]][]) {
    const marks: MarkRow[] = [];
    for (const step of steps) marks.push(restored(step, marks.at(-1)));
    bySeries[name] = { resolutionMs, marks };
  }
  return bySeries;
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

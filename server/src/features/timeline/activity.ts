import type { Entry, Projection, Range } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import type { LaneMark, LaneMarkKind } from './protocol/methods';
import { isLateAttempt } from '../../core/grants/refusals';
import { add, extentOf, type PackedMarks, packed, type GrantMarks, seriesIn, unpacked } from './mark-series';

const classOf: Record<LaneMarkKind, string[]> = {
  call: ['action'],
  failure: ['action'],
  refusal: ['denial'],
  late: ['denial'],
  approval: ['action', 'grant'],
  end: ['grant'],
  proof: ['grant'],
};

/** When things happened under each grant, in bounded space, so that drawing a lane reads no record. */
export class Activity implements Projection {
  readonly name = 'activity/5';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  /** A grant's marks are packed at its closure, until its next mark. */
  private grants = new Map<string, GrantMarks | PackedMarks>();

  constructor(private readonly marksPerKind = 128) {}

  marksOf(grant: string): LaneMark[] {
    return seriesIn(unpacked(this.grants.get(grant) ?? {})).flatMap(([kind, { marks }]) =>
      marks.map(([from, to, first, last, count]) => ({ kind, count, from, to, first, last })),
    );
  }

  /** The time of the grant's latest mark, or 0. */
  latest(grant: string): number {
    return extentOf(this.grants.get(grant) ?? {}).latest;
  }

  apply(entry: Entry): void {
    const { event, seq } = entry;
    if (event?.kind === 'erasure') this.forget(event.class as string, event.ranges as Range[]);
    const kind = markKindOf(entry);
    if (!kind || typeof event?.grant !== 'string') return;
    const byKind = unpacked(this.grants.get(event.grant) ?? {});
    const series = (byKind[kind] ??= { resolutionMs: 1, marks: [] });
    const time = Date.parse(entry.time);
    add(series, [time, time, seq, seq, 1]);
    while (series.marks.length > this.marksPerKind) {
      series.resolutionMs *= 2;
      for (const mark of series.marks.splice(0)) add(series, mark);
    }
    this.grants.set(event.grant, kind === 'proof' ? packed(byKind) : byKind);
  }

  save() {
    return Array.from(this.grants, ([grant, byKind]) => [grant, packed(byKind)]);
  }

  load(saved: [string, PackedMarks][]): void {
    this.grants = new Map(saved);
  }

  /** A mark that may stand for an erased record goes whole. */
  private forget(erased: string, ranges: Range[]): void {
    if (!Object.values(classOf).flat().includes(erased)) return;
    for (const [grant, kept] of this.grants) {
      const extent = extentOf(kept);
      if (!overlaps(ranges, extent.first, extent.last)) continue;
      const byKind = unpacked(kept);
      for (const [kind, series] of seriesIn(byKind)) {
        if (!classOf[kind].includes(erased)) continue;
        series.marks = series.marks.filter(([, , first, last]) => !overlaps(ranges, first, last));
      }
      if (Object.values(byKind).every(({ marks }) => marks.length === 0)) this.grants.delete(grant);
      else this.grants.set(grant, packed(byKind));
    }
  }
}

const overlaps = (ranges: Range[], first: number, last: number) =>
  ranges.some(([from, to]) => from <= last && to >= first);

function markKindOf(entry: Entry): LaneMarkKind | undefined {
  const event = eventOf(entry);
  switch (event.kind) {
    case 'call_intent':
      return 'call';
    case 'call_result':
      return event.outcome === 'ok' ? undefined : 'failure';
    case 'call_refused':
      // A probe is part of the proof. An unknown grant's id is the agent's own text, and has no lane.
      if (event.probe || event.reason === 'grant_unknown') return undefined;
      return isLateAttempt(event) ? 'late' : 'refusal';
    case 'token_refused':
      return 'late';
    case 'grant_denied':
      return 'refusal';
    case 'grant_approved':
    case 'call_approved':
      return 'approval';
    case 'grant_ended':
      return 'end';
    case 'grant_closed':
      return 'proof';
    default:
      return undefined;
  }
}

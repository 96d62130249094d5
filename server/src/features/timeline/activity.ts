import { eventOf } from '../../core/recorder';
import { type Entry, isInRanges, type Projection, type Range } from '../../store/ledger';
import { isLateAttempt } from '../../words/grant';
import { add, extentOf, type GrantMarks, packed, type PackedMarks, unpacked } from './mark-series';
import type { LaneMark, LaneMarkKind } from './protocol/methods';

/** Records of different classes are erased at different times, so they never share a series. */
const seriesName = (kind: LaneMarkKind, { class: name }: Entry) => `${kind} ${name}`;
const partsOf = (series: string) => series.split(' ') as [kind: LaneMarkKind, className: string];

/** When things happened under each grant, in bounded space, so that drawing a lane reads no record. */
export class Activity implements Projection {
  readonly name = 'activity/6';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  /** A grant's marks are packed at its closure, until its next mark. */
  private grants = new Map<string, GrantMarks | PackedMarks>();

  constructor(private readonly marksPerKind = 128) {}

  marksOf(grant: string): LaneMark[] {
    return Object.entries(unpacked(this.grants.get(grant) ?? {})).flatMap(([series, { marks }]) => {
      const [kind] = partsOf(series);
      return marks.map(([from, to, first, last, count]) => ({ kind, count, from, to, first, last }));
    });
  }

  /** The time of the grant's latest mark, or 0. */
  latest(grant: string): number {
    return extentOf(this.grants.get(grant) ?? {}).latest;
  }

  apply(entry: Entry): void {
    const { event, seq } = entry;
    if (event?.kind === 'erasure') this.forget(event.class as string, event.ranges as Range[]);
    const kinds = markKindsOf(entry);
    if (kinds.length === 0 || typeof event?.grant !== 'string') return;
    const bySeries = unpacked(this.grants.get(event.grant) ?? {});
    const time = Date.parse(entry.time);
    for (const kind of kinds) {
      const series = (bySeries[seriesName(kind, entry)] ??= { resolutionMs: 1, marks: [] });
      add(series, [time, time, seq, seq, 1]);
      while (series.marks.length > this.marksPerKind) {
        series.resolutionMs *= 2;
        for (const mark of series.marks.splice(0)) add(series, mark);
      }
    }
    this.grants.set(event.grant, kinds.includes('proof') ? packed(bySeries) : bySeries);
  }

  save() {
    return Array.from(this.grants, ([grant, bySeries]) => [grant, packed(bySeries)]);
  }

  load(saved: [string, PackedMarks][]): void {
    this.grants = new Map(saved);
  }

  /**
   * A mark has the time of its first and last record, so it goes when either is erased. What is erased between
   * them may be another grant's.
   */
  private forget(erased: string, ranges: Range[]): void {
    if (!['action', 'denial', 'grant'].includes(erased)) return;
    for (const [grant, kept] of this.grants) {
      const extent = extentOf(kept);
      if (!ranges.some(([from, to]) => from <= extent.last && to >= extent.first)) continue;
      const bySeries = unpacked(kept);
      for (const [name, series] of Object.entries(bySeries)) {
        if (partsOf(name)[1] !== erased) continue;
        series.marks = series.marks.filter(
          ([, , first, last]) => !isInRanges(ranges, first) && !isInRanges(ranges, last),
        );
      }
      if (Object.values(bySeries).every(({ marks }) => marks.length === 0)) this.grants.delete(grant);
      else this.grants.set(grant, packed(bySeries));
    }
  }
}

function markKindsOf(entry: Entry): LaneMarkKind[] {
  const event = eventOf(entry);
  switch (event.kind) {
    case 'call_intent':
      return event.effect === 'read' ? ['call'] : ['call', 'write'];
    case 'call_result':
      return event.outcome === 'ok' ? [] : ['failure'];
    case 'call_refused':
      // A probe is part of the proof. An unknown grant's id is the agent's own text, and has no lane.
      if (event.probe || event.told_of_successor || event.reason === 'grant_unknown') return [];
      return [isLateAttempt(event) ? 'late' : 'refusal'];
    case 'token_refused':
      return ['late'];
    case 'grant_denied':
      return ['refusal'];
    case 'grant_approved':
    case 'call_approved':
      return ['approval'];
    case 'grant_ended':
      return ['end'];
    case 'grant_closed':
      return ['proof'];
    default:
      return [];
  }
}

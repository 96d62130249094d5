import type { Entry, Projection, Range } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import type { Mark, MarkKind } from '../../protocol/methods/timeline';
import { isLateAttempt } from '../../core/grants/refusals';
import { add, extentOf, type Packed, packed, type Tracks, tracksIn, unpacked } from './tracks';

const classOf: Record<MarkKind, string[]> = {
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
  readonly name = 'activity/3';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  /** A grant's tracks are packed by its closure, until its next mark. */
  private grants = new Map<string, Tracks | Packed>();

  constructor(private readonly marksInTrack = 128) {}

  marksOf(grant: string): Mark[] {
    return tracksIn(unpacked(this.grants.get(grant) ?? {})).flatMap(([kind, { marks }]) =>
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
    const tracks = unpacked(this.grants.get(event.grant) ?? {});
    const track = (tracks[kind] ??= { grain: 1, marks: [] });
    const time = Date.parse(entry.time);
    add(track, [time, time, seq, seq, 1]);
    while (track.marks.length > this.marksInTrack) {
      track.grain *= 2;
      for (const mark of track.marks.splice(0)) add(track, mark);
    }
    this.grants.set(event.grant, kind === 'proof' ? packed(tracks) : tracks);
  }

  save() {
    return Array.from(this.grants, ([grant, tracks]) => [grant, packed(tracks)]);
  }

  load(saved: [string, Packed][]): void {
    this.grants = new Map(saved);
  }

  /** A mark that may stand for an erased record goes whole. */
  private forget(erased: string, ranges: Range[]): void {
    if (!Object.values(classOf).flat().includes(erased)) return;
    for (const [grant, kept] of this.grants) {
      const extent = extentOf(kept);
      if (!overlaps(ranges, extent.first, extent.last)) continue;
      const tracks = unpacked(kept);
      for (const [kind, track] of tracksIn(tracks)) {
        if (!classOf[kind].includes(erased)) continue;
        track.marks = track.marks.filter(([, , first, last]) => !overlaps(ranges, first, last));
      }
      if (Object.values(tracks).every(({ marks }) => marks.length === 0)) this.grants.delete(grant);
      else this.grants.set(grant, packed(tracks));
    }
  }
}

const overlaps = (ranges: Range[], first: number, last: number) =>
  ranges.some(([from, to]) => from <= last && to >= first);

function markKindOf(entry: Entry): MarkKind | undefined {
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

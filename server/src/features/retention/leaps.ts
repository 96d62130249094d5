import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../../core/recorder';

/** Nothing measures the time that a machine is off. Up to this much is taken on the wall clock's word. */
export const believedMs = 31 * 86_400_000;

/** The wall clock moved by `ms`, just before record `seq`, with nothing to show that the time passed. */
interface Leap {
  seq: number;
  ms: number;
}

/** A silence between two records. It is in doubt until uptime has been `checked` against it. */
interface Gap extends Leap {
  end: string;
  checked: boolean;
}

/** Records from `from` to just before `to` may be younger than their times say, by `doubtMs`. */
export interface Era {
  from: number;
  to: number;
  doubtMs: number;
}

/** What is left in doubt of a silence, once uptime has accounted for some of it. */
function unexplained(ms: number, accountedMs: number): number {
  return ms - accountedMs > believedMs ? ms - accountedMs : 0;
}

/**
 * The time that the wall clock claims and nothing bears out, which does not count toward a record's age.
 * Within a boot, uptime shows each jump exactly. Across boots there are only the silences between
 * records. One leap may be seen both ways, so the two are never added together.
 */
export class Leaps implements Projection {
  readonly name = 'leaps/1';
  readonly forgetsErased = true;
  private jumps: Leap[] = [];
  private gaps: Gap[] = [];
  private last: { seq: number; time: number } | undefined;

  /** The silence that the latest records broke, if uptime has yet to be checked against it. */
  unchecked(): Gap | undefined {
    const gap = this.gaps.at(-1);
    return gap?.checked === false ? gap : undefined;
  }

  /** Covers every record, in order. A clock set back cancels a leap forward, and never ages a record. */
  eras(now: number, uptime: number): Era[] {
    const { seq = -1, time = now } = this.last ?? {};
    const gaps = [...this.gaps, { seq: seq + 1, ms: unexplained(now - time, uptime) }];
    const ends = [...new Set([...this.jumps, ...gaps].map((leap) => leap.seq))].sort((a, b) => a - b);
    const since = (leaps: Leap[], to: number) =>
      leaps.reduce((sum, { seq, ms }) => sum + (seq < to ? 0 : ms), 0);
    return ends.map((to, index) => ({
      from: ends[index - 1] ?? 0,
      to,
      doubtMs: Math.max(0, since(this.jumps, to), since(gaps, to)),
    }));
  }

  apply(entry: Entry): void {
    const [event, seq, time] = [eventOf(entry), entry.seq, Date.parse(entry.time)];
    const ms = time - (this.last?.time ?? time);
    this.last = { seq, time };
    if (Math.abs(ms) > believedMs) this.gaps.push({ seq, ms, end: entry.time, checked: ms < 0 });

    if (event.kind === 'clock_jumped') {
      this.jumps.push({ seq, ms: event.by_ms });
    } else if (event.kind === 'clock_checked') {
      const gap = this.gaps.find(({ end, checked }) => end === event.gap_end && !checked);
      if (gap) Object.assign(gap, { ms: unexplained(gap.ms, event.accounted_ms), checked: true });
    } else if (event.kind === 'clock_confirmed' || event.kind === 'succession') {
      [this.jumps, this.gaps] = [[], []];
    }
  }

  save() {
    const { jumps, gaps, last } = this;
    return { jumps, gaps, last };
  }

  load(saved: ReturnType<Leaps['save']>): void {
    Object.assign(this, saved);
  }
}

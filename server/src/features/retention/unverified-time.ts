/**
 * Setting the clock forward must not make records old enough to erase. So the wall clock is checked against
 * the machine's uptime, and time that uptime does not confirm is left out of a record's age.
 */
import { eventOf } from '../../core/recorder';
import type { Context } from '../../core/state';
import { CurfewError } from '../../protocol/errors';
import type { Entry, Projection } from '../../store/ledger';

/** Uptime cannot show how long a machine was off, so a gap between records is trusted up to this length. */
const longestTrustedGapMs = 31 * 86_400_000;

/** The wall clock moved by `ms`, just before record `seq`, with nothing to show that the time passed. */
interface ClockStep {
  seq: number;
  ms: number;
}

/** A long time between two records. All of it is unverified until it has been `checked` against uptime. */
interface Gap extends ClockStep {
  end: string;
  checked: boolean;
}

/** Records from `from` to just before `to` may be younger than their times say, by `unverifiedMs`. */
export interface UnverifiedSpan {
  from: number;
  to: number;
  unverifiedMs: number;
}

/** How much of a gap is still unverified, once uptime has accounted for some of it. */
function unexplained(ms: number, accountedMs: number): number {
  return ms - accountedMs > longestTrustedGapMs ? ms - accountedMs : 0;
}

/**
 * Within one boot, uptime shows each jump of the clock exactly. Across boots, the only sign of one is a long
 * gap between records. The same jump may show both ways, so the larger total counts, and not their sum.
 */
export class UnverifiedTime implements Projection {
  readonly name = 'leaps/1';
  readonly forgetsErased = true;
  private jumps: ClockStep[] = [];
  private gaps: Gap[] = [];
  private last: { seq: number; time: number } | undefined;

  /** The latest gap, if it has not been checked against uptime yet. */
  unchecked(): Gap | undefined {
    const gap = this.gaps.at(-1);
    return gap?.checked === false ? gap : undefined;
  }

  /** Covers every record, in order. Setting the clock back cancels a jump forward, and never makes a record older. */
  spans(now: number, uptime: number): UnverifiedSpan[] {
    const { seq = -1, time = now } = this.last ?? {};
    const gaps = [...this.gaps, { seq: seq + 1, ms: unexplained(now - time, uptime) }];
    const ends = [...new Set([...this.jumps, ...gaps].map((step) => step.seq))].sort((a, b) => a - b);
    const since = (steps: ClockStep[], to: number) =>
      steps.reduce((sum, { seq, ms }) => sum + (seq < to ? 0 : ms), 0);
    return ends.map((to, index) => ({
      from: ends[index - 1] ?? 0,
      to,
      unverifiedMs: Math.max(0, since(this.jumps, to), since(gaps, to)),
    }));
  }

  apply(entry: Entry): void {
    const [event, seq, time] = [eventOf(entry), entry.seq, Date.parse(entry.time)];
    const ms = time - (this.last?.time ?? time);
    this.last = { seq, time };
    if (Math.abs(ms) > longestTrustedGapMs) this.gaps.push({ seq, ms, end: entry.time, checked: ms < 0 });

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

  load(saved: ReturnType<UnverifiedTime['save']>): void {
    Object.assign(this, saved);
  }
}

/** Checks the wall clock against uptime, and writes the records that `UnverifiedTime` reads. */
export class ClockChecker {
  private checking: { gap: unknown; written: Promise<unknown> } | undefined;

  constructor(
    private readonly context: Context,
    private readonly unverifiedTime: UnverifiedTime,
  ) {}

  /** Call at the start, and after each record. */
  async checkGap(): Promise<void> {
    const { clock, recorder } = this.context;
    const gap = this.unverifiedTime.unchecked();
    if (!gap) return;
    if (this.checking?.gap !== gap) {
      const sinceItEnded = Math.max(0, clock.now() - Date.parse(gap.end));
      const accounted_ms = Math.max(0, Math.round(clock.uptime() - sinceItEnded));
      this.checking = {
        gap,
        written: recorder.recordEventually({ kind: 'clock_checked', gap_end: gap.end, accounted_ms }),
      };
    }
    await this.checking.written;
  }

  /** Records any jump of the clock that is not in the ledger yet, and then gives the time. */
  async read() {
    const { clock, state, recorder } = this.context;
    for (;;) {
      await this.checkGap();
      const now = clock.now();
      const jump = state.clockWatch.look(clock);
      if (!jump) return { now, spans: this.unverifiedTime.spans(now, clock.uptime()) };
      if (!(await recorder.recordEventually({ kind: 'clock_jumped', ...jump }))) {
        throw new CurfewError('ledger_unavailable', 'A jump of the clock could not be recorded.');
      }
    }
  }
}

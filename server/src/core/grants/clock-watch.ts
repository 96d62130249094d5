import { erasedBy, type Entry, type Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import type { Clock } from '../../platform/clock';

/** Less than this is drift and rounding. */
const toleranceMs = 2000;

/** Notices when the wall clock is set, by how far it has moved against uptime, across restarts too. */
export class ClockWatch implements Projection {
  readonly name = 'clock/1';
  readonly takes = ['clock_jumped', 'grant_requested'] as const;
  readonly forgetsErased = true;
  /** `seq` is set if it was read from a grant's record. */
  private last: { boot: string; offset: number; seq?: number } | undefined;

  /** How far the wall clock has been set since the last look, if it has. The caller records it. */
  look(clock: Clock): { by_ms: number; boot: string; offset_ms: number } | undefined {
    const before = this.last;
    const { boot } = clock;
    const offset = Math.round(clock.now() - clock.uptime());
    this.last = { boot, offset };
    if (before?.boot !== boot || Math.abs(offset - before.offset) < toleranceMs) return undefined;
    return { by_ms: offset - before.offset, boot, offset_ms: offset };
  }

  apply(entry: Entry): void {
    const { seq } = this.last ?? {};
    if (seq !== undefined && erasedBy(entry, 'grant')?.(seq)) this.last = undefined;
    const event = eventOf(entry, this.takes);
    if (event.kind === 'clock_jumped') this.last = { boot: event.boot, offset: event.offset_ms };
    if (event.kind !== 'grant_requested') return;
    const { at, boot, uptime_ms } = event.lapses;
    // Within a boot the earlier reading stands, or a jump just before this request would go unseen.
    if (this.last?.boot === boot) return;
    this.last = { boot, offset: Math.round(Date.parse(at) - uptime_ms), seq: entry.seq };
  }

  save() {
    return { last: this.last };
  }

  load(saved: ReturnType<ClockWatch['save']>): void {
    this.last = saved.last;
  }
}

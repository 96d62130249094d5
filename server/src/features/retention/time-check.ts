import type { Context } from '../../core/state';
import { CurfewError } from '../../protocol/errors';
import type { Leaps } from './leaps';

/** Records what the machine's uptime shows of the wall clock, which `Leaps` then reckons with. */
export class TimeCheck {
  private checking: { gap: unknown; written: Promise<unknown> } | undefined;

  constructor(
    private readonly context: Context,
    private readonly leaps: Leaps,
  ) {}

  /** Call after each record, and at the start. Until a long silence is checked, all of it is in doubt. */
  async checkSilence(): Promise<void> {
    const { clock, recorder } = this.context;
    const gap = this.leaps.unchecked();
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

  /** The time, once every jump that led to it is in the ledger. */
  async read() {
    const { clock, state, recorder } = this.context;
    for (;;) {
      await this.checkSilence();
      const now = clock.now();
      const jump = state.clockWatch.look(clock);
      if (!jump) return { now, eras: this.leaps.eras(now, clock.uptime()) };
      if (!(await recorder.recordEventually({ kind: 'clock_jumped', ...jump }))) {
        throw new CurfewError('ledger_unavailable', 'A jump of the clock could not be recorded.');
      }
    }
  }
}

import { limits } from '../../protocol/limits';
import { timeLeft } from './deadline';
import type { ApprovalQueue } from '../approvals/queue';
import type { Endings } from './endings';
import type { Grant } from './grant';
import type { Context } from '../state';

const tickMs = 500;

/**
 * Notices ends, lapses, exits and markers that no call has run into, and warns before an end. It polls because
 * a timer set for a deadline would be late after sleep, and it rests while no run is alive.
 */
export class Timekeeper {
  private cancel: (() => void) | undefined;
  private closed = false;
  private readonly warned = new WeakSet<Grant>();

  constructor(
    private readonly context: Context,
    private readonly parts: {
      endings: Endings;
      approvals: ApprovalQueue;
      obeyMarkers(): unknown;
      warn(grant: Grant): void;
    },
  ) {}

  /** Call when a run may have started. */
  wake(): void {
    if (!this.closed) this.cancel ??= this.context.clock.after(tickMs, () => this.tick());
  }

  close(): void {
    this.closed = true;
    this.cancel?.();
  }

  private tick(): void {
    const { state, clock } = this.context;
    this.cancel = undefined;
    if (state.runs.live().length > 0) this.wake();
    this.parts.obeyMarkers();
    this.parts.endings.sweep();
    this.parts.approvals.sweep();
    for (const grant of state.grants.open()) {
      const { approval, terms } = grant;
      if (!approval || terms.duration_ms <= limits.endWarningMs || this.warned.has(grant)) continue;
      if (timeLeft(approval.ends, clock) > limits.endWarningMs) continue;
      this.warned.add(grant);
      this.parts.warn(grant);
    }
  }
}

import { limits } from '../../protocol/limits';
import { timeLeft } from './deadline';
import type { ApprovalQueue } from '../approvals/queue';
import type { Endings } from './endings';
import type { Grant } from './grant';
import type { Context } from '../state';
import { ScheduledJob } from '../../platform/scheduled-job';

const tickMs = 500;

/**
 * Notices ends, lapses, exits and markers that no call has run into, and warns before an end. It polls because
 * a timer set for a deadline would be late after sleep, and it rests while no run is alive.
 */
export class DeadlineTimer {
  private readonly job: ScheduledJob;
  private isNeeded = false;
  private readonly warned = new WeakSet<Grant>();

  constructor(
    private readonly context: Context,
    private readonly parts: {
      endings: Endings;
      approvals: ApprovalQueue;
      obeyMarkers(): unknown;
      warn(grant: Grant): void;
    },
  ) {
    const dueInMs = () => (this.isNeeded ? tickMs : undefined);
    this.job = new ScheduledJob(context.clock, { dueInMs, run: () => this.tick(), report: context.report });
  }

  /** Call when a run may have started. */
  wake(): void {
    this.isNeeded = true;
    this.job.wake();
  }

  close(): void {
    void this.job.close();
  }

  private tick(): void {
    const { state, clock } = this.context;
    this.isNeeded = state.runs.live().length > 0;
    this.parts.obeyMarkers();
    this.parts.endings.endAllDue();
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

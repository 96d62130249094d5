import type { Clock } from './clock';

interface JobPlan {
  /** How long until the next run: 0 for at once, or undefined for not until a `wake`. */
  dueInMs(): number | undefined;
  /** It may return a promise. */
  run(): unknown;
  /** Takes a failure of `run`. The job goes on. */
  report: (error: unknown) => void;
}

/**
 * Background work that repeats, one run at a time. It starts at the first `wake`.
 * Timers stand still while the machine sleeps, so work with a long period should check each minute whether it is due.
 */
export class ScheduledJob {
  private cancelTimer: (() => void) | undefined;
  private isRunning = false;
  private lastRun: Promise<unknown> | undefined;
  private isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly plan: JobPlan,
  ) {}

  /** Call when there may be work. It changes nothing if a run is scheduled or under way. */
  wake(): void {
    if (this.isClosed || this.isRunning || this.cancelTimer) return;
    const ms = this.plan.dueInMs();
    if (ms === undefined) return;
    if (ms > 0) this.cancelTimer = this.clock.after(ms, () => this.run());
    else this.run();
  }

  /** Call when `dueInMs` may give another answer than it did. */
  reschedule(): void {
    this.cancel();
    this.wake();
  }

  /** Starts no more runs. Resolves once the one that is under way has ended. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.cancel();
    await this.lastRun;
  }

  private cancel(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }

  private run(): void {
    const { plan } = this;
    const ended = () => {
      this.isRunning = false;
      this.wake();
    };
    this.cancelTimer = undefined;
    this.isRunning = true;
    let running;
    try {
      running = plan.run();
    } catch (error) {
      plan.report(error);
    }
    if (running instanceof Promise) this.lastRun = running.catch(plan.report).finally(ended);
    else ended();
  }
}

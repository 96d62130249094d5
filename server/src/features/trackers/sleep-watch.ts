import type { Clock } from '../../platform/clock';

const beatMs = 500;
/** A shorter gap between two beats is ordinary delay. */
const shortestSleepMs = 2000;

/** Notices that the machine slept or the process was suspended: uptime goes on then, and timers do not. */
export class SleepWatch {
  private lastSeen = 0;
  private cancel: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly woke: () => void,
  ) {}

  start(): void {
    if (this.cancel) return;
    this.lastSeen = this.clock.uptime();
    this.beat();
  }

  stop(): void {
    this.cancel?.();
    this.cancel = undefined;
  }

  /** Calls `woke` if there was a sleep since the last check. */
  check(): void {
    const before = this.lastSeen;
    this.lastSeen = this.clock.uptime();
    if (this.cancel && this.lastSeen - before >= shortestSleepMs) this.woke();
  }

  private beat(): void {
    this.cancel = this.clock.after(beatMs, () => {
      this.beat();
      this.check();
    });
  }
}

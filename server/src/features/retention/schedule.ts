import type { Clock } from '../../platform/clock';
import type { PolicyBook } from './policy';

/** A broker that has just started has a request to answer first. */
const settleMs = 60_000;
/** Timers stand still during sleep, so a long one would be late. */
const pollMs = 3_600_000;

/** Runs `pass` at the policy's cadence for deletion, and `look` at least hourly. Neither may reject. */
export class Schedule {
  private cancel: (() => void) | undefined;
  private closed = false;
  /** By uptime. */
  private lastTried: number | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly policy: PolicyBook,
    private readonly work: { pass(): Promise<void>; look(): void },
  ) {
    this.wake();
  }

  /** Call when a pass may be due sooner than was thought. */
  wake(ms = settleMs): void {
    this.cancel?.();
    if (this.closed) return;
    this.cancel = this.clock.after(Math.min(ms, this.policy.cadenceMs('deletion')), () => void this.tick());
  }

  close(): void {
    this.closed = true;
    this.cancel?.();
  }

  private async tick(): Promise<void> {
    if (this.waitMs() <= 0) {
      this.lastTried = this.clock.uptime();
      await this.work.pass();
    }
    this.work.look();
    this.wake(Math.min(pollMs, this.waitMs()));
  }

  /** An earlier broker's pass counts, so that restarts do not each rewrite a segment. */
  private waitMs(): number {
    const { clock, policy, lastTried } = this;
    const cadence = policy.cadenceMs('deletion');
    if (lastTried !== undefined) return cadence - (clock.uptime() - lastTried);
    return policy.lastPass?.result === 'done'
      ? cadence - Math.abs(clock.now() - Date.parse(policy.lastPass.at))
      : 0;
  }
}

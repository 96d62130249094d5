/** The one way in which Curfew slows a client down. It never refuses: it says how long to wait. */
import { limits } from '../protocol/limits';
import type { Clock } from './clock';
import { pause } from './wait';

/**
 * Each use costs some milliseconds, and time pays the costs off. A caller waits while more than `burstMs` is
 * owed. So a cost of 2 with a burst of 1,000 lets 500 uses through at once, and after that 500 a second.
 */
export class RateLimit {
  private paidAt = 0;

  constructor(
    private readonly now: () => number,
    private readonly burstMs = 0,
  ) {}

  get waitMs(): number {
    return Math.max(0, this.paidAt - this.now() - this.burstMs);
  }

  /** Counts a use that began at `since`. Returns how long to wait. */
  charge(costMs: number, since = this.now()): number {
    this.paidAt = Math.max(this.paidAt, since) + costMs;
    return this.waitMs;
  }
}

const slowedGapMs = 250;

/** Keeps a client that repeats a useless request, such as a refused call, from filling the ledger. */
export class RepeatLimit {
  private readonly rates = new WeakMap<object, RateLimit>();

  constructor(private readonly clock: Clock) {}

  /** Resolves at once for the client's first 1,000 `times`, and after that four times a second. */
  async wait(client: object, times: number): Promise<void> {
    if (times <= limits.refusalsBeforeSlowing) return;
    const rate = this.rates.get(client) ?? new RateLimit(() => this.clock.uptime());
    this.rates.set(client, rate);
    await pause(this.clock, rate.charge(slowedGapMs));
  }
}

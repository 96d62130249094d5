import type { Clock } from '../../platform/clock';
import { pause } from '../../platform/wait';
import { limits } from '../../protocol/limits';

const gapMs = 250;

/** Keeps a client that loops on something fruitless from filling the ledger. */
export class Slowing {
  /** For each slowed client, the uptime at which its last wait ends. */
  private readonly lastTurn = new WeakMap<object, number>();

  constructor(private readonly clock: Clock) {}

  /** Resolves at once, until the client has been refused or got nothing too many `times`. */
  async wait(client: object, times: number): Promise<void> {
    if (times <= limits.refusalsBeforeSlowing) return;
    const at = Math.max(this.clock.uptime(), this.lastTurn.get(client) ?? 0) + gapMs;
    this.lastTurn.set(client, at);
    await pause(this.clock, at - this.clock.uptime());
  }
}

import type { Clock } from '../../platform/clock';
import type { Grant } from '../grants/grant';
import { rateWindowMs } from '../grants/grants';
import type { Refusal } from '../grants/refusals';
import type { Approved } from './call';
import type { OpenCalls } from './open-calls';

/**
 * A grant's limits on its number of calls and their rate. The ledger counts a call only once its intent is on
 * disk. Until then the call holds a claim, which counts in its place.
 */
export class CallLimits {
  private readonly claims = new Map<string, { grant: Grant; at: number }>();

  constructor(
    private readonly openCalls: OpenCalls,
    private readonly clock: Clock,
  ) {}

  check(grant: Grant): Refusal | undefined {
    const { max_calls = Infinity, rate_per_min = Infinity } = grant.terms;
    if (max_calls === Infinity && rate_per_min === Infinity) return undefined;
    const claimed = [...this.claims].flatMap(([call, claim]) =>
      claim.grant === grant && !this.openCalls.isIntended(call) ? claim.at : [],
    );
    if (grant.callsUsed + claimed.length >= max_calls) {
      const hint = `The grant's limit of ${max_calls} is used up. Request a new grant for more calls.`;
      return { reason: 'call_limit', hint };
    }
    const windowStart = this.clock.uptime() - rateWindowMs;
    const recent = [...grant.recentCalls, ...claimed].filter((at) => at > windowStart);
    if (recent.length < rate_per_min) return undefined;
    const retry_after_ms = Math.ceil((recent[0] ?? 0) - windowStart);
    const hint = `The grant's rate is ${rate_per_min}/min. Try again in ${Math.ceil(retry_after_ms / 1000)}s.`;
    return { reason: 'rate_limit', hint, retry_after_ms };
  }

  /** Holds the call's place while `writeIntent` runs. Call it in the same tick as `check`. */
  async claim<T>({ call, grant }: Approved, writeIntent: (uptime: number) => Promise<T>): Promise<T> {
    const at = this.clock.uptime();
    this.claims.set(call.id, { grant, at });
    try {
      return await writeIntent(at);
    } finally {
      this.claims.delete(call.id);
    }
  }
}

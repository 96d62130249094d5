import { rateWindowMs } from '../grants/grants';
import type { Grant } from '../grants/grant';
import type { OpenCalls } from '../grants/open-calls';
import type { Refusal } from '../grants/refusals';
import type { Clock } from '../../platform/clock';

/**
 * A grant's call and rate limits. The ledger's count lags by a write, so a call claims its place in
 * the tick in which it is judged, and the claim counts until its intent does.
 */
export class Allowance {
  private readonly claims = new Map<string, { grant: Grant; at: number }>();

  constructor(
    private readonly openCalls: OpenCalls,
    private readonly clock: Clock,
  ) {}

  refusal(grant: Grant): Refusal | undefined {
    const { max_calls = Infinity, rate_per_min = Infinity } = grant.terms;
    if (max_calls === Infinity && rate_per_min === Infinity) return undefined;
    const claimed = [...this.claims].flatMap(([call, claim]) =>
      claim.grant === grant && !this.openCalls.isIntended(call) ? claim.at : [],
    );
    if (grant.callsUsed + claimed.length >= max_calls) {
      return {
        reason: 'call_limit',
        hint: `The grant's limit of ${max_calls} is used up. Request a new grant for more calls.`,
      };
    }
    const windowStart = this.clock.uptime() - rateWindowMs;
    const recent = [...grant.recentCalls, ...claimed].filter((at) => at > windowStart);
    if (recent.length < rate_per_min) return undefined;
    const retry_after_ms = Math.ceil((recent[0] ?? 0) - windowStart);
    const hint = `The grant's rate is ${rate_per_min}/min. Try again in ${Math.ceil(retry_after_ms / 1000)}s.`;
    return { reason: 'rate_limit', hint, retry_after_ms };
  }

  /** Holds the call's place while `record` writes its intent. */
  async claim(grant: Grant, call: string, record: (uptime: number) => Promise<unknown>): Promise<void> {
    const at = this.clock.uptime();
    this.claims.set(call, { grant, at });
    try {
      await record(at);
    } finally {
      this.claims.delete(call);
    }
  }
}

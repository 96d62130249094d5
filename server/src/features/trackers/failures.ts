/** What to tell people, and how long to pause, when a tracker fails or limits its rate. */
import { type HttpReply, type HttpHeaders, firstValue, retryAfterMs } from '../../platform/http-request';
import { jsonIn } from '../../protocol/json-outline';
import type { PollResult } from './item-reader';
import type { Vendor } from './vendors';

const longestPauseMs = 3_600_000;
/** Repeated bad logins get an account locked. */
const refusedPauseMs = 300_000;

/** What a reply means if it does not hold what was asked for. */
export function refusalOf(reply: HttpReply, vendor: Vendor, now: number): PollResult {
  const { status, headers } = reply;
  const text = reply.body?.toString();
  const said = vendor.read(jsonIn(text ?? ''));
  const pauseMs = pauseOf(headers, vendor, now);
  const failed = (problem: string): PollResult => ({ state: 'unreachable', problem, pauseMs });

  // GitHub's secondary limit can be a 403 that says so only in its message.
  const throttled = status === 403 && (pauseMs !== undefined || /rate limit/i.test(text ?? ''));
  if (status === 429 || throttled || said === 'rate_limited') {
    return { ...failed('Its rate limit was reached. Polling goes on when that lifts.'), rateLimited: true };
  }
  if (status === 401 || said === 'refused') {
    const problem = 'It refused the token. Give a new one with: curfew tracker add --replace';
    return { ...failed(problem), pauseMs: pauseMs ?? refusedPauseMs };
  }
  if ([403, 404, 410].includes(status) || said === 'missing') {
    return failed('It has no such item, or the token may not read it.');
  }
  if (status >= 300 && status < 400) {
    return failed(
      `It answered ${status}, and redirects are not followed. If the item moved, link its new URL.`,
    );
  }
  if (status !== 200) return failed(`It answered ${status}.`);
  return failed(
    text === undefined
      ? 'Its answer was too large.'
      : "Its answer was not its API's. Check the tracker's URL, and any VPN.",
  );
}

export function failureOf(error: unknown): PollResult {
  const code = error instanceof Error && 'code' in error ? String(error.code) : 'no answer';
  const problem = /CERT|SIGNATURE|ISSUER/.test(code)
    ? `Its certificate is not trusted (${code}). For a private CA, add the tracker again with --ca-file.`
    : `The connection failed (${code}). Check the network, and any VPN or --proxy.`;
  return { state: 'unreachable', problem };
}

/** Times are taken against the tracker's own clock, where it gives that. */
export function pauseOf(headers: HttpHeaders, { quota }: Vendor, ownNow: number): number | undefined {
  const now = Date.parse(firstValue(headers.date) ?? '') || ownNow;
  const reset = firstValue(headers[quota.remaining]) === '0' ? firstValue(headers[quota.reset]) : undefined;
  const waits = [
    retryAfterMs(headers, now),
    reset === undefined ? NaN : quota.resetAt(reset, now) - now,
  ].filter((ms) => ms > 0);
  return waits.length > 0 ? Math.min(Math.max(...waits), longestPauseMs) : undefined;
}

import type { Reply } from '../../platform/http-request';
import { jsonIn } from '../../protocol/json-outline';
import type { Headers, Vendor } from './vendors/vendor';

const longestPauseMs = 3_600_000;
/** Repeated bad logins get an account locked. */
const refusedPauseMs = 300_000;

/** One time that an item was closed. */
export interface Close {
  /** As the tracker gives it. */
  at?: number;
  /** The same moment in this machine's uptime. It ends the grants that were requested by then. */
  uptime: number;
}

/** What one poll learnt. No word of it is the tracker's own, since a server may echo the token. */
export interface Answer {
  state: 'open' | 'closed' | 'unreachable';
  /** With `open`, it means that the item's history could not be read. */
  problem?: string;
  /** With `closed`: when, by the tracker's clock. */
  closedAt?: number;
  /** With `open`: the closes in its history, oldest first. */
  closes?: Close[];
  /** How many requests it took, if more than one. */
  requests?: number;
  /** Given only with `open`, so "not modified" always means "still open". */
  etag?: string;
  /** How long to ask this tracker nothing. */
  pauseMs?: number;
  rateLimited?: boolean;
}

/** What a reply means if it does not hold what was asked for. */
export function refusalOf(reply: Reply, vendor: Vendor, now: number): Answer {
  const { status, headers } = reply;
  const text = reply.body?.toString();
  const said = vendor.read(jsonIn(text ?? ''));
  const pauseMs = pauseOf(headers, vendor, now);
  const failed = (problem: string): Answer => ({ state: 'unreachable', problem, pauseMs });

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

export function failureOf(error: unknown): Answer {
  const code = error instanceof Error && 'code' in error ? String(error.code) : 'no answer';
  const problem = /CERT|SIGNATURE|ISSUER/.test(code)
    ? `Its certificate is not trusted (${code}). For a private CA, add the tracker again with --ca-file.`
    : `The connection failed (${code}). Check the network, and any VPN or --proxy.`;
  return { state: 'unreachable', problem };
}

/** Times are taken against the tracker's own clock, where it gives that. */
export function pauseOf(headers: Headers, { quota }: Vendor, ownNow: number): number | undefined {
  const now = Date.parse(first(headers.date) ?? '') || ownNow;
  const retry = first(headers['retry-after']) ?? '';
  const reset = first(headers[quota.remaining]) === '0' ? first(headers[quota.reset]) : undefined;
  const waits = [
    /^\d+$/.test(retry) ? Number(retry) * 1000 : Date.parse(retry) - now,
    reset === undefined ? NaN : quota.resetAt(reset, now) - now,
  ].filter((ms) => ms > 0);
  return waits.length > 0 ? Math.min(Math.max(...waits), longestPauseMs) : undefined;
}

export function first(header: Headers[string]): string | undefined {
  return Array.isArray(header) ? header[0] : header;
}

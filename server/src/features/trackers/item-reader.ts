import type { Clock } from '../../platform/clock';
import { type HttpReply, firstValue, sendRequest, RequestTimedOut } from '../../platform/http-request';
import { jsonIn } from '../../protocol/json-outline';
import type { TrackerSecrets } from './definition';
import { failureOf, pauseOf, refusalOf } from './failures';
import type { Tracker } from './protocol/schema';
import { vendors, type ApiRequest, type HistoryQuery, type Vendor } from './vendors';

const limitMs = 15_000;
/** For one item and its history. */
const mostRequests = 15;

/** One time that an item was closed. */
export interface ItemClose {
  /** As the tracker gives it. */
  at?: number;
  /** The same moment in this machine's uptime. It ends the grants that were requested by then. */
  uptime: number;
}

/** What one poll learnt. No word of it is the tracker's own, since a server may echo the token. */
export interface PollResult {
  state: 'open' | 'closed' | 'unreachable';
  /** With `open`, it means that the item's history could not be read. */
  problem?: string;
  /** With `closed`: when, by the tracker's clock. */
  closedAt?: number;
  /** With `open`: the closes in its history, oldest first. */
  closes?: ItemClose[];
  /** How many requests it took, if more than one. */
  requests?: number;
  /** Given only with `open`, so "not modified" always means "still open". */
  etag?: string;
  /** How long to ask this tracker nothing. */
  pauseMs?: number;
  rateLimited?: boolean;
}

/**
 * Asks a tracker whether one item is closed, and if not, whether it has been since the uptime `since`.
 * Without `since`, the whole history is read. It never rejects.
 */
export type ReadItem = (
  key: string,
  signal: AbortSignal,
  etag?: string,
  since?: number,
) => Promise<PollResult>;

/** Ends a read early, with its result. */
class ReadFailed extends Error {
  constructor(readonly answer: PollResult) {
    super(answer.problem);
  }
}

interface TrackerApi {
  vendor: Vendor;
  clock: Clock;
  send: (request: ApiRequest, etag?: string) => Promise<HttpReply>;
}

/** Undefined for a tracker that is not polled. `secrets` is undefined if the vault has lost them. */
export function itemReader(
  { kind, poll }: Tracker,
  secrets: TrackerSecrets | undefined,
  clock: Clock,
): ReadItem | undefined {
  const vendor = vendors[kind];
  if (!vendor || !poll) return undefined;
  return async (key, signal, etag, since = -Infinity) => {
    if (!secrets)
      return { state: 'unreachable', problem: 'Its token is not in the vault. Add the tracker again.' };
    let requests = 0;
    const send: TrackerApi['send'] = ({ path, body }, known) => {
      if (requests === mostRequests)
        throw new ReadFailed({ state: 'unreachable', problem: 'It is too long.' });
      requests++;
      const headers = {
        accept: 'application/json',
        'user-agent': 'curfew',
        ...vendor.headers(secrets.token),
        ...(known && body === undefined && { 'if-none-match': known }),
      };
      const request = { headers, body, ca: poll.ca, proxy: secrets.proxy };
      return sendRequest(poll.api_url + path, request, { clock, limitMs, signal });
    };
    const answer = await readItem(key, etag, since, { vendor, clock, send }).catch(resultIn);
    return { ...answer, requests };
  };
}

async function readItem(
  key: string,
  etag: string | undefined,
  since: number,
  api: TrackerApi,
): Promise<PollResult> {
  const { vendor, clock, send } = api;
  const sentAt = clock.now();
  const reply = await send(vendor.ask(key), etag);
  const pauseMs = pauseOf(reply.headers, vendor, clock.now());
  if (reply.status === 304 && etag) return { state: 'open', etag, pauseMs };
  const json = jsonOf(reply);
  const item = vendor.read(json);
  if (typeof item !== 'object') return refusalOf(reply, vendor, clock.now());
  if (item.closed) return { state: 'closed', closedAt: item.closedAt, pauseMs };

  // The tracker's time at uptime zero. It converts between the two clocks, whatever either is set to.
  const origin = trackerNow(reply, sentAt, clock.now()) - clock.uptime();
  const from = origin + since;
  // Only here is the ETag kept, so "not modified" also means that there is no history to read.
  if (item.changedAt !== undefined && item.changedAt < from)
    return { state: 'open', etag: firstValue(reply.headers.etag), pauseMs };
  try {
    const times = await vendor.closes({ key, item: json, since: from, get: getter(api) });
    const recent = times.filter((at) => at >= from).sort((a, b) => a - b);
    return { state: 'open', closes: recent.map((at) => ({ at, uptime: at - origin })), pauseMs };
  } catch (error) {
    const failure = resultIn(error);
    const problem = `Its history cannot be read, so a close that was undone would be missed. ${failure.problem ?? ''}`;
    return { pauseMs, ...failure, state: 'open', problem };
  }
}

function getter({ vendor, clock, send }: TrackerApi): HistoryQuery['get'] {
  return async (request, shape) => {
    const reply = await send(request);
    const parsed = shape.safeParse(jsonOf(reply));
    if (!parsed.success) throw new ReadFailed(refusalOf(reply, vendor, clock.now()));
    return { data: parsed.data, headers: reply.headers };
  };
}

/** `Date` has whole seconds, so this machine's finer clock is used unless the header contradicts it. */
function trackerNow({ headers }: HttpReply, sentAt: number, now: number): number {
  const date = Date.parse(firstValue(headers.date) ?? '');
  return date > now || date + 1000 <= sentAt ? date + 500 : now;
}

function jsonOf({ status, body }: HttpReply): unknown {
  return status === 200 && body ? jsonIn(body.toString()) : undefined;
}

function resultIn(error: unknown): PollResult {
  if (error instanceof ReadFailed) return error.answer;
  if (!(error instanceof RequestTimedOut)) return failureOf(error);
  return { state: 'unreachable', problem: `It did not answer within ${limitMs / 1000}s.` };
}

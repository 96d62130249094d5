import type { Clock } from '../../platform/clock';
import { exchange, type Reply } from '../../platform/http-request';
import { jsonIn } from '../../protocol/json-outline';
import { type Answer, failureOf, first, pauseOf, refusalOf } from './answer';
import type { TrackerSecrets } from './definition';
import type { Tracker } from './protocol/schema';
import { vendors } from './vendors';
import type { ApiRequest, HistoryQuery, Vendor } from './vendors/vendor';

const limitMs = 15_000;
/** For one item and its history. */
const mostRequests = 15;

/**
 * Asks a tracker whether one item is closed, and if not, whether it has been since the uptime `since`.
 * Without `since`, the whole history is read. It never rejects.
 */
export type Look = (key: string, signal: AbortSignal, etag?: string, since?: number) => Promise<Answer>;

/** Stops a look, with what it has to report. */
class LookFailed extends Error {
  constructor(readonly answer: Answer) {
    super(answer.problem);
  }
}

interface Api {
  vendor: Vendor;
  clock: Clock;
  send: (request: ApiRequest, etag?: string) => Promise<Reply>;
}

/** Undefined for a tracker that is not polled. `secrets` is undefined if the vault has lost them. */
export function looker(
  { kind, poll }: Tracker,
  secrets: TrackerSecrets | undefined,
  clock: Clock,
): Look | undefined {
  const vendor = vendors[kind];
  if (!vendor || !poll) return undefined;
  return async (key, signal, etag, since = -Infinity) => {
    if (!secrets)
      return { state: 'unreachable', problem: 'Its token is not in the vault. Add the tracker again.' };
    let requests = 0;
    const send: Api['send'] = ({ path, body }, known) => {
      if (requests === mostRequests) throw unreachable('It is too long.');
      requests++;
      const headers = {
        accept: 'application/json',
        'user-agent': 'curfew',
        ...vendor.headers(secrets.token),
        ...(known && body === undefined && { 'if-none-match': known }),
      };
      const question = { url: poll.api_url + path, headers, body, ca: poll.ca, proxy: secrets.proxy };
      return withTimeLimit(clock, signal, (limited) => exchange(question, limited));
    };
    const answer = await lookAt(key, etag, since, { vendor, clock, send }).catch(answerIn);
    return { ...answer, requests };
  };
}

async function lookAt(key: string, etag: string | undefined, since: number, api: Api): Promise<Answer> {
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
    return { state: 'open', etag: first(reply.headers.etag), pauseMs };
  try {
    const times = await vendor.closes({ key, item: json, since: from, get: getter(api) });
    const recent = times.filter((at) => at >= from).sort((a, b) => a - b);
    return { state: 'open', closes: recent.map((at) => ({ at, uptime: at - origin })), pauseMs };
  } catch (error) {
    const failure = answerIn(error);
    const problem = `Its history cannot be read, so a close that was undone would be missed. ${failure.problem ?? ''}`;
    return { pauseMs, ...failure, state: 'open', problem };
  }
}

function getter({ vendor, clock, send }: Api): HistoryQuery['get'] {
  return async (request, shape) => {
    const reply = await send(request);
    const parsed = shape.safeParse(jsonOf(reply));
    if (!parsed.success) throw new LookFailed(refusalOf(reply, vendor, clock.now()));
    return { data: parsed.data, headers: reply.headers };
  };
}

/** `Date` has whole seconds, so this machine's finer clock is used unless the header contradicts it. */
function trackerNow({ headers }: Reply, sentAt: number, now: number): number {
  const date = Date.parse(first(headers.date) ?? '');
  return date > now || date + 1000 <= sentAt ? date + 500 : now;
}

async function withTimeLimit<T>(
  clock: Clock,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const cancel = clock.after(limitMs, () => late.abort());
  try {
    return await work(AbortSignal.any([signal, late.signal]));
  } catch (error) {
    throw late.signal.aborted ? unreachable(`It did not answer within ${limitMs / 1000}s.`) : error;
  } finally {
    cancel();
  }
}

function jsonOf({ status, body }: Reply): unknown {
  return status === 200 && body ? jsonIn(body.toString()) : undefined;
}

function unreachable(problem: string): LookFailed {
  return new LookFailed({ state: 'unreachable', problem });
}

function answerIn(error: unknown): Answer {
  return error instanceof LookFailed ? error.answer : failureOf(error);
}

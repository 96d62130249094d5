import { type Clock, isoTime } from '../../platform/clock';
import type { LinkStatus } from './protocol/schema';
import type { Answer, Close } from './answer';
import type { Look } from './look';
import { SleepWatch } from './sleep-watch';

/** However many tasks agents name, they cannot spend a token's hourly quota. */
const requestsPerMinute = 30;
/** A look that a call waits for may go past that, up to this. */
const urgentRequestsPerMinute = 60;
const minuteMs = 60_000;
/** How long calls wait for a fresh look before they go ahead without one. */
const freshLookMs = 5000;
/**
 * The network often comes back later than the machine wakes. So for the first minute, a call waits for
 * another look if the last one failed at least this long ago.
 */
const retryMs = 2000;
/** Each look reads this much of the history again, because a tracker may write it late. */
const overlapMs = 60_000;
/** How far off a close's time can be: trackers give it, and their own clock, in whole seconds. */
const roundingMs = 2000;

type Status = Pick<LinkStatus, 'state' | 'problem' | 'answered_at'>;

/** Why an item is polled. Every time in this file is an uptime. */
export interface Interest {
  /** Whether an active grant depends on it, and not only a request. */
  active: boolean;
  /** When the oldest of those was requested. */
  since: number;
}

interface Item extends Interest {
  key: string;
  status: Status;
  due: number;
  /** Set from when it is first watched, or the machine wakes, until the tracker answers or is given up on. */
  stale?: { since: number; failedAt?: number };
  /** Set while calls wait for a look. */
  waiting?: { over: Promise<void>; end: () => void };
  /** The last look that got both the state and the history. */
  last?: { began: number; closes: Close[]; etag?: string };
}

export interface PollerOptions {
  clock: Clock;
  look: Look;
  everyMs: number;
  closed: (key: string, close: Close) => void;
  /** An item's state or problem is not what it was. */
  changed: () => void;
}

/** Polls one tracker, one request at a time. With nothing to watch, it has no timer and no connection. */
export class Poller {
  private readonly items = new Map<string, Item>();
  private readonly sleep: SleepWatch;
  private cancelTimer: (() => void) | undefined;
  /** Set while a look is under way. */
  private looking: AbortController | undefined;
  /** When the latest requests were made. */
  private recent: number[] = [];
  private pause: { until: number; problem?: string } = { until: 0 };
  private timesLimited = 0;

  constructor(private readonly options: PollerOptions) {
    this.sleep = new SleepWatch(options.clock, () => this.wake());
  }

  /** Sets the keys to poll. A new one is due at once. */
  watch(keys: Map<string, Interest>): void {
    for (const item of this.items.values()) {
      if (keys.has(item.key)) continue;
      item.waiting?.end();
      this.items.delete(item.key);
    }
    for (const [key, interest] of keys) {
      const due = this.options.clock.uptime();
      const item = this.items.get(key) ?? {
        key,
        status: { state: 'checking' },
        due,
        stale: { since: due },
        ...interest,
      };
      if (interest.since < item.since) item.last = undefined;
      this.items.set(key, Object.assign(item, interest));
    }
    if (this.items.size > 0) this.sleep.start();
    else this.sleep.stop();
    this.schedule();
  }

  /** Makes a watched key due now. */
  hurry(key: string): void {
    const item = this.items.get(key);
    if (item) item.due = Math.min(item.due, this.options.clock.uptime());
    this.schedule();
  }

  /**
   * Undefined unless the item is stale. Otherwise it goes to the front of the queue, and the promise
   * resolves when its look has been acted on, has failed, or has taken too long.
   */
  freshLook(key: string): Promise<void> | undefined {
    const { clock } = this.options;
    // After a sleep, a call can come before any timer fires.
    this.sleep.check();
    const item = this.items.get(key);
    const now = clock.uptime();
    if (!item?.stale || now < (item.stale.failedAt ?? -Infinity) + retryMs) return undefined;
    if (this.pause.until >= now + freshLookMs) return undefined;
    if (!item.waiting) {
      let resolve!: () => void;
      const over = new Promise<void>((done) => (resolve = done));
      const end = () => {
        cancel();
        item.waiting = undefined;
        resolve();
      };
      const cancel = clock.after(freshLookMs, () => {
        item.stale = undefined;
        end();
      });
      item.waiting = { over, end };
      this.schedule();
    }
    return item.waiting.over;
  }

  status(key: string): Status {
    const status = this.items.get(key)?.status ?? { state: 'checking' };
    // What was learnt before a pause goes stale during it, so the pause's cause stands for every item.
    return this.pause.problem ? { ...status, state: 'unreachable', problem: this.pause.problem } : status;
  }

  stop(): void {
    this.watch(new Map());
    this.looking?.abort();
  }

  /** Anything may have closed during a sleep, so even a look that is under way is out of date. */
  private wake(): void {
    this.looking?.abort();
    const now = this.options.clock.uptime();
    for (const item of this.items.values()) {
      item.waiting?.end();
      item.stale = { since: now };
      item.due = Math.min(item.due, now);
    }
    this.schedule();
  }

  private schedule(): void {
    this.cancelTimer?.();
    if (this.looking) return;
    const { clock } = this.options;
    const now = clock.uptime();
    const queue = [...this.items.values()].sort((a, b) => a.due - b.due);
    const urgent = queue.find(({ waiting }) => waiting);
    const next = urgent ?? queue.find(({ active, due }) => active && due <= now) ?? queue[0];
    if (!next) return;
    const budget = urgent ? urgentRequestsPerMinute : requestsPerMinute;
    const budgetAt = (this.recent.at(-budget) ?? -Infinity) + minuteMs;
    const waitMs = Math.max(urgent ? now : next.due, this.pause.until, budgetAt) - now;
    if (waitMs > 0) this.cancelTimer = clock.after(waitMs, () => this.schedule());
    else void this.poll(next);
  }

  private async poll(item: Item): Promise<void> {
    const { clock, look, everyMs, closed, changed } = this.options;
    const { signal } = (this.looking = new AbortController());
    const { last, since } = item;
    const began = clock.uptime();
    item.due = began + everyMs;
    const answer = await look(
      item.key,
      signal,
      last?.etag,
      Math.max(since, last?.began ?? since) - overlapMs,
    );
    const requests = Array<number>(answer.requests ?? 1).fill(began);
    this.recent = [...this.recent, ...requests].slice(-urgentRequestsPerMinute);
    this.sleep.check();

    if (!signal.aborted) {
      const before = this.shown(item);
      this.learn(item, answer);
      // If an older grant was linked meanwhile, the next look has to read further back.
      if (!answer.problem && item.since >= since)
        item.last = { began, closes: answer.closes ?? [], etag: answer.etag };
      // An item that was dropped meanwhile may have been reopened, and watched anew, since this was asked.
      if (this.items.get(item.key) === item)
        for (const close of newCloses(answer, last)) closed(item.key, close);
      if (this.shown(item) !== before) changed();
      if (item.stale && answer.state === 'unreachable' && began < item.stale.since + minuteMs)
        item.stale.failedAt = clock.uptime();
      else item.stale = undefined;
      item.waiting?.end();
    }
    this.looking = undefined;
    this.schedule();
  }

  private learn(item: Item, { state, problem, pauseMs, rateLimited }: Answer): void {
    const { clock, everyMs } = this.options;
    const answered = state === 'unreachable' ? item.status.answered_at : isoTime(clock.now());
    item.status = { state, problem, answered_at: answered };
    this.timesLimited = rateLimited ? Math.min(this.timesLimited + 1, 5) : 0;
    const ms = pauseMs ?? (rateLimited ? minuteMs * 2 ** (this.timesLimited - 1) : 0);
    const spent = ms > everyMs ? 'Its rate limit is spent. Polling goes on when that lifts.' : undefined;
    this.pause = { until: clock.uptime() + ms, problem: ms > 0 ? (problem ?? spent) : undefined };
  }

  private shown({ status }: Item): string {
    return JSON.stringify([status.state, status.problem, this.pause.problem]);
  }
}

/** The closes that the last look did not report. An item that is closed now ends every grant. */
function newCloses({ state, closedAt, closes = [] }: Answer, last: Item['last']): Close[] {
  if (state === 'closed') return [{ at: closedAt, uptime: Infinity }];
  if (!last) return closes;
  const known = last.closes.map(({ at }) => at);
  return closes.flatMap(({ at, uptime }) => {
    // Two closes can have one time, so each known one accounts for only one.
    if (known.includes(at)) {
      known.splice(known.indexOf(at), 1);
      return [];
    }
    // It came after the last look, even if rounding puts it just before.
    return { at, uptime: Math.max(uptime, Math.min(last.began, uptime + roundingMs)) };
  });
}

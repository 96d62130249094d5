import { type Clock, isoTime } from '../../platform/clock';
import { ScheduledJob } from '../../platform/scheduled-job';
import type { PollResult, ItemClose, ReadItem } from './item-reader';
import type { LinkStatus } from './protocol/schema';

/** However many tasks agents name, they cannot spend a token's hourly quota. */
const requestsPerMinute = 30;
/** A read that a call waits for may go past that, up to this. */
const urgentRequestsPerMinute = 60;
const minuteMs = 60_000;
/** How long calls wait for a fresh read before they go ahead without one. */
const longestCallWaitMs = 5000;
/**
 * The network often comes back later than the machine wakes. So for the first minute, a call waits for
 * another read if the last one failed at least this long ago.
 */
const retryMs = 2000;
/** Each poll reads this much of the history again, because a tracker may write it late. */
const overlapMs = 60_000;
/** How far off a close's time can be: trackers give it, and their own clock, in whole seconds. */
const roundingMs = 2000;
const heartbeatMs = 500;
/** A shorter gap between two heartbeats is ordinary delay. */
const shortestSleepMs = 2000;

type ItemStatus = Pick<LinkStatus, 'state' | 'problem' | 'answered_at'>;

/** Why an item is polled. Every time in this file is an uptime. */
export interface PollNeed {
  /** Whether an active grant depends on it, and not only a request. */
  active: boolean;
  /** When the oldest of those was requested. */
  since: number;
}

interface PolledItem extends PollNeed {
  key: string;
  status: ItemStatus;
  due: number;
  /** Set from when it is first watched, or the machine wakes, until the tracker answers or is given up on. */
  stale?: { since: number; failedAt?: number };
  /** Set while calls wait for a read. */
  waiting?: { over: Promise<void>; end: () => void };
  /** The last read that got both the state and the history. */
  last?: { began: number; closes: ItemClose[]; etag?: string };
}

interface PollerOptions {
  clock: Clock;
  readItem: ReadItem;
  everyMs: number;
  closed: (key: string, close: ItemClose) => void;
  /** An item's state or problem is not what it was. */
  changed: () => void;
  report: (error: unknown) => void;
}

/** Polls one tracker, one request at a time. With nothing to watch, it has no timer and no connection. */
export class Poller {
  private readonly items = new Map<string, PolledItem>();
  private readonly polling: ScheduledJob;
  /** Uptime goes on during a sleep and timers do not, so a late heartbeat shows one. */
  private readonly heartbeat: ScheduledJob;
  private lastHeartbeat = 0;
  /** Aborts the latest read. */
  private reading: AbortController | undefined;
  /** When the latest requests were made. */
  private recent: number[] = [];
  private pause: { until: number; problem?: string } = { until: 0 };
  private timesLimited = 0;

  constructor(private readonly options: PollerOptions) {
    const { clock, report } = options;
    this.polling = new ScheduledJob(clock, {
      dueInMs: () => this.next()?.waitMs,
      run: () => this.poll(),
      report,
    });
    this.heartbeat = new ScheduledJob(clock, {
      dueInMs: () => (this.items.size > 0 ? heartbeatMs : undefined),
      run: () => this.checkForSleep(),
      report,
    });
  }

  /** Sets the keys to poll. A new one is due at once. */
  watch(keys: Map<string, PollNeed>): void {
    if (this.items.size === 0) this.lastHeartbeat = this.options.clock.uptime();
    for (const item of this.items.values()) {
      if (keys.has(item.key)) continue;
      item.waiting?.end();
      this.items.delete(item.key);
    }
    for (const [key, need] of keys) {
      const due = this.options.clock.uptime();
      const item = this.items.get(key) ?? {
        key,
        status: { state: 'checking' },
        due,
        stale: { since: due },
        ...need,
      };
      if (need.since < item.since) item.last = undefined;
      this.items.set(key, Object.assign(item, need));
    }
    if (this.items.size > 0) this.heartbeat.wake();
    else this.heartbeat.reschedule();
    this.polling.reschedule();
  }

  /** Makes a watched key due now. */
  hurry(key: string): void {
    const item = this.items.get(key);
    if (item) item.due = Math.min(item.due, this.options.clock.uptime());
    this.polling.reschedule();
  }

  /**
   * Undefined unless the item is stale. Otherwise it goes to the front of the queue, and the promise
   * resolves when its read has been acted on, has failed, or has taken too long.
   */
  waitUntilFresh(key: string): Promise<void> | undefined {
    const { clock } = this.options;
    // After a sleep, a call can come before any timer fires.
    this.checkForSleep();
    const item = this.items.get(key);
    const now = clock.uptime();
    if (!item?.stale || now < (item.stale.failedAt ?? -Infinity) + retryMs) return undefined;
    if (this.pause.until >= now + longestCallWaitMs) return undefined;
    if (!item.waiting) {
      let resolve!: () => void;
      const over = new Promise<void>((done) => (resolve = done));
      const end = () => {
        cancel();
        item.waiting = undefined;
        resolve();
      };
      const cancel = clock.after(longestCallWaitMs, () => {
        item.stale = undefined;
        end();
      });
      item.waiting = { over, end };
      this.polling.reschedule();
    }
    return item.waiting.over;
  }

  status(key: string): ItemStatus {
    const status = this.items.get(key)?.status ?? { state: 'checking' };
    // What was learnt before a pause goes stale during it, so the pause's cause stands for every item.
    return this.pause.problem ? { ...status, state: 'unreachable', problem: this.pause.problem } : status;
  }

  stop(): void {
    this.watch(new Map());
    this.reading?.abort();
  }

  /** Anything may have closed during a sleep, so every item becomes stale, even one that is being read. */
  private checkForSleep(): void {
    const [before, now] = [this.lastHeartbeat, this.options.clock.uptime()];
    this.lastHeartbeat = now;
    if (this.items.size === 0 || now - before < shortestSleepMs) return;
    this.reading?.abort();
    for (const item of this.items.values()) {
      item.waiting?.end();
      item.stale = { since: now };
      item.due = Math.min(item.due, now);
    }
    this.polling.reschedule();
  }

  /** The item to read next, and how long until it may be read. */
  private next(): { item: PolledItem; waitMs: number } | undefined {
    const now = this.options.clock.uptime();
    const queue = [...this.items.values()].sort((a, b) => a.due - b.due);
    const urgent = queue.find(({ waiting }) => waiting);
    const item = urgent ?? queue.find(({ active, due }) => active && due <= now) ?? queue[0];
    if (!item) return undefined;
    const budget = urgent ? urgentRequestsPerMinute : requestsPerMinute;
    const budgetAt = (this.recent.at(-budget) ?? -Infinity) + minuteMs;
    return { item, waitMs: Math.max(now, urgent ? now : item.due, this.pause.until, budgetAt) - now };
  }

  private async poll(): Promise<void> {
    const { clock, readItem, everyMs, closed, changed } = this.options;
    const { item, waitMs } = this.next() ?? {};
    if (!item || waitMs !== 0) return;
    const { signal } = (this.reading = new AbortController());
    const { last, since } = item;
    const began = clock.uptime();
    item.due = began + everyMs;
    const historyFrom = Math.max(since, last?.began ?? since) - overlapMs;
    const answer = await readItem(item.key, signal, last?.etag, historyFrom);
    const requests = Array<number>(answer.requests ?? 1).fill(began);
    this.recent = [...this.recent, ...requests].slice(-urgentRequestsPerMinute);
    this.checkForSleep();

    if (!signal.aborted) {
      const before = this.summaryOf(item);
      this.applyResult(item, answer);
      // If an older grant was linked meanwhile, the next read has to read further back.
      if (!answer.problem && item.since >= since)
        item.last = { began, closes: answer.closes ?? [], etag: answer.etag };
      // An item that was dropped meanwhile may have been reopened, and watched anew, since this was asked.
      if (this.items.get(item.key) === item)
        for (const close of newCloses(answer, last)) closed(item.key, close);
      if (this.summaryOf(item) !== before) changed();
      if (item.stale && answer.state === 'unreachable' && began < item.stale.since + minuteMs)
        item.stale.failedAt = clock.uptime();
      else item.stale = undefined;
      item.waiting?.end();
    }
  }

  private applyResult(item: PolledItem, { state, problem, pauseMs, rateLimited }: PollResult): void {
    const { clock, everyMs } = this.options;
    const answered = state === 'unreachable' ? item.status.answered_at : isoTime(clock.now());
    item.status = { state, problem, answered_at: answered };
    this.timesLimited = rateLimited ? Math.min(this.timesLimited + 1, 5) : 0;
    const ms = pauseMs ?? (rateLimited ? minuteMs * 2 ** (this.timesLimited - 1) : 0);
    const spent = ms > everyMs ? 'Its rate limit is spent. Polling goes on when that lifts.' : undefined;
    this.pause = { until: clock.uptime() + ms, problem: ms > 0 ? (problem ?? spent) : undefined };
  }

  private summaryOf({ status }: PolledItem): string {
    return JSON.stringify([status.state, status.problem, this.pause.problem]);
  }
}

/** The closes that the last read did not report. An item that is closed now ends every grant. */
function newCloses({ state, closedAt, closes = [] }: PollResult, last: PolledItem['last']): ItemClose[] {
  if (state === 'closed') return [{ at: closedAt, uptime: Infinity }];
  if (!last) return closes;
  const known = last.closes.map(({ at }) => at);
  return closes.flatMap(({ at, uptime }) => {
    // Two closes can have one time, so each known one accounts for only one.
    if (known.includes(at)) {
      known.splice(known.indexOf(at), 1);
      return [];
    }
    // It came after the last read, even if rounding puts it just before.
    return { at, uptime: Math.max(uptime, Math.min(last.began, uptime + roundingMs)) };
  });
}

import { type Grant, stateOf, type TaskTracking } from '../../core/grants/grant';
import { startOf } from '../../core/grants/grant-records';
import { sameTask } from '../../words/grant';
import { isoTime } from '../../platform/clock';
import { CurfewError } from '../../protocol/errors';
import type { TrackerItem, Tracking } from '../../protocol/grant';
import { describeTracking } from './describe';
import type { TrackerContext } from './feature';
import { type ItemClose, itemReader } from './item-reader';
import { sameItem } from './links';
import { type PollNeed, Poller } from './poller';
import type { LinkStatus, TaskLink } from './protocol/schema';
import { type SavedTracker, trackerSecrets } from './saved';

const noReceiver = 'No webhook receiver is listening. Start one with: curfew tracker receiver on';

/** Keeps every link of every pending or active grant polled, and closes the tasks of those that close. */
export class TrackerMonitor implements TaskTracking {
  /** By the vault's entry, which is new each time that a tracker is saved. */
  private readonly pollers = new Map<string, Poller>();
  private linked = new WeakMap<Grant, TrackerItem[]>();
  private isStarted = false;
  private queued = false;
  private closed = false;
  /** Whether webhooks can arrive. Undefined until that is known. */
  private receives: boolean | undefined;

  constructor(private readonly context: TrackerContext) {
    context.state.grants.events.on('changed', () => {
      if (this.isStarted && context.trackers.all().length > 0) this.syncSoon();
    });
    context.trackers.events.on('requested', (id) => {
      if (this.pollers.size === 0) return;
      this.syncSoon();
      const grant = context.state.grants.get(id);
      for (const link of grant ? this.linksOf(grant) : []) this.hurry(link);
    });
  }

  /** Call it at start, and after any change to trackers, links or the receiver. */
  refresh(receives?: boolean): void {
    this.isStarted = true;
    this.receives = receives;
    this.linked = new WeakMap();
    const saved = this.context.trackers.all();
    for (const [secret, poller] of this.pollers) {
      if (saved.some((tracker) => tracker.secret === secret)) continue;
      poller.stop();
      this.pollers.delete(secret);
    }
    for (const tracker of saved) if (!this.pollers.has(tracker.secret)) this.start(tracker);
    this.sync();
    this.context.watchers.changed();
  }

  hurry({ tracker, key }: TrackerItem): void {
    this.pollerOf(tracker)?.hurry(key);
  }

  linksOf(grant: Grant): TrackerItem[] {
    const links = this.linked.get(grant) ?? this.context.trackers.linksOf(grant);
    this.linked.set(grant, links);
    return links;
  }

  describe(grant: Grant): Tracking | undefined {
    if (!['pending', 'active'].includes(stateOf(grant))) return undefined;
    return describeTracking(grant.terms.task, this.statusesOf(grant), this.context.trackers.definitions());
  }

  waitUntilFresh(grant: Grant): Promise<void> | undefined {
    if (this.linksOf(grant).length === 0) return undefined;
    const reads = this.pendingReads(grant);
    if (reads.length === 0 && !this.closed) return undefined;
    return Promise.all(reads).then(async () => {
      // Once more, since a wait also ends when the machine sleeps or the tracker is replaced.
      await Promise.all(this.pendingReads(grant));
      const message = 'The broker is stopping, and did not send this.';
      if (this.closed) throw new CurfewError('broker_unreachable', message, 'Try again.');
    });
  }

  private statusesOf(grant: Grant): LinkStatus[] {
    return this.linksOf(grant).map((link) => ({ ...link, ...this.statusOf(link) }));
  }

  statuses(): TaskLink[] {
    const all = this.context.state.grants
      .open()
      .flatMap((grant) => this.statusesOf(grant).map((status) => ({ task: grant.terms.task, ...status })));
    return [
      ...new Map(all.map((link) => [JSON.stringify([link.task, link.tracker, link.key]), link])).values(),
    ];
  }

  /**
   * Ends grants because their item closed, `at` a time by the tracker's clock. A task is closed as a whole if
   * all of its open grants are among them.
   */
  endGrants(
    reached: Grant[],
    close: TrackerItem & { via: 'poll' | 'webhook'; at: number | undefined },
  ): Promise<unknown> {
    const { state, endings } = this.context;
    const { tracker, key, via, at } = close;
    const cause = {
      by: `system:tracker:${tracker}`,
      via,
      reason: `${key} was closed in the tracker ${tracker}.`,
      tracker_closed_at: at === undefined ? undefined : isoTime(at),
    };
    const ending = new Set(reached);
    const tasks = new Map(reached.map(({ terms }) => [terms.task.toLowerCase(), terms.task]));
    return Promise.all(
      [...tasks.values()].map((task) => {
        const all = state.grants.open().filter(({ terms }) => sameTask(terms.task, task));
        const some = all.filter((grant) => ending.has(grant));
        return some.length === all.length
          ? endings.endBy({ kind: 'task_closed', task, ...cause })
          : endings.end(some, { source: 'task_closed', ...cause });
      }),
    );
  }

  close(): void {
    this.closed = true;
    for (const poller of this.pollers.values()) poller.stop();
    this.pollers.clear();
  }

  private start(saved: SavedTracker): void {
    const { clock, report } = this.context;
    const { name: tracker, poll } = saved.definition;
    const readItem = itemReader(saved.definition, trackerSecrets(this.context, saved), clock);
    if (!readItem || !poll || this.closed) return;
    const closed = (key: string, close: ItemClose) => this.itemClosed({ tracker, key }, close);
    const changed = () => {
      this.syncSoon();
      this.context.watchers.changed();
    };
    this.pollers.set(
      saved.secret,
      new Poller({ clock, readItem, everyMs: poll.every_ms, closed, changed, report }),
    );
  }

  private pollerOf(tracker: string): Poller | undefined {
    return this.pollers.get(this.context.trackers.get(tracker)?.secret ?? '');
  }

  private pendingReads(grant: Grant): Promise<void>[] {
    return this.linksOf(grant).flatMap(
      ({ tracker, key }) => this.pollerOf(tracker)?.waitUntilFresh(key) ?? [],
    );
  }

  private statusOf({ tracker, key }: TrackerItem): Omit<LinkStatus, keyof TrackerItem> {
    const poller = this.pollerOf(tracker);
    if (poller) return poller.status(key);
    const { receives } = this;
    if (receives === undefined) return { state: 'checking' };
    return { state: 'not_polled', problem: receives ? undefined : noReceiver };
  }

  private itemClosed(link: TrackerItem, { at, uptime }: ItemClose): void {
    const { state, report } = this.context;
    const reached = state.grants
      .open()
      .filter(
        (grant) =>
          startOf(grant).requestedUptime <= uptime &&
          this.linksOf(grant).some((other) => sameItem(other, link)),
      );
    this.endGrants(reached, { ...link, via: 'poll', at }).catch(report);
    this.sync();
  }

  /** Waits until every projection has seen the record, and does one pass for many grants that end together. */
  private syncSoon(): void {
    if (this.queued) return;
    this.queued = true;
    queueMicrotask(() => {
      this.queued = false;
      this.sync();
    });
  }

  private sync(): void {
    if (this.closed) return;
    const { state, trackers, outages, recorder } = this.context;
    for (const { definition, secret } of trackers.all()) {
      const keys = new Map<string, PollNeed>();
      for (const grant of state.grants.open()) {
        for (const { tracker, key } of this.linksOf(grant)) {
          if (tracker !== definition.name) continue;
          const { active = false, since = Infinity } = keys.get(key) ?? {};
          keys.set(key, {
            active: active || grant.approval !== undefined,
            since: Math.min(since, startOf(grant).requestedUptime),
          });
        }
      }
      this.pollers.get(secret)?.watch(keys);
    }
    for (const grant of state.grants.open())
      if (grant.approval) outages.update(grant, this.statusesOf(grant), recorder, () => this.syncSoon());
  }
}

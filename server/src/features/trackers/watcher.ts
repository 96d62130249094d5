import type { Grant } from '../../core/grants/grant';
import { CurfewError } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Link } from '../../protocol/tracking';
import type { Close } from './answer';
import type { SavedTracker } from './book';
import { endGrants } from './closing';
import { secretsOf, type TrackerContext } from './context';
import { sameLink } from './links';
import { looker } from './look';
import { type Interest, Poller } from './poller';
import type { LinkStatus, TaskLink } from './protocol/schema';

const noReceiver = 'No webhook receiver is listening. Start one with: curfew tracker receiver on';

/** Keeps every link of every pending or active grant polled, and closes the tasks of those that close. */
export class Watcher {
  /** By the vault's entry, which is new each time that a tracker is saved. */
  private readonly pollers = new Map<string, Poller>();
  private linked = new WeakMap<Grant, Link[]>();
  private queued = false;
  private closed = false;

  /** `receives` says whether webhooks can arrive, and is undefined until that is known. */
  constructor(
    private readonly context: TrackerContext,
    private readonly receives: () => boolean | undefined,
  ) {
    context.state.grants.events.on('changed', () => {
      if (context.book.all().length > 0) this.syncSoon();
    });
    context.book.events.on('requested', (id) => {
      if (this.pollers.size === 0) return;
      this.syncSoon();
      const grant = context.state.grants.get(id);
      for (const link of grant ? this.linksOf(grant) : []) this.hurry(link);
    });
  }

  /** Call it at start, and after any change to trackers or links. */
  refresh(): void {
    this.linked = new WeakMap();
    const saved = this.context.book.all();
    for (const [secret, poller] of this.pollers) {
      if (saved.some((tracker) => tracker.secret === secret)) continue;
      poller.stop();
      this.pollers.delete(secret);
    }
    for (const tracker of saved) if (!this.pollers.has(tracker.secret)) this.start(tracker);
    this.sync();
    this.context.changed();
  }

  hurry({ tracker, key }: Link): void {
    this.pollerOf(tracker)?.hurry(key);
  }

  linksOf(grant: Grant): Link[] {
    const links = this.linked.get(grant) ?? this.context.book.linksOf(grant);
    this.linked.set(grant, links);
    return links;
  }

  /** See `TaskTracking`. */
  freshLook(grant: Grant): Promise<void> | undefined {
    if (this.linksOf(grant).length === 0) return undefined;
    const first = this.looksFor(grant);
    if (first.length === 0 && !this.closed) return undefined;
    return (async () => {
      await Promise.all(first);
      // Once more, since a wait also ends when the machine sleeps or the tracker is replaced.
      await Promise.all(this.looksFor(grant));
      if (this.closed)
        throw new CurfewError(
          'broker_unreachable',
          'The broker is stopping, and did not send this.',
          'Try again.',
        );
    })();
  }

  statusesOf(grant: Grant): LinkStatus[] {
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

  close(): void {
    this.closed = true;
    for (const poller of this.pollers.values()) poller.stop();
    this.pollers.clear();
  }

  private start(saved: SavedTracker): void {
    const { clock, vault } = this.context;
    const { name: tracker, poll } = saved.definition;
    const look = looker(saved.definition, secretsOf(saved, vault), clock);
    if (!look || !poll || this.closed) return;
    const closed = (key: string, close: Close) => this.itemClosed({ tracker, key }, close);
    const changed = () => {
      this.syncSoon();
      this.context.changed();
    };
    this.pollers.set(saved.secret, new Poller({ clock, look, everyMs: poll.every_ms, closed, changed }));
  }

  private pollerOf(tracker: string): Poller | undefined {
    return this.pollers.get(this.context.book.get(tracker)?.secret ?? '');
  }

  private looksFor(grant: Grant): Promise<void>[] {
    return this.linksOf(grant).flatMap(({ tracker, key }) => this.pollerOf(tracker)?.freshLook(key) ?? []);
  }

  private statusOf({ tracker, key }: Link): Omit<LinkStatus, keyof Link> {
    const poller = this.pollerOf(tracker);
    if (poller) return poller.status(key);
    const receives = this.receives();
    if (receives === undefined) return { state: 'checking' };
    return { state: 'not_polled', problem: receives ? undefined : noReceiver };
  }

  private itemClosed(link: Link, { at, uptime }: Close): void {
    const { state, report } = this.context;
    const reached = state.grants
      .open()
      .filter(
        (grant) =>
          requestedUptime(grant) <= uptime && this.linksOf(grant).some((other) => sameLink(other, link)),
      );
    endGrants(this.context, reached, { ...link, via: 'poll', at }).catch(report);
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
    const { state, book, outages, recorder } = this.context;
    for (const { definition, secret } of book.all()) {
      const keys = new Map<string, Interest>();
      for (const grant of state.grants.open()) {
        for (const { tracker, key } of this.linksOf(grant)) {
          if (tracker !== definition.name) continue;
          const { active = false, since = Infinity } = keys.get(key) ?? {};
          keys.set(key, {
            active: active || grant.approval !== undefined,
            since: Math.min(since, requestedUptime(grant)),
          });
        }
      }
      this.pollers.get(secret)?.watch(keys);
    }
    for (const grant of state.grants.open())
      if (grant.approval) outages.update(grant, this.statusesOf(grant), recorder, () => this.syncSoon());
  }
}

/** No grant outlives a boot, so this holds whatever the wall clock has been set to since. */
function requestedUptime({ lapses }: Grant): number {
  return lapses.uptime_ms - limits.pendingMs;
}

import { EventEmitter } from 'node:events';
import type { Grant } from '../../core/grants/grant';
import { eventOf } from '../../core/recorder';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { TrackerItem } from '../../protocol/grant';
import { erasedBy, type Gone, type Entry, type Projection } from '../../store/ledger';
import { storedSecrets } from '../destinations';
import type { FeatureContext } from '../feature';
import type { TrackerSecrets } from './definition';
import { firstWordLink, linkOf, sameItem } from './links';
import type { Tracker } from './protocol/schema';

/** A replay of an older webhook is still harmless: it ends only grants from before the close that it names. */
const deliveriesKept = 10_000;

export interface SavedTracker {
  definition: Tracker;
  /** The vault's entry. */
  secret: string;
}

/** The trackers, links and receiver that people have set, and the webhooks that were acted on. */
export class SavedTrackers implements Projection {
  readonly name = 'trackers/2';
  readonly takes = [
    'tracker_saved',
    'tracker_removed',
    'task_linked',
    'task_unlinked',
    'receiver_started',
    'receiver_stopped',
    'webhook_received',
    'grant_requested',
  ] as const;
  readonly forgetsErased = true;
  /** `requested` gives the id of a grant that was just requested. */
  readonly events = new EventEmitter<{ requested: [string] }>();
  receiver: Pick<Event<'receiver_started'>, 'host' | 'port' | 'secret'> | undefined;
  private trackers = new Map<string, SavedTracker>();
  /** By task, in lower case. */
  private links = new Map<string, (TrackerItem & { seq: number })[]>();
  /** By digest, with the record of each that has one. */
  private deliveries = new Map<string, number | null>();

  get(name: string): SavedTracker | undefined {
    return this.trackers.get(name);
  }

  require(name: string): SavedTracker {
    const saved = this.get(name);
    if (saved) return saved;
    throw new CurfewError('not_found', `There is no tracker named ${name}.`, 'See: curfew tracker list');
  }

  /** `text` is an item's URL or key. */
  itemNamed(text: string): TrackerItem {
    const item = linkOf(text, this.definitions());
    if (item) return item;
    throw new CurfewError(
      'not_found',
      'No tracker has an issue, pull request or incident at that URL, or a pattern for that key.',
      'See curfew tracker list, or add one with curfew tracker add.',
    );
  }

  all(): SavedTracker[] {
    return [...this.trackers.values()];
  }

  definitions(): Tracker[] {
    return this.all().map(({ definition }) => definition);
  }

  /** Those that `task/link` made. */
  addedLinks(task: string): TrackerItem[] {
    return (this.links.get(task.toLowerCase()) ?? []).map(({ seq, ...link }) => link);
  }

  /** Those, and the one that the task's text gives. */
  linksOf({ terms: { task }, linksAnyWord }: Grant): TrackerItem[] {
    const added = this.addedLinks(task);
    const own = (linksAnyWord ? linkOf : firstWordLink)(task, this.definitions());
    return own && !added.some((link) => sameItem(link, own)) ? [own, ...added] : added;
  }

  /** Notes a delivery, and says whether it is new. */
  admit(digest: string): boolean {
    if (this.deliveries.has(digest)) return false;
    this.deliveries.set(digest, null);
    for (const oldest of this.deliveries.keys()) {
      if (this.deliveries.size <= deliveriesKept) break;
      this.deliveries.delete(oldest);
    }
    return true;
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) this.forget(gone);
    const event = eventOf(entry, this.takes);
    switch (event.kind) {
      case 'tracker_saved': {
        const { tracker, definition, secret } = event;
        const before = this.trackers.get(tracker)?.definition;
        if (before && placeOf(before) !== placeOf(definition))
          this.dropLinks((link) => link.tracker === tracker);
        this.trackers.set(tracker, { definition, secret });
        break;
      }
      case 'tracker_removed':
        this.trackers.delete(event.tracker);
        this.dropLinks((link) => link.tracker === event.tracker);
        break;
      case 'task_linked': {
        const { task, tracker, key } = event;
        const earlier = this.links.get(task.toLowerCase()) ?? [];
        this.links.set(task.toLowerCase(), [...earlier, { tracker, key, seq: entry.seq }]);
        break;
      }
      case 'task_unlinked':
        this.links.delete(event.task.toLowerCase());
        break;
      case 'receiver_started':
        this.receiver = { host: event.host, port: event.port, secret: event.secret };
        break;
      case 'receiver_stopped':
        this.receiver = undefined;
        break;
      case 'webhook_received':
        this.admit(event.digest);
        this.deliveries.set(event.digest, entry.seq);
        break;
      case 'grant_requested':
        this.events.emit('requested', event.grant);
        break;
    }
  }

  save() {
    const { trackers, links, deliveries, receiver } = this;
    return { trackers: [...trackers], links: [...links], deliveries: [...deliveries], receiver };
  }

  load(saved: ReturnType<SavedTrackers['save']>): void {
    this.trackers = new Map(saved.trackers);
    this.links = new Map(saved.links);
    this.deliveries = new Map(saved.deliveries);
    this.receiver = saved.receiver;
  }

  private forget(gone: Gone): void {
    this.dropLinks(({ seq }) => gone(seq));
    for (const [digest, seq] of this.deliveries)
      if (seq !== null && gone(seq)) this.deliveries.delete(digest);
  }

  private dropLinks(goes: (link: TrackerItem & { seq: number }) => boolean): void {
    for (const [task, links] of this.links) {
      const kept = links.filter((link) => !goes(link));
      if (kept.length > 0) this.links.set(task, kept);
      else this.links.delete(task);
    }
  }
}

/** If any of these changes, the tracker's keys name other items. */
function placeOf({ kind, url, project }: Tracker): string {
  return JSON.stringify([kind, url, project]);
}

/** Undefined if the vault has lost them. */
export function trackerSecrets(context: FeatureContext, { secret }: SavedTracker) {
  return storedSecrets(context, secret) as TrackerSecrets | undefined;
}

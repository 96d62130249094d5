import { type Grant, stateOf } from '../../core/grants/grant';
import type { TaskTracking } from '../../core/grants/tracking';
import { isoTime } from '../../platform/clock';
import { newId } from '../../platform/ids';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Author } from '../../protocol/events/grants';
import type { Params, Result } from '../../protocol/methods';
import type { Link, Tracking } from '../../protocol/tracking';
import type { SavedTracker } from './book';
import { secretsOf, type TrackerContext } from './context';
import { defineTracker } from './definition';
import { describeTracking } from './describe';
import { linkOf, sameLink } from './links';
import { looker } from './look';
import type { LinkStatus, Tracker } from './protocol/schema';
import { Reception } from './reception';
import { Watcher } from './watcher';

const mostLinks = 10;

/** What people can ask about trackers. */
export class Trackers implements TaskTracking {
  private readonly queue = new SerialQueue();
  private readonly watcher: Watcher;
  private readonly reception: Reception;
  /** Undefined until the receiver has been started, and unchanged while it is being replaced. */
  private receives: boolean | undefined;

  constructor(private readonly context: TrackerContext) {
    this.watcher = new Watcher(context, () => this.receives);
    this.reception = new Reception(context, this.watcher);
  }

  /** Polls at once for the grants that outlived the last broker. */
  async start(): Promise<void> {
    this.watcher.refresh();
    await this.change(() => this.reception.resume());
  }

  async close(): Promise<void> {
    this.watcher.close();
    // A change that is under way may yet open the receiver.
    await this.queue.settled();
    this.reception.close();
  }

  describe(grant: Grant): Tracking | undefined {
    if (!['pending', 'active'].includes(stateOf(grant))) return undefined;
    return describeTracking(
      grant.terms.task,
      this.watcher.statusesOf(grant),
      this.context.book.definitions(),
    );
  }

  freshLook(grant: Grant): Promise<void> | undefined {
    return this.watcher.freshLook(grant);
  }

  add(by: string, { replace, ...spec }: Params<'tracker/add'>): Promise<Tracker> {
    const { book, vault, recorder, report } = this.context;
    return this.change(async () => {
      const before = book.get(spec.name);
      if (before && !replace) {
        throw new CurfewError(
          'already_exists',
          `There is a tracker named ${spec.name}.`,
          'To change it, pass --replace.',
        );
      }
      const { tracker: definition, secrets } = defineTracker(spec);
      // A new entry each time, so that no crash can pair a token with another version's address.
      const secret = newId('tracker');
      await vault.put(secret, JSON.stringify(secrets));
      try {
        await recorder.record({ kind: 'tracker_saved', by, tracker: spec.name, definition, secret });
        return definition;
      } finally {
        const unused = book.get(spec.name) === before ? secret : before?.secret;
        if (unused) await vault.remove(unused).catch(report);
      }
    });
  }

  remove(by: string, name: string): Promise<void> {
    return this.change(async () => {
      const { secret } = this.require(name);
      await this.context.recorder.record({ kind: 'tracker_removed', by, tracker: name });
      await this.context.vault.remove(secret).catch(this.context.report);
    });
  }

  link(author: Author, task: string, item: string): Promise<Link> {
    return this.change(async () => {
      const link = this.find(item);
      const links = this.context.book.addedLinks(task);
      if (links.some((other) => sameLink(other, link))) return link;
      if (links.length >= mostLinks) {
        throw invalid(
          `A task takes at most ${mostLinks} links.`,
          'Start again with: curfew task unlink TASK',
        );
      }
      await this.context.recorder.record({ kind: 'task_linked', ...author, task, ...link });
      return link;
    });
  }

  unlink(by: string, task: string): Promise<void> {
    return this.change(async () => {
      if (this.context.book.addedLinks(task).length === 0) {
        throw new CurfewError(
          'not_found',
          'No link was added to this task.',
          "A link that a task's text gives cannot be removed.",
        );
      }
      await this.context.recorder.record({ kind: 'task_unlinked', by, task });
    });
  }

  async test(by: string, item: string, signal: AbortSignal): Promise<LinkStatus> {
    const { vault, clock, recorder } = this.context;
    const link = this.find(item);
    const saved = this.require(link.tracker);
    const look = looker(saved.definition, secretsOf(saved, vault), clock);
    if (!look) return { ...link, state: 'not_polled' };
    await recorder.record({ kind: 'tracker_tested', by, ...link });
    const { state, problem } = await look(link.key, signal);
    return {
      ...link,
      state,
      problem,
      answered_at: state === 'unreachable' ? undefined : isoTime(clock.now()),
    };
  }

  status(): Result<'tracker/status'> {
    return {
      trackers: this.context.book.definitions(),
      links: this.watcher.statuses(),
      receiver: this.reception.status(),
    };
  }

  receiverOn(by: string, place: Params<'receiver/on'>): Promise<Result<'receiver/on'>> {
    return this.change(() => this.reception.turnOn(by, place));
  }

  receiverOff(by: string): Promise<void> {
    return this.change(() => this.reception.turnOff(by));
  }

  private change<T>(job: () => Promise<T>): Promise<T> {
    return this.queue.take(async () => {
      try {
        return await job();
      } finally {
        this.receives = this.reception.isListening;
        this.watcher.refresh();
      }
    });
  }

  private require(name: string): SavedTracker {
    const saved = this.context.book.get(name);
    if (!saved)
      throw new CurfewError('not_found', `There is no tracker named ${name}.`, 'See: curfew tracker list');
    return saved;
  }

  private find(item: string): Link {
    const link = linkOf(item, this.context.book.definitions());
    if (link) return link;
    throw new CurfewError(
      'not_found',
      'No tracker has an issue, pull request or incident at that URL, or a pattern for that key.',
      'See curfew tracker list, or add one with curfew tracker add.',
    );
  }
}

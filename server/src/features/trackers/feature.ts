import { isoTime } from '../../platform/clock';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, invalid } from '../../protocol/errors';
import { recordWithSecrets, discardSecrets } from '../destinations';
import type { FeatureContext, RunningFeature, Handlers } from '../feature';
import { defineTracker } from './definition';
import { itemReader } from './item-reader';
import { sameItem } from './links';
import { TrackerMonitor } from './monitor';
import { Outages } from './outages';
import type { trackerMethods } from './protocol/methods';
import { ReceiverSwitch } from './receiver-switch';
import { SavedTrackers, trackerSecrets } from './saved';

const mostLinks = 10;

export interface TrackerContext extends FeatureContext {
  trackers: SavedTrackers;
  outages: Outages;
}

export function trackersFeature() {
  const [trackers, outages] = [new SavedTrackers(), new Outages()];
  return {
    projections: [trackers, outages],
    create(base: FeatureContext) {
      const context = { ...base, trackers, outages };
      const monitor = new TrackerMonitor(context);
      return { tracking: monitor, start: () => start(context, monitor) };
    },
  };
}

function start(context: TrackerContext, monitor: TrackerMonitor): RunningFeature {
  const { trackers, recorder, clock, report } = context;
  const receiver = new ReceiverSwitch(context, monitor);
  const queue = new SerialQueue();
  /** One change at a time. The monitor is told of each, even if it fails. */
  const change = <T>(job: () => Promise<T>) =>
    queue.take(() => job().finally(() => monitor.refresh(receiver.isListening)));

  // Polls at once for the grants that outlived the last broker.
  monitor.refresh();
  change(() => receiver.resume()).catch(report);

  const handlers: Handlers<typeof trackerMethods> = {
    'tracker/add': ({ replace, ...spec }, { person: by }) =>
      change(async () => {
        const before = trackers.get(spec.name);
        if (before && !replace) {
          const hint = 'To change it, pass --replace.';
          throw new CurfewError('already_exists', `There is a tracker named ${spec.name}.`, hint);
        }
        const { tracker: definition, secrets } = defineTracker(spec);
        const event = { kind: 'tracker_saved', by, tracker: spec.name, definition } as const;
        await recordWithSecrets(context, event, secrets);
        await discardSecrets(context, before?.secret);
        return definition;
      }),
    'tracker/remove': ({ name }, { person: by }) =>
      change(async () => {
        const { secret } = trackers.require(name);
        await recorder.record({ kind: 'tracker_removed', by, tracker: name });
        await discardSecrets(context, secret);
      }),
    async 'tracker/test'({ item }, { person: by }, signal) {
      const link = trackers.itemNamed(item);
      const saved = trackers.require(link.tracker);
      const readItem = itemReader(saved.definition, trackerSecrets(context, saved), clock);
      if (!readItem) return { ...link, state: 'not_polled' };
      await recorder.record({ kind: 'tracker_tested', by, ...link });
      const { state, problem } = await readItem(link.key, signal);
      const answered_at = state === 'unreachable' ? undefined : isoTime(clock.now());
      return { ...link, state, problem, answered_at };
    },
    'tracker/status': () => ({
      trackers: trackers.definitions(),
      links: monitor.statuses(),
      receiver: receiver.status(),
    }),

    'task/link'({ task, item }, session) {
      const author = session.author();
      return change(async () => {
        const link = trackers.itemNamed(item);
        const links = trackers.addedLinks(task);
        if (links.some((other) => sameItem(other, link))) return link;
        if (links.length >= mostLinks) {
          const hint = 'Start again with: curfew task unlink TASK';
          throw invalid(`A task takes at most ${mostLinks} links.`, hint);
        }
        await recorder.record({ kind: 'task_linked', ...author, task, ...link });
        return link;
      });
    },
    'task/unlink': ({ task }, { person: by }) =>
      change(async () => {
        if (trackers.addedLinks(task).length === 0) {
          const hint = "A link that a task's text gives cannot be removed.";
          throw new CurfewError('not_found', 'No link was added to this task.', hint);
        }
        await recorder.record({ kind: 'task_unlinked', by, task });
      }),

    'receiver/on': (address, { person }) => change(() => receiver.turnOn(person, address)),
    'receiver/off': (_, { person }) => change(() => receiver.turnOff(person)),
  };

  return {
    handlers,
    overview: () => ({ links: monitor.statuses() }),
    async close() {
      monitor.close();
      // A change that is under way may yet open the receiver.
      await queue.settled();
      receiver.close();
    },
  };
}

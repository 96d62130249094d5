import type { trackerMethods } from './protocol/methods';
import { TrackerBook } from './book';
import { Outages } from './outages';
import { Trackers } from './trackers';
import type { Feature, Handlers } from '../feature';

export function trackersFeature(): Feature {
  const book = new TrackerBook();
  const outages = new Outages();
  return {
    projections: [book, outages],
    start(parts) {
      const trackers = new Trackers({ ...parts, book, outages, changed: () => parts.watchers.changed() });
      parts.approvals.tracking = trackers;
      trackers.start().catch(parts.report);
      return {
        handlers: handlersOf(trackers),
        overview: () => ({ links: trackers.status().links }),
        close: () => trackers.close(),
      };
    },
  };
}

function handlersOf(trackers: Trackers): Handlers<typeof trackerMethods> {
  const nothing = () => ({});
  return {
    'tracker/add': (spec, { person }) => trackers.add(person, spec),
    'tracker/remove': ({ name }, { person }) => trackers.remove(person, name).then(nothing),
    'tracker/test': ({ item }, { person }, signal) => trackers.test(person, item, signal),
    'tracker/status': () => trackers.status(),
    'task/link': ({ task, item }, session) => trackers.link(session.author(), task, item),
    'task/unlink': ({ task }, { person }) => trackers.unlink(person, task).then(nothing),
    'receiver/on': (place, { person }) => trackers.receiverOn(person, place),
    'receiver/off': (_, { person }) => trackers.receiverOff(person).then(nothing),
  };
}

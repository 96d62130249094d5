import type { TrackerItem, Tracking } from '../../protocol/grant';
import { itemsIn, sameItem } from './links';
import type { LinkStatus, Tracker } from './protocol/schema';

const or = new Intl.ListFormat('en', { type: 'disjunction' });
const named = (links: TrackerItem[]) => or.format(links.map(({ key, tracker }) => `${key} in ${tracker}`));

/** Whether closing an item ends a grant on `task` that has these links, and if not, why. */
export function describeTracking(task: string, statuses: LinkStatus[], trackers: Tracker[]): Tracking {
  const isUnheard = ({ state, problem }: LinkStatus) => state === 'not_polled' && problem !== undefined;
  const working = statuses.filter((status) => !isUnheard(status));
  const unheard = statuses.filter(isUnheard);
  const failing = new Set(working.filter(({ problem }) => problem).map(({ tracker }) => tracker));
  const items = itemsIn(task, trackers);
  const unlinked = items.filter((item) => !statuses.some((link) => sameItem(link, item)));
  const whyUnlinked =
    unlinked[0] === items[0]
      ? 'when it was requested, only the first word of a task was linked'
      : 'only the first item that a task names is linked';

  const sentences = [
    working.length > 0 && `Closing ${named(working)} ends this grant.`,
    ...[...failing].map(
      (tracker) => `Curfew cannot read ${tracker} at present, so it may notice that late, or never.`,
    ),
    unheard.length > 0 &&
      `Closing ${named(unheard)} will not end this grant: the tracker is not polled, and no webhook receiver is listening.`,
    unlinked.length > 0 && `Closing ${named(unlinked)} will not end this grant: ${whyUnlinked}.`,
    statuses.length + items.length === 0 &&
      `Closing an issue or incident will not end this grant: ${whyNoItem(trackers)}.`,
  ];
  return {
    ends_grant: working.length > 0,
    links: working.map(({ tracker, key }) => ({ tracker, key })),
    words: sentences.filter(Boolean).join(' '),
  };
}

function whyNoItem(trackers: Tracker[]): string {
  if (trackers.length === 0) return 'no tracker is set up';
  const generic = trackers.filter(({ kind }) => kind === 'generic').map(({ name }) => name);
  const byName = generic.length > 0 ? `. An event from ${or.format(generic)} has to name the whole task` : '';
  return `the task has no key or URL that a tracker knows${byName}`;
}

import { type Grant, sameTask } from '../../core/grants/grant';
import { isoTime } from '../../platform/clock';
import type { Link } from '../../protocol/tracking';
import type { TrackerContext } from './context';

export interface ItemClosed extends Link {
  via: 'poll' | 'webhook';
  /** By the tracker's clock, if it said when. */
  at: number | undefined;
}

/** Ends the open grants that an item's close reaches. A task is closed as a whole if all of its grants are among them. */
export function endGrants(
  { state, endings }: TrackerContext,
  reached: Grant[],
  close: ItemClosed,
): Promise<unknown> {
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

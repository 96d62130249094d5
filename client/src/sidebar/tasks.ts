import type { TaskLink } from '../../../server/src/features/trackers/protocol/schema';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import { distinctTasks, sameTask } from '../../../server/src/words/grant';
import { joined, plural } from '../../../server/src/words/text';
import { localTime } from '../../../server/src/words/time';
import { environmentsOfGrants, grantRows, isActive, leftRunningWords } from './grants';
import type { Row, TreeRow } from './rows';

/** Tasks with live grants first, and under each its tracker's items and its grants. */
export function taskRows({ grants, links = [] }: Overview, now: number): TreeRow[] {
  const approved = grants.filter(({ approved_at }) => approved_at !== undefined);
  const ended = approved.filter((grant) => !isActive(grant));
  const [lastEnded] = ended.sort((a, b) => (b.ended_at ?? '').localeCompare(a.ended_at ?? ''));
  const ordered = [...approved.filter(isActive), ...ended];
  return distinctTasks(ordered.map(({ task }) => task)).map((task) => {
    const own = ordered.filter((grant) => sameTask(grant.task, task));
    const live = own.filter(isActive);
    const linked = links.filter((link) => sameTask(link.task, task));
    const unreachable = linked.some(({ state }) => state === 'unreachable');
    const attempts = own.reduce((sum, grant) => sum + grant.attempts_after_end, 0);
    return {
      key: task,
      label: task,
      description: joined(
        leftRunningWords(...own),
        unreachable && 'tracker unreachable',
        live.length > 0 ? plural(live.length, 'live grant') : 'no live grant',
        environmentsOfGrants(...live),
        attempts > 0 && `${plural(attempts, 'attempt')} after the end`,
      ),
      kind: live.length > 0 ? 'task.live' : 'task',
      expanded: live.length > 0 || own.some((grant) => grant === lastEnded),
      children: [...linkRows(linked, now), ...own.flatMap((grant) => grantRows(grant, now))],
    };
  });
}

/** An item has one row, however many spellings of the task are linked to it. */
function linkRows(links: TaskLink[], now: number): Row[] {
  const rows = links.map((link) => linkRow(link, now));
  return [...new Map(rows.map((row) => [row.key, row])).values()];
}

function linkRow({ tracker, key, state, problem, answered_at }: TaskLink, now: number): Row {
  return {
    key: `${tracker}:${key}`,
    label: key,
    description: `${state.replace('_', ' ')} · ${tracker}`,
    tooltip: [
      `Closing ${key} in ${tracker} ends this task's grants.`,
      problem,
      problem && answered_at && `Its last good answer came at ${localTime(answered_at, now)}.`,
      problem && "Each grant's deadline still holds.",
    ],
    icon: problem ? ['debug-disconnect', 'list.warningForeground'] : ['link'],
  };
}

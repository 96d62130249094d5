/** What the broker and its clients must judge alike, so that no two views of a grant disagree. */
import type { Event } from '../protocol/events';
import type { GrantView } from '../protocol/grant';
import { plural, sentence } from './text';

/** Trackers and people spell a key such as INC-482 in either case. */
const taskKey = (task: string) => task.toLowerCase();

export function sameTask(a: string, b: string): boolean {
  return taskKey(a) === taskKey(b);
}

/** Each task once, as it is first spelled. */
export function distinctTasks(tasks: string[]): string[] {
  const first = new Map<string, string>();
  for (const task of tasks) if (!first.has(taskKey(task))) first.set(taskKey(task), task);
  return [...first.values()];
}

type RefusalFacts = Partial<
  Record<
    keyof Pick<Event<'call_refused'>, 'kind' | 'reason' | 'probe' | 'under_way' | 'told_of_successor'>,
    unknown
  >
>;

/** Whether a refused call is an attempt after its grant's end. Every count and warning of those asks this. */
export function isLateAttempt({ reason, probe, under_way, told_of_successor }: RefusalFacts): boolean {
  return reason === 'grant_ended' && !probe && !under_way && !told_of_successor;
}

/** The calls that nobody saw stop. A proved end shows only that new calls are refused. */
export const callsLeftRunning = ({ closure }: Pick<GrantView, 'closure'>) =>
  closure?.in_flight.filter(({ remote }) => remote === 'may_still_run').length ?? 0;

const endNames: Partial<Record<string, string>> = { superseded: 'Replaced', succession: 'Ledger replaced' };

/** How a grant ended, in a word or two. */
export const endName = (source = 'ended') => endNames[source] ?? sentence(source);

/** Such as `Ended 2 grants and 1 waiting request.` A request that was never approved gave no access to end. */
export function endedWords(ended: Pick<GrantView, 'approved_at' | 'withheld'>[]): string {
  // Whoever may not see a grant is not told whether it had been approved.
  if (ended.some(({ withheld }) => withheld)) return `Grants and waiting requests ended: ${ended.length}.`;
  const requests = ended.filter(({ approved_at }) => approved_at === undefined).length;
  const andRequests = requests > 0 ? ` and ${plural(requests, 'waiting request')}` : '';
  return `Ended ${plural(ended.length - requests, 'grant')}${andRequests}.`;
}

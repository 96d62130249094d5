/** What the broker and its clients must judge alike, so that no two views of a grant disagree. */
import type { Event } from '../protocol/events';

/** Trackers and people spell a key such as INC-482 in either case. */
export function sameTask(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** Each task once, as it is first spelled. */
export function distinctTasks(tasks: string[]): string[] {
  return tasks.filter((task, place) => tasks.findIndex((other) => sameTask(task, other)) === place);
}

type RefusalFacts = Partial<
  Record<keyof Pick<Event<'call_refused'>, 'reason' | 'probe' | 'under_way' | 'told_of_successor'>, unknown>
>;

/** Whether a refused call is an attempt after its grant's end. Every count and warning of those asks this. */
export function isLateAttempt({ reason, probe, under_way, told_of_successor }: RefusalFacts): boolean {
  return reason === 'grant_ended' && !probe && !under_way && !told_of_successor;
}

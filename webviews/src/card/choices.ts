import { formatDuration, parseDuration } from '../../../server/src/words/time';
import { isCurfewError } from '../../../server/src/protocol/errors';
import { narrow } from '../../../server/src/protocol/narrow';
import type { Narrowing, Terms } from '../../../server/src/protocol/terms';

/** What the person has changed on the card. Rules are named by their place. */
export interface Choices {
  duration: string;
  drop: number[];
  ask: number[];
}

export function initialChoices(terms: Terms, { drop = [], ask = [] }: Narrowing = {}): Choices {
  return { duration: formatDuration(terms.duration_ms), drop, ask };
}

/** True if the rules were described under these very choices. */
export function isDescribed(choices: Choices, { drop = [], ask = [] }: Narrowing = {}): boolean {
  return choices.drop.join() === drop.join() && choices.ask.join() === ask.join();
}

/** The narrowing that these choices make and the terms that it leaves, or why they cannot be approved. */
export function resolve(
  terms: Terms,
  { duration, drop, ask }: Choices,
): { narrowing?: Narrowing; terms?: Terms; problem?: string } {
  try {
    const duration_ms = duration === initialChoices(terms).duration ? undefined : parseDuration(duration);
    const narrowing = { duration_ms, drop, ask: ask.filter((place) => !drop.includes(place)) };
    return { narrowing, terms: narrow(terms, narrowing) };
  } catch (error) {
    if (!isCurfewError(error)) throw error;
    return { problem: `${error.message} ${error.hint ?? ''}` };
  }
}

export function toggled(places: number[], place: number, present: boolean): number[] {
  return [...places.filter((other) => other !== place), ...(present ? [place] : [])];
}

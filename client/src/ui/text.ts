import { formatDuration } from '../../../server/src/words/time';
import { isCurfewError, messageOf } from '../../../server/src/protocol/errors';
import { visible } from '../../../server/src/words/text';

/**
 * Text from outside, for any native part of the editor. Those turn `[x](command:y)` into a link and
 * `$(x)` into an icon, and have no escape in common, so a zero-width space goes before the bracket.
 */
export function plain(text: string, options?: { multiline: boolean }): string {
  return visible(text, options).replace(/(?<=[\]$])\(/g, '\u200b(');
}

/** An error and its next step. */
export function explain(error: unknown): string {
  return plain([messageOf(error), isCurfewError(error) ? error.hint : undefined].filter(Boolean).join(' '));
}

/** Whole minutes, and in the last minute seconds. */
export function timeLeft(until: string, now: number): string {
  const ms = Date.parse(until) - now;
  return formatDuration(ms > 60_000 ? Math.ceil(ms / 60_000) * 60_000 : ms);
}

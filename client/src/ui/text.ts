/** Text for the editor's native parts. */
import { isCurfewError, messageOf, type Reason } from '../../../server/src/protocol/errors';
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

const settledWords: Partial<Record<Reason, string>> = {
  approval_expired: 'Lapsed: nobody decided this request in time, so nothing ran.',
  already_decided: 'This request has already been decided.',
  grant_ended: 'Lapsed: its grant or its run has ended, so nothing ran.',
  not_found: 'Lapsed: the broker no longer has this request, so nothing ran.',
};

/** What to say if `error` means that a request is no longer waiting. */
export function settledBy(error: unknown): string | undefined {
  return isCurfewError(error) ? settledWords[error.reason] : undefined;
}

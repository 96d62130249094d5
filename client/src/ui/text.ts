/** Text for the editor's native parts. */
import { isCurfewError, messageOf } from '../../../server/src/protocol/errors';
import { visible } from '../../../server/src/words/text';
import { hintInEditorWords, inEditorWords } from './hints';

/**
 * Text from outside, for any native part of the editor. Those turn `[x](command:y)` into a link and
 * `$(x)` into an icon, and have no escape in common, so a zero-width space goes before the bracket.
 */
export function plain(text: string, options?: { multiline: boolean }): string {
  return visible(text, options).replace(/(?<=[\]$])\(/g, '\u200b(');
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…`;
}

/** An error and its next step, in the editor's words. It is not yet `plain`. */
export function errorText(error: unknown): string {
  const hint = isCurfewError(error) ? hintInEditorWords(error.hint ?? '') : '';
  return `${inEditorWords(messageOf(error))} ${hint}`.trim();
}

/** The same, for a native part of the editor. */
export const explain = (error: unknown) => plain(errorText(error));

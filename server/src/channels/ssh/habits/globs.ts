/**
 * Words that only the remote can finish: globs, the variable of a loop over one, and a command's output. They are marked
 * with halves of surrogate pairs, which no command or rule can hold, so none equals a word that a rule names.
 */
import { posix } from 'node:path';
import { quote } from '../../shell-words';

const wildcardMark = '\ud800';
const variableMark = '\ud801';
const wildcards = /\ud800(\*|\?|\[[^\]]*\])/gu;
const variables = /\ud801(\w+)=([^\ud801]*)\ud801/gu;

/** `text` is `*`, `?` or `[…]`. */
export const wildcard = (text: string) => wildcardMark + text;

/** Stands for one of the paths that the glob matches. */
export const loopVariable = (name: string, glob: string) =>
  `${variableMark}${name}=${patternOf(glob)}${variableMark}`;

/** Stands for what the line's nth substitution prints. */
export const output = (nth: number) => loopVariable(String(nth), wildcard('*'));

/** The word, with each loop variable replaced by its glob. */
export const patternOf = (word: string) => word.replace(variables, '$2');

/** True if only the remote knows the word. */
export const isOpen = (word: string) => /\ud800/u.test(word);

/** True if the word may become several. */
export const isGlob = (word: string) => isOpen(word.replace(variables, ''));

/** For people. It no longer tells a wildcard from a quoted star. */
export const shown = (word: string) => patternOf(word).replace(wildcards, '$1');

/** The folder that every match lies in. */
export function fixedFolderOf(word: string): string {
  const [start = ''] = patternOf(word).split(/\ud800/u);
  return posix.dirname(`${start}x`);
}

/** Shell in which only the marked parts expand. */
export function printWord(word: string, printSubstitution?: (nth: number) => string): string {
  if (!isOpen(word)) return quote(word);
  return word
    .split(/(\ud801[^\ud801]*\ud801|\ud800(?:\*|\?|\[[^\]]*\]))/u)
    .filter(Boolean)
    .map((piece) => {
      const [, name] = /^\ud801(\w+)/u.exec(piece) ?? [];
      if (name === undefined) return isOpen(piece) ? shown(piece) : quote(piece);
      return /^\d/.test(name) ? `"$( ${printSubstitution?.(Number(name)) ?? ''} )"` : `"$${name}"`;
    })
    .join('');
}

/** A `*` or a `?` never matches the first dot of `.` or `..`, so only these starts can. */
export function mayClimb(word: string): boolean {
  return patternOf(word)
    .split('/')
    .some(
      (segment) =>
        /^\.\.$/.test(segment) ||
        (/^\.|^\ud800\[!/u.test(segment) && isOpen(segment) && mayName(segment, '..')),
    );
}

export const segmentsOf = (path: string) => posix.normalize(patternOf(path)).split('/').filter(Boolean);

/** True if the paths may be the same as far as the shorter one goes. */
export function mayShareStart(glob: string[], path: string[]): boolean {
  return path.slice(0, glob.length).every((name, at) => mayName(glob[at] ?? '', name));
}

/** Case is ignored, and each wildcard counts as a `*` that matches dots too: the remote's locale and options are unknown. */
function mayName(segment: string, name: string): boolean {
  const [first = '', ...rest] = segment.replace(wildcards, '/').toLowerCase().split('/');
  const text = name.toLowerCase();
  const last = rest.pop();
  if (last === undefined) return first === text;
  if (!text.startsWith(first)) return false;
  let place = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, place);
    if (found < 0) return false;
    place = found + piece.length;
  }
  return text.slice(place).endsWith(last);
}

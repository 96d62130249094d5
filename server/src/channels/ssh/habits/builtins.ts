/** Commands of the shell's own that read and change nothing on the host, so that beside a covered one they need no rule. */
import type { Step } from '../../shell-words';
import { significant } from '../rules/pattern';
import { isGlob, isOpen } from './globs';

/** Other options of `set` change how later commands are read: `-k` turns arguments into variables. */
const silent =
  /^(true|false|:|break|continue|exit( \d{1,3})?|sleep \d{1,4}(\.\d{1,3})?[sm]?|set( [-+][eux]+| [-+][eux]*o (pipefail|errexit|nounset))+)$/;

export function isSilentBuiltin({ variables, words }: Step): boolean {
  if (variables.length > 0 || words.some((word) => /\s/.test(word))) return false;
  const [program, ...rest] = words;
  if (program !== 'export') return words.length < 8 && silent.test(words.join(' '));
  const exported = rest.map((word) => /^(\w+)=(.*)$/.exec(word) ?? []);
  return (
    rest.length > 0 && significant(exported.map(([, name = '', value = '']) => [name, value])).length === 0
  );
}

/** True for one that only prints the agent's own text. A glob would print the names in a folder. */
export function isHeading({ variables, words: [program, ...rest] }: Step): boolean {
  if (variables.length > 0 || rest.some(isGlob)) return false;
  return (
    program === 'echo' ||
    (program === 'pwd' && rest.length === 0) ||
    (program === 'printf' && onlyPrints(rest))
  );
}

/** `printf -v` and `%n` set variables, and some shells work out the argument of `%d` as arithmetic, which can run commands. */
function onlyPrints(words: string[]): boolean {
  const [format = '', ...values] = words[0] === '--' ? words.slice(1) : words;
  if (isOpen(format) || /^-[^- ]/.test(format)) return false;
  const areNumbers = values.every((value) => /^\d{1,12}$/.test(value));
  const known = areNumbers
    ? /%%|%-?\d{0,3}(\.\d{1,3})?[sd]|\\[nrt\\]/g
    : /%%|%-?\d{0,3}(\.\d{1,3})?s|\\[nrt\\]/g;
  return !/[%\\]/.test(format.replace(known, ''));
}

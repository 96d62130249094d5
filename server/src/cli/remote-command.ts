/** Tells Curfew's options from those of a command that is given as several words, as in `curfew ssh worker df -h`. */
import type { Option } from 'commander';
import { invalid } from '../protocol/errors';

/**
 * `words` are TARGET, PROGRAM and its arguments, with Curfew's options anywhere among them. If the options after PROGRAM
 * are not Curfew's, this puts `--` before it. A mix is refused, since `--json` or `--timeout` could be meant for either.
 */
export function withCommandMarked(words: string[], own: readonly Option[]): string[] {
  const operands: number[] = [];
  const after = { own: [] as string[], other: [] as string[] };
  for (let at = 0; at < words.length && words[at] !== '--'; at++) {
    const word = words[at] ?? '';
    if (!/^-./.test(word)) {
      operands.push(at);
      continue;
    }
    const name = word.startsWith('--') ? word.split('=')[0] : word.slice(0, 2);
    const option = own.find(({ long, short }) => name === long || name === short);
    if (operands.length >= 2) after[option ? 'own' : 'other'].push(word);
    if (option?.required && word === name) at++;
  }
  const [, program = 0] = operands;
  const [[ours], [theirs]] = [after.own, after.other];
  // After a quoted command line, an unknown option is a slip in one of Curfew's.
  if (theirs === undefined || /\s/.test(words[program] ?? '')) return words;
  if (ours === undefined) return words.toSpliced(program, 0, '--');
  throw invalid(
    `${theirs} is the command’s option, but ${ours} could be the command’s or Curfew’s.`,
    'Put the whole command in quotes, and Curfew’s options outside them.',
  );
}

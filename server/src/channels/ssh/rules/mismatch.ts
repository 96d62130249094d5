/** Says where a command differs from a rule for the same program. */
import { quoted } from '../../../core/rules/catalog';
import { oncePer } from '../../../core/rules/lookup';
import type { Step } from '../../shell-words';
import { withoutSudo } from './call';
import { readKubectl } from './kubectl-options';
import { type CommandPattern, isWild, matchWords, significant } from './pattern';

/** A command's words from its program on: without sudo, and without the options of kubectl that may stand anywhere. */
export const comparedWords = oncePer((words: string[]) => withoutSudo(readKubectl(words)?.rest ?? words));

const shown = (word: string) => quoted(word.replace('\0', ''));

/** Undefined if the rule is for another program. */
export function commandObjection(pattern: CommandPattern, step: Step): string | undefined {
  const [wanted, given] = pattern.kubectl
    ? [comparedWords(pattern.words), comparedWords(step.words)]
    : [withoutSudo(pattern.words), withoutSudo(step.words)];
  if (wanted[0] !== given[0]) return undefined;
  return (
    wordObjection(wanted, given, pattern.open) ??
    optionObjection(pattern, step) ??
    prefixObjection(pattern, step)
  );
}

function wordObjection(wanted: string[], given: string[], open: boolean): string | undefined {
  const at = wanted.findIndex((word, index) => !matchWords([word], given.slice(index, index + 1)));
  const [word, found] = [wanted[at], given[at < 0 ? wanted.length : at]];
  if (word === undefined)
    return open || found === undefined ? undefined : `the nearest rule has no ${quoted(found)}`;
  if (found === undefined) return `the nearest rule also has ${shown(word)}`;
  const limit = isWild(word) ? ', and * is no option and no path with . or ..' : '';
  return `the nearest rule has ${shown(word)} in place of ${quoted(found)}${limit}`;
}

function optionObjection({ kubectl: wanted }: CommandPattern, { words }: Step): string | undefined {
  const given = readKubectl(words);
  if (!wanted || !given) return undefined;
  for (const [name, values] of wanted.options) {
    if (given.doubtful.has(name))
      return `another option may set ${name}, or take it as its value. Put ${name} first, once`;
    if (!matchWords(values, given.options.get(name) ?? []))
      return `${name} must be given once, as ${values.map(shown).join(' and ')}`;
  }
  const extra = [...given.options.keys()].find((name) => !wanted.options.has(name));
  return extra && `the nearest rule has no ${extra}`;
}

function prefixObjection(pattern: CommandPattern, step: Step): string | undefined {
  const [wanted, given] = [pattern, step].map(({ words }) =>
    words.slice(0, -withoutSudo(words).length).join(' '),
  );
  if (wanted !== given)
    return wanted ? `the nearest rule starts with ${wanted}` : 'the nearest rule has no sudo';
  const [variable] = [...pattern.variables, ...significant(step.variables)];
  return variable && `variables such as ${variable[0]} must be just as the nearest rule has them`;
}

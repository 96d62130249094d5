/** Finds the rule that a refused command was meant for, and says where the two differ. */
import { posix } from 'node:path';
import { quoted } from '../../../core/rules/catalog';
import { oncePer, remembered } from '../../../core/rules/lookup';
import type { Rule } from '../../../core/rules/matcher';
import type { Preset } from '../../../protocol/preset';
import { closest, sharedStart } from '../../matching';
import { bindWithoutBounds } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { filterObjection } from '../presets';
import { knowsProgram, matchPreset, presetObjection } from '../presets/match';
import { type SshCall, withoutSudo } from './call';
import { readKubectl } from './kubectl-options';
import { type CommandPattern, isWild, matchWords, significant, type SshPattern } from './pattern';

/** A command's words from its program on: without sudo, and without the options of kubectl that may stand anywhere. */
export const comparedWords = oncePer((words: string[]) => withoutSudo(readKubectl(words)?.rest ?? words));

/** The rule that comes nearest to a step that none covers, and what is in the way. `onePath` has just its refused path. */
export function nearestOf(
  rules: Rule<SshPattern>[],
  step: SshCall['steps'][number],
  onePath: Step,
): [nearest?: Rule<SshPattern>, why?: string] {
  const [path = '', ...rest] = step.words;
  const bare = { ...step, words: [posix.basename(path), ...rest] };
  const hasProgram = (one: Step) => rules.some((rule) => nearness(rule, one) > 0);
  if (path.includes('/') && !hasProgram(step) && hasProgram(bare))
    return [
      closest(rules, (rule) => nearness(rule, bare)),
      `the rules name the program ${quoted(posix.basename(path))}, with no folder`,
    ];
  const nearest = closest(rules, (rule) => nearness(rule, step));
  return [nearest, objection(nearest, step, onePath) ?? step.obstacle];
}

const widest = oncePer(bindWithoutBounds);
const fitsAtWidest = oncePer((_step: Step) => new Map<Preset, boolean>());

/** The step's words, the values of its options, and the first folders of its paths. */
const namesIn = oncePer(({ words }: Step) => {
  const values = words.flatMap((word) => [word, word.replace(/^--[\w-]+=|^-\w/, '')]);
  const folders = values.flatMap((value) =>
    value.startsWith('/') ? value.split('/', 6).map((_, at, parts) => parts.slice(0, at + 1).join('/')) : [],
  );
  return new Set([...values, ...folders]);
});

/**
 * Nearest is a preset that only its settings keep from covering the step, then a rule with the same program and verb,
 * then a preset that knows the program. Shared names break ties. A rule for another program is not near at all.
 */
function nearness({ pattern }: Rule<SshPattern>, step: Step): number {
  const shareOf = (names: string[]) =>
    names.filter((name) => namesIn(step).has(name)).length / (names.length + 1);
  if (pattern.kind === 'command') {
    const shared = sharedStart(comparedWords(pattern.words), comparedWords(step.words));
    return shared && 0.1 + shared + shareOf(pattern.words);
  }
  if (!knowsProgram(pattern, step)) return 0;
  const { preset, values } = pattern;
  const couldFit = remembered(fitsAtWidest(step), preset, () => matchPreset(widest(preset), step));
  return (couldFit ? 3 : 2) + shareOf([...values.values()].flatMap((value) => value.split(','))) / 10;
}

function objection(nearest: Rule<SshPattern> | undefined, step: Step, onePath: Step): string | undefined {
  const pattern = nearest?.pattern;
  const byRule =
    pattern?.kind === 'preset'
      ? presetObjection(pattern, onePath)
      : pattern && commandObjection(pattern, step);
  return byRule ?? filterObjection(step);
}

const shown = (word: string) => quoted(word.replace('\0', ''));

/** Undefined if the rule is for another program. */
function commandObjection(pattern: CommandPattern, step: Step): string | undefined {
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

/** How cards and editors explain an SSH rule. */
import { posix } from 'node:path';
import type { RuleWording } from '../../core/channel-wording';
import type { PresetCommand } from '../../protocol/preset';
import { type BoundPreset, itemsOf, parametersOf, presetWarnings, presetWords } from '../preset-settings';
import { isSettingWithin } from './presets/values';
import { presetExamples, programsOf } from './rules/compare';
import { outsideReads } from './rules/matcher';
import { comparedWords } from './rules/nearest';
import { type CommandPattern, isExactCommand, isWild, oneArgument, type SshPattern } from './rules/pattern';
import { launches, runsCommands } from './rules/resemble';

export const ruleWording: RuleWording<SshPattern> = {
  words: (pattern) => (pattern.kind === 'preset' ? presetWords(pattern) : commandWords(pattern)),
  warnings({ pattern, stdin }) {
    if (pattern.kind === 'preset') return presetWarnings(pattern);
    return [
      ...(pattern.open ? ['The last ** permits any arguments, options too.'] : []),
      ...(runsCommands(pattern, stdin) ? ['The agent may be able to choose which program this runs.'] : []),
    ];
  },
  productionWarning: outsideReads,
  breadth(pattern) {
    if (pattern.kind === 'preset') return undefined;
    if (pattern.open) return 'open';
    return isExactCommand(pattern) ? 'exact' : undefined;
  },
  overlap(own, other) {
    if (own.kind === 'command')
      return other.kind === 'command' ? commandOverlap(own, other) : presetOverlap(other, own);
    if (other.kind === 'command') return presetOverlap(own, other);
    if (!mayOverlap(own, other)) return [];
    const shared = new Set(programsOf(own).filter((program) => programsOf(other).includes(program)));
    return [own, other, ...narrowerSettings(own, other)].map((bound) =>
      withCommands(bound, (command) => (shared.has(command.program) ? [command] : [])),
    );
  },
  mayOverlap,
};

function commandWords({ text, words, open }: CommandPattern): string {
  const wild = words.some(isWild);
  if (!wild && !open) return `Run exactly: ${text}`;
  const start = open ? `Run ${text.slice(0, -' **'.length)} with any further arguments` : `Run ${text}`;
  const star = words.includes(oneArgument) ? 'one argument that is not an option' : 'any one value';
  return wild ? `${start}, where * is ${star}` : start;
}

function mayOverlap(own: SshPattern, other: SshPattern): boolean {
  const programs = new Set(programsOf(own));
  return programsOf(other).some((program) => programs.has(program));
}

function commandOf(words: string[], { variables }: CommandPattern, open = false): SshPattern {
  return { kind: 'command', text: '', variables, words, open };
}

const isNamed = (word = '-') => word !== oneArgument && !word.startsWith('-');

function commandOverlap(own: CommandPattern, other: CommandPattern): SshPattern[] {
  const [program, otherProgram] = [own, other].map(({ words }) => posix.basename(words[0] ?? ''));
  const isSameProgram = program === otherProgram;
  // `kubectl get restart` resembles `kubectl restart **`, but nobody means it so.
  const isOtherVerb = isNamed(own.words[1]) && isNamed(other.words[1]) && own.words[1] !== other.words[1];
  if (isSameProgram ? isOtherVerb : !launches(own.words)) return [];

  const longest = own.open && other.words.length > own.words.length ? other.words : own.words;
  const inPlace = longest.map(
    (word, index) => (isFixed(own.words[index]) ? own.words[index] : other.words[index]) ?? word,
  );
  const named = new Set(own.words);
  const lacking = other.words
    .slice(isSameProgram ? 1 : 0)
    .filter((word) => isFixed(word) && !named.has(word))
    .reverse();
  const anywhere = own.words.map((word) =>
    word === oneArgument && isNamed(lacking.at(-1)) ? (lacking.pop() ?? word) : word,
  );
  return [
    ...(isSameProgram ? [commandOf(inPlace, own, own.open && other.open)] : []),
    commandOf([...anywhere, ...lacking.reverse()], own),
  ];
}

const isFixed = (word?: string) => word !== undefined && !isWild(word);

/** A part of the preset, to take examples from. */
function withCommands(bound: BoundPreset, pick: (command: PresetCommand) => PresetCommand[]): BoundPreset {
  return { ...bound, preset: { ...bound.preset, commands: bound.preset.commands?.flatMap(pick) } };
}

const mostOfAnyProgram = 12;

/** The preset's examples for the program and the verb that the pattern names. */
function examplesFor(bound: BoundPreset, pattern: CommandPattern): string[][] {
  const [path = '', ...rest] = comparedWords(pattern.words);
  if (path === 'sudo' || !isNamed(path)) return presetExamples(bound).slice(0, mostOfAnyProgram);
  const end = rest.findIndex((word) => !isNamed(word));
  const named = end < 0 ? rest : rest.slice(0, end);
  const fits = (verb: string) => verb.split(' ').every((word, at) => word === (named[at] ?? word));
  return presetExamples(
    withCommands(bound, (command) =>
      command.program === posix.basename(path)
        ? [{ ...command, verbs: command.verbs?.filter(({ names }) => names.some(fits)) }]
        : [],
    ),
  );
}

/** The pattern, completed from each of the preset's examples. */
function presetOverlap(bound: BoundPreset, pattern: CommandPattern): SshPattern[] {
  const program = posix.basename(pattern.words[0] ?? '');
  const start = bound.sudo && program === 'sudo' ? ['sudo', '-n'] : [];
  return examplesFor(bound, pattern)
    .map((example) => [...start, ...example])
    .filter((example) => example.includes(program))
    .flatMap((example) => {
      const filled = [example.at(-1) ?? '', undefined].map((word) =>
        pattern.words.map((own, index) => (own === oneArgument ? (word ?? example[index] ?? own) : own)),
      );
      const completed = filled.flatMap((words) =>
        example.map((_, start) => [...words, ...example.slice(start + 1)]),
      );
      const withOptions = isNamed(pattern.words[1]) ? [] : [[...example, ...pattern.words.slice(1)]];
      return [example, ...withOptions, ...completed];
    })
    .map((words) => commandOf(words, pattern));
}

function narrowerSettings(own: BoundPreset, other: BoundPreset): BoundPreset[] {
  if (own.preset.name !== other.preset.name) return [];
  const values = new Map(own.values);
  for (const [name, parameter] of parametersOf(own.preset)) {
    const [mine, theirs] = [own.values.get(name), other.values.get(name)];
    if (theirs === undefined || isSettingWithin(parameter, mine, theirs)) continue;
    const shared = [mine ?? '', theirs]
      .flatMap((setting) => itemsOf(parameter, setting))
      .find((item) => isSettingWithin(parameter, item, mine) && isSettingWithin(parameter, item, theirs));
    values.set(name, shared ?? theirs);
  }
  return [{ ...own, values }];
}

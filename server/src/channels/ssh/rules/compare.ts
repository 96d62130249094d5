/** What dropped rules need to know: whether one pattern lies inside another, and examples of one. */
import type { PresetArguments } from '../../../protocol/preset';
import type { Target } from '../../../protocol/target';
import { oncePer } from '../../../core/rules/lookup';
import { fillerFor } from '../../matching';
import { type BoundPreset, parametersOf } from '../../preset-settings';
import { printWords, type Variable } from '../../shell-words';
import { matchPreset } from '../presets/match';
import { flagsOf } from '../presets/reading';
import { exampleOf, isSettingWithin, setsBound } from '../presets/values';
import { type CommandPattern, matchCommand, oneArgument, type SshPattern } from './pattern';

export function liesInside(inner: SshPattern, outer: SshPattern): boolean {
  return inner.kind === 'command' ? isCommandInside(inner, outer) : isPresetInside(inner, outer);
}

/** A `*` is matched as a word that no literal equals, and that only a value with no bound accepts. */
function isCommandInside(inner: CommandPattern, outer: SshPattern): boolean {
  if (outer.kind === 'command') return (outer.open || !inner.open) && matchCommand(outer, inner);
  return !inner.open && matchPreset(outer, inner);
}

function isPresetInside(inner: BoundPreset, outer: SshPattern): boolean {
  if (outer.kind === 'command') {
    const isCovered = (program: string) => matchCommand(outer, { variables: [], words: [program] });
    return outer.open && programsOf(inner).every(isCovered);
  }
  if (inner.preset !== outer.preset || (inner.sudo && !outer.sudo)) return false;
  return parametersOf(inner.preset).every(([name, parameter]) => {
    const [own, other] = [inner.values.get(name), outer.values.get(name)];
    return isSettingWithin(parameter, own, other);
  });
}

export function programsOf(pattern: SshPattern): string[] {
  if (pattern.kind === 'command') return pattern.words.slice(0, 1);
  const programs = (pattern.preset.commands ?? []).map(({ program }) => program);
  return pattern.sudo ? [...programs, 'sudo'] : programs;
}

/** In the other example, a last `**` gets one more argument. */
export function examples(pattern: SshPattern, target: Target, other?: boolean): string[] {
  if (pattern.kind === 'preset') return printedExamples(pattern);
  if (target.no_posix_shell) return [pattern.text];
  const filler = fillerFor(other);
  const words = pattern.words.map((word) => word.replace(oneArgument, filler));
  return [print(other && pattern.open ? [...words, filler] : words, pattern.variables)];
}

const printedExamples = oncePer((bound: BoundPreset) => presetExamples(bound).map((words) => print(words)));

function print(words: string[], variables: Variable[] = []): string {
  return printWords({ joint: '', variables, words, mergesErrors: false });
}

/** The words of one command for each program and verb of the preset. */
export function presetExamples(bound: BoundPreset): string[][] {
  return (bound.preset.commands ?? []).flatMap((command) => {
    const start = [command.program, ...requiredWords(command, bound)];
    if (!command.verbs) return [[...start, ...operandWords(command, bound)]];
    return command.verbs.map((verb) => [
      ...start,
      ...(verb.names[0]?.split(' ') ?? []),
      ...requiredWords(verb, bound),
      ...operandWords(verb.operands ? verb : command, bound),
    ]);
  });
}

function requiredWords(list: PresetArguments, bound: BoundPreset): string[] {
  return (list.required ?? []).flatMap((name) => {
    const value = flagsOf(list).get(name)?.value;
    if (value === undefined) return [name];
    return setsBound(value, bound) ? [name, exampleOf(value, bound)] : [];
  });
}

function operandWords({ operands = {} }: PresetArguments, bound: BoundPreset): string[] {
  const { first, each = [], min = 0 } = operands;
  return Array.from({ length: min }, (_, index) => exampleOf(index === 0 ? (first ?? each) : each, bound));
}

/**
 * Finds where two rules overlap, so that a card can put calls from there through the gate's matcher. These are
 * candidates: whoever uses one checks that the rule covers it.
 */
import { posix } from 'node:path';
import type { Route } from '../../channels/http/rules/route';
import { oncePer } from './lookup';
import { parametersOf, type BoundPreset } from './presets/bind';
import { isSettingWithin } from './presets/values';
import { routesIn, type Scope } from './rule';
import { presetExamples } from './sample';
import { oneArgument, type CommandPattern } from '../../channels/ssh/rules/pattern';
import { launches } from '../../channels/ssh/rules/resemble';

/** Parts of `own` that `other` may match or resemble. */
export function overlapOf(own: Scope, other: Scope): Scope[] {
  if (other.kind === 'rest') return [own];
  if (own.kind === 'rest') return [other];
  if (own.kind === 'command' && other.kind === 'command') return commandOverlap(own, other);
  if (own.kind === 'command') return other.kind === 'preset' ? presetOverlap(other, own) : [];
  if (own.kind === 'preset' && own.preset.commands) {
    if (other.kind === 'command') return presetOverlap(own, other);
    return other.kind === 'preset' && mayOverlap(own, other)
      ? [own, other, ...narrowerSettings(own, other)]
      : [];
  }
  return routesIn(own).flatMap((route) =>
    routesIn(other).flatMap((second) => routeOverlap(route, second) ?? []),
  );
}

/** False only if no call matches both. */
export function mayOverlap(own: Scope, other: Scope): boolean {
  if (own.kind === 'rest' || other.kind === 'rest') return true;
  const programs = new Set(programsOf(own));
  if (programs.size === 0) return overlapOf(own, other).length > 0;
  return programsOf(other).some((program) => programs.has(program));
}

function programsOf(scope: Scope): string[] {
  if (scope.kind === 'command') return scope.words.slice(0, 1);
  if (scope.kind !== 'preset') return [];
  return (scope.preset.commands ?? []).flatMap(({ program }) => (scope.sudo ? [program, 'sudo'] : [program]));
}

function routeOverlap(own: Route, other: Route): Scope | undefined {
  const method = own.method === '*' ? other.method : own.method;
  const isSameMethod = [method, '*'].includes(other.method) || (method === 'HEAD' && other.method === 'GET');
  const [short, long] = own.segments.length <= other.segments.length ? [own, other] : [other, own];
  const isSameDepth = short.segments.length === long.segments.length;
  if (!isSameMethod || (isSameDepth ? own.below !== other.below : !short.below)) return undefined;
  const segments = long.segments.map((part, index) =>
    partOverlap(own.segments[index] ?? part, other.segments[index] ?? part),
  );
  if (!segments.every((part) => part !== undefined)) return undefined;
  const terms = [...own.query, ...other.query];
  const withValues = terms.filter(({ value }) => value !== undefined).reverse();
  const query = [...new Map([...terms, ...withValues].map((term) => [term.key, term])).values()];
  const actions = (own.actions ?? other.actions) && [...(own.actions ?? []), ...(other.actions ?? [])];
  return { ...own, kind: 'route', method, segments, below: long.below, query, actions };
}

type Part = Route['segments'][number];

function partOverlap(own: Part, other: Part): Part | undefined {
  if (typeof own === 'string')
    return typeof other !== 'string' || own.toLowerCase() === other.toLowerCase() ? own : undefined;
  if (typeof other === 'string') return other;
  const longer = (a: string, b: string) => (a.length >= b.length ? a : b);
  return { prefix: longer(own.prefix, other.prefix), suffix: longer(own.suffix, other.suffix) };
}

function commandOf(words: string[], { variables }: CommandPattern, open = false): Scope {
  return { kind: 'command', text: '', variables, words, open };
}

const isNamed = (word = '-') => word !== oneArgument && !word.startsWith('-');

function commandOverlap(own: CommandPattern, other: CommandPattern): Scope[] {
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

const isFixed = (word?: string) => word !== undefined && word !== oneArgument;

const examplesOf = oncePer(presetExamples);

/** The pattern, completed from each of the preset's examples. */
function presetOverlap(bound: BoundPreset, pattern: CommandPattern): Scope[] {
  const program = posix.basename(pattern.words[0] ?? '');
  const start = bound.sudo && program === 'sudo' ? ['sudo', '-n'] : [];
  return examplesOf(bound)
    .map((example) => [...start, ...example])
    .filter((example) => example.includes(program))
    .flatMap((example) => {
      const filled = [example.at(-1) ?? '', undefined].flatMap((word) => [
        pattern.words.map((own, index) => (own === oneArgument ? (word ?? example[index] ?? own) : own)),
      ]);
      const completed = filled.flatMap((words) =>
        example.map((_, start) => [...words, ...example.slice(start + 1)]),
      );
      const withOptions = isNamed(pattern.words[1]) ? [] : [[...example, ...pattern.words.slice(1)]];
      return [example, ...withOptions, ...completed];
    })
    .map((words) => commandOf(words, pattern));
}

function narrowerSettings(own: Extract<Scope, { kind: 'preset' }>, other: BoundPreset): Scope[] {
  if (own.preset.name !== other.preset.name) return [];
  const values = new Map(own.values);
  for (const [name, parameter] of parametersOf(own.preset)) {
    const [mine, theirs] = [own.values.get(name), other.values.get(name)];
    if (theirs === undefined || isSettingWithin(parameter, mine, theirs)) continue;
    const shared = [mine ?? '', theirs]
      .flatMap((setting) => (parameter.kind === 'name' ? setting.split(',') : setting))
      .find((item) => isSettingWithin(parameter, item, mine) && isSettingWithin(parameter, item, theirs));
    values.set(name, shared ?? theirs);
  }
  return [{ ...own, values }];
}

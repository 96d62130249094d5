import type { PresetArguments } from '../../protocol/preset';
import type { Target } from '../../protocol/target';
import { tryParseAction } from './call';
import type { Catalog } from './catalog';
import { decide } from './decide';
import type { Permission } from './decision';
import type { Route } from '../../channels/http/rules/route';
import type { BoundPreset } from './presets/bind';
import { flagsOf } from './presets/match';
import { exampleOf, setsBound } from './presets/values';
import { routesIn, type Rule, type Scope } from './rule';
import { oneArgument } from '../../channels/ssh/rules/pattern';
import { printWords, type Variable } from '../../channels/ssh/rules/shell';

const filler = 'probe';
const otherFiller = 'sample';
const mostCharactersRead = 200_000;

/** A concrete `TARGET ACTION` that the rule covers. There is none if marks forbid each one that is tried. */
export function sampleCall(rule: Rule, catalog: Catalog): string | undefined {
  const target = catalog.target(rule.target);
  if (!target) return undefined;
  const action = firstExamplesOf(rule.scope, target).find((example) => tryExample(rule, example, target));
  return action && `${target.name} ${action}`;
}

/** Undefined if the rule does not let the action through, or if no call can be spelled that way. */
export function tryExample(rule: Rule, action: string, target: Target): Permission | undefined {
  const call = tryParseAction(action, target);
  const decision = call && decide([rule], call, { target: () => target });
  return decision?.verdict === 'refuse' ? undefined : decision;
}

/** Actions from across the scope, reads first. */
export function examplesOf(scope: Scope, target: Target): string[] {
  switch (scope.kind) {
    case 'rest':
      return [target.endpoint.channel === 'http' ? 'GET /' : 'true'];
    case 'route':
      return routeExamples(scope);
    case 'command':
      if (target.no_posix_shell) return [scope.text];
      return [
        print(
          scope.words.map((word) => (word === oneArgument ? filler : word)),
          scope.variables,
        ),
      ];
    case 'preset':
      return [
        ...scope.routes.flatMap((route) => routeExamples(route)),
        ...presetExamples(scope).map((words) => print(words)),
      ];
  }
}

/** A rule can name thousands of API actions, and trying the example for one reads the whole rule. */
export function firstExamplesOf(scope: Scope, target: Target): string[] {
  return examplesOf(scope, target).slice(0, Math.ceil(mostCharactersRead / scope.text.length));
}

/**
 * Examples unlike those of `examplesOf`, in case another rule happens to name one of them: wildcards get another
 * word, a last `**` gets more, and an API action is named as `X-Amz-Target` would name it.
 */
export function openExamplesOf(scope: Scope, target: Target): string[] {
  if (scope.kind === 'command' && !target.no_posix_shell) {
    const words = scope.words.map((word) => (word === oneArgument ? otherFiller : word));
    return [print(scope.open ? [...words, otherFiller] : words, scope.variables)];
  }
  if (routesIn(scope).length === 0) return examplesOf(scope, target);
  return routesIn(scope).flatMap((route) => {
    const segments = [...route.segments, ...(route.below ? Array<string>(8).fill(otherFiller) : [])];
    const actions = route.actions?.map((name) => (name.includes('.') ? name : `Probe.${name}`));
    return routeExamples({ ...route, segments, actions }, otherFiller);
  });
}

function print(words: string[], variables: Variable[] = []): string {
  return printWords({ joint: '', variables, words, mergesErrors: false });
}

function routeExamples(route: Route, word = filler): string[] {
  const segments = route.segments.map((part) =>
    typeof part === 'string' ? part : part.prefix + word + part.suffix,
  );
  const path = `/${[...segments, ...(route.below ? [word] : [])].join('/')}`;
  const pairs = route.query.map(({ key, value = word }) => [key, value].map(encodeURIComponent).join('='));
  const address = pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
  const endings = route.actions?.map((name) => ` action=${name.replace('*', 'Probe')}`) ?? [''];
  const methods = route.method === '*' ? ['GET', 'POST', 'DELETE'] : [route.method];
  return methods.flatMap((method) => endings.map((ending) => `${method} ${address}${ending}`));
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

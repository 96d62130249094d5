import type { Route } from '../../channels/http/rules/route';
import { parametersOf, unbounded, type BoundPreset } from './presets/bind';
import type { Scope } from './rule';
import { oneArgument, type CommandPattern } from '../../channels/ssh/rules/pattern';

/** What a scope permits, as a sentence without its full stop. */
export function wordsOf(scope: Scope): string {
  switch (scope.kind) {
    case 'rest':
      return 'Anything that no other rule covers, shown in full each time';
    case 'route':
      return routeWords(scope);
    case 'command':
      return commandWords(scope);
    case 'preset':
      return presetWords(scope);
  }
}

function routeWords({ method, template, segments, below, query, actions }: Route): string {
  const open = segments.some((part) => typeof part !== 'string');
  return [
    `Send ${method === '*' ? 'any method' : method} to ${below ? `any path below ${template.slice(0, -2)}` : template}`,
    ...(open ? ['where each wildcard is one segment'] : []),
    ...query.map(({ key, value }) => (value === undefined ? `with any one ${key}` : `with ${key}=${value}`)),
    ...(actions ? [`for the action ${actions.join(' or ')}`] : []),
  ].join(', ');
}

function commandWords({ text, words, open }: CommandPattern): string {
  const wild = words.includes(oneArgument);
  if (!wild && !open) return `Run exactly: ${text}`;
  const start = open ? `Run ${text.slice(0, -' **'.length)} with any further arguments` : `Run ${text}`;
  return wild ? `${start}, where * is one argument that is not an option` : start;
}

function presetWords({ preset, values, sudo }: BoundPreset): string {
  const clauses = parametersOf(preset).flatMap(([name, { kind, words }]) => {
    const value = values.get(name);
    if (value === undefined) return [];
    if (value !== unbounded) return words.split('$').join(value.replaceAll(',', ' or '));
    return words.split('$').join({ age: 'without limit', folder: 'any folder', name: 'of any name' }[kind]);
  });
  return [preset.summary.replace(/\.$/, ''), ...clauses, ...(sudo ? ['also through sudo -n'] : [])].join(
    ', ',
  );
}

import { CurfewError, invalid, orNothing } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import { OnEnd, type Mode, type RuleText } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { matcherVersion } from '../../protocol/terms';
import { firstWord, quoted, type Catalog } from './catalog';
import { parseRoute, type Route } from '../../channels/http/rules/route';
import { bindPreset, type BoundPreset } from './presets/bind';
import { builtInPresets } from '../../channels/ssh/presets';
import { channelOf } from './presets/check';
import {
  isExactCommand,
  parseCommandPattern,
  patternAsWritten,
  type CommandPattern,
} from '../../channels/ssh/rules/pattern';
import { NotPlain, parseShell, plainValue, stepsOf } from '../../channels/ssh/rules/shell';

/** A rule's ACTION. `rest` is the catch-all. */
export type Scope =
  | { kind: 'rest'; text: string }
  | ({ kind: 'route' } & Route)
  | ({ kind: 'command' } & CommandPattern)
  | ({ kind: 'preset'; text: string } & BoundPreset);

interface Options {
  /** Absent unless the rule says. */
  onEnd?: OnEnd;
  stdin: boolean;
  by?: string;
}

export interface Rule extends Options {
  /** In its normal spelling, which parses to the same rule. */
  text: string;
  mode: Mode;
  target: string;
  preset?: string;
  scope: Scope;
  matcher: number;
}

export function routesIn(scope: Scope): Route[] {
  if (scope.kind === 'route') return [scope];
  return scope.kind === 'preset' ? scope.routes : [];
}

/** Reads `TARGET [options] ACTION`. What it returns does not depend on the target's marks. */
export function parseRule({ text, mode }: RuleText, catalog: Catalog): Rule {
  if (text.length > limits.commandBytes) throw new CurfewError('too_large', 'The rule is over 64 KiB.');
  const [name, afterTarget] = firstWord(text);
  const target = catalog.target(name);
  if (!target) throw unknownTarget(name, catalog);
  // `[ -f x ]` is a command.
  const [, list, action = afterTarget] = /^\[(?![\s[])([^\]]*)\]\s*(.*)$/s.exec(afterTarget) ?? [];
  if (action === '') throw invalid('The rule has no action.', 'A rule is TARGET [options] ACTION.');
  const options = parseOptions(list, target);
  const scope = action.startsWith('@') ? parsePreset(action, target, catalog) : parseScope(action, target);
  if (target.no_posix_shell && scope.kind === 'command' && !isExactCommand(scope)) throw notExact(target);
  if (scope.kind === 'rest' && mode === 'allow') {
    throw invalid(
      `${name} ** covers everything, so it must ask.`,
      'Make it an ask rule, or name what is needed.',
    );
  }
  return {
    text: [name, ...printOptions(options), scope.text].join(' '),
    mode,
    target: name,
    ...options,
    ...(scope.kind === 'preset' && { preset: scope.preset.name }),
    scope,
    matcher: catalog.matcher ?? matcherVersion,
  };
}

/** For a stored rule. Undefined if its target or preset has since gone or changed. */
export function tryParseRule(rule: RuleText, catalog: Catalog): Rule | undefined {
  return orNothing(() => parseRule(rule, catalog));
}

export function parseScope(action: string, target: Target): Exclude<Scope, { kind: 'preset' }> {
  if (action.trim() === '**') return { kind: 'rest', text: '**' };
  if (target.endpoint.channel === 'http') return { kind: 'route', ...parseRoute(action.trim()) };
  if (target.no_posix_shell) return { kind: 'command', ...patternAsWritten(action.trim()) };
  if (/^(GET|HEAD|POST|PUT|PATCH|DELETE) \//.test(action)) {
    throw invalid(`${target.name} is an SSH target.`, 'Give a command, or name an HTTP target.');
  }
  return { kind: 'command', ...parseCommandPattern(action) };
}

function notExact({ name }: Target): CurfewError {
  return invalid(
    `${name} has no POSIX shell, so its rules take no wildcard or preset.`,
    `Name each command exactly, or ask for ${name} ** to have a person approve each one.`,
  );
}

function unknownTarget(name: string, catalog: Catalog): CurfewError {
  const names = catalog.targets().map((target) => target.name);
  return invalid(
    `There is no target named ${quoted(name)}.`,
    names.length > 0
      ? `A rule starts with its target, one of: ${names.slice(0, 30).join(', ')}.`
      : 'An approver adds one with: curfew target add NAME URL',
  );
}

function parseOptions(list: string | undefined, target: Target): Options {
  const words = list?.split(',').map((word) => word.trim()) ?? [];
  const unknown = words.find((word) => !/^(cancel|finish|stdin|by=[^\p{C}[]{1,200})$/u.test(word));
  if (unknown !== undefined) {
    throw invalid(
      `${quoted(unknown)} is not an option.`,
      'The options are cancel or finish, stdin and by=NAME.',
    );
  }
  const approvers = words.filter((word) => word.startsWith('by='));
  if (approvers.length > 1 || (words.includes('cancel') && words.includes('finish'))) {
    throw invalid('The options contradict each other.', 'Give cancel or finish, and one by=NAME at most.');
  }
  if (words.includes('stdin') && target.endpoint.channel !== 'ssh') {
    throw invalid(
      'stdin is an option for commands.',
      'Leave it out: an HTTP call may have a body without it.',
    );
  }
  const by = approvers[0]?.slice('by='.length).trim();
  const onEnd = OnEnd.options.find((name) => words.includes(name));
  return { ...(onEnd && { onEnd }), stdin: words.includes('stdin'), ...(by && { by }) };
}

function printOptions({ onEnd, stdin, by }: Options): string[] {
  const words = [onEnd, stdin && 'stdin', by && `by=${by}`].filter(Boolean);
  return words.length > 0 ? [`[${words.join(',')}]`] : [];
}

function parsePreset(action: string, target: Target, catalog: Catalog): Scope {
  if (target.no_posix_shell) throw notExact(target);
  const [word, settings] = firstWord(action);
  const preset = catalog.preset(word.slice(1));
  if (!preset) {
    const names = builtInPresets.map(({ name }) => `@${name}`).join(', ');
    throw invalid(
      `There is no preset named ${quoted(word)}.`,
      `The built-in presets, for SSH, are ${names}.`,
    );
  }
  if (channelOf(preset) !== target.endpoint.channel) {
    throw invalid(
      `${word} is for ${channelOf(preset).toUpperCase()} targets, and ${target.name} is not one.`,
    );
  }
  return { kind: 'preset', ...bindPreset(preset, splitSettings(settings)) };
}

/** Settings are quoted as shell words are, but a star needs no quotes. */
function splitSettings(text: string): string[] {
  const malformed = () => invalid("A preset's settings are name=value pairs.", 'Put spaces between them.');
  try {
    const [step, ...more] = stepsOf(parseShell(`preset ${text}`), (word) =>
      /^[\w=,.@:/*-]+$/.test(word.text) ? word.text : plainValue(word),
    );
    if (!step || more.length > 0) throw malformed();
    return step.words.slice(1);
  } catch (error) {
    throw error instanceof NotPlain ? malformed() : error;
  }
}

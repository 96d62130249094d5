import { CurfewError, invalid, orNothing } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import { OnEnd, type RuleText } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { matcherVersion } from '../../protocol/terms';
import { type Channel, channelOf } from '../channel';
import { firstWord, quoted, type Catalog } from './catalog';
import type { Pattern, Rule } from './matcher';

type RuleOptions = Pick<Rule, 'onEnd' | 'stdin' | 'by' | 'otherwise'>;

/** `**`, which covers whatever no other rule does. */
const catchAll: Pattern = { kind: 'catch-all', text: '**' };

export const isCatchAll = (pattern: Pattern) => pattern === catchAll;

/** Reads `TARGET [options] ACTION`. What it returns does not depend on the target's marks. */
export function parseRule({ text, mode }: RuleText, catalog: Catalog): Rule {
  if (text.length > limits.commandBytes) throw new CurfewError('too_large', 'The rule is over 64 KiB.');
  const [name, afterTarget] = firstWord(text);
  const target = catalog.target(name);
  if (!target) throw unknownTarget(name, catalog);
  // `[ -f x ]` is a command.
  const [, list, action = afterTarget] = /^\[(?![\s[])([^\]]*)\]\s*(.*)$/s.exec(afterTarget) ?? [];
  if (action === '') throw invalid('The rule has no action.', 'A rule is TARGET [options] ACTION.');
  const channel = channelOf(target, catalog.channels);
  const options = parseOptions(list, channel);
  const matcher = catalog.matcher ?? matcherVersion;
  const pattern = action.startsWith('@')
    ? parsePreset(action, target, channel, catalog)
    : parsePattern(action, target, channel, 'rule', matcher);
  if (isCatchAll(pattern) && mode === 'allow') {
    throw invalid(
      `${name} ** covers everything, so it must ask.`,
      'Make it an ask rule, or name what is needed.',
    );
  }
  if (options.otherwise && mode === 'allow')
    throw invalid('[otherwise] is an option for ask rules.', 'Make it an ask rule, or leave the option out.');
  const rule = { mode, target: name, ...options, pattern, matcher };
  return { text: printRule(rule), ...rule };
}

export function printRule(rule: Omit<Rule, 'text'>): string {
  return [rule.target, ...printOptions(rule), rule.pattern.text].join(' ');
}

/** For a stored rule. Undefined if its target or preset has since gone or changed. */
export function tryParseRule(rule: RuleText, catalog: Catalog): Rule | undefined {
  return orNothing(() => parseRule(rule, catalog));
}

export function parsePattern(
  action: string,
  target: Target,
  channel: Channel,
  use: 'rule' | 'mark',
  version = matcherVersion,
): Pattern {
  return action.trim() === '**' ? catchAll : channel.matcher.parsePattern(action, target, use, version);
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

function parseOptions(list: string | undefined, channel: Channel): RuleOptions {
  const words = list?.split(',').map((word) => word.trim()) ?? [];
  const unknown = words.find((word) => !/^(cancel|finish|stdin|otherwise|by=[^\p{C}[]{1,200})$/u.test(word));
  if (unknown !== undefined) {
    throw invalid(
      `${quoted(unknown)} is not an option.`,
      'The options are cancel or finish, stdin, otherwise and by=NAME.',
    );
  }
  const approvers = words.filter((word) => word.startsWith('by='));
  if (approvers.length > 1 || (words.includes('cancel') && words.includes('finish'))) {
    throw invalid('The options contradict each other.', 'Give cancel or finish, and one by=NAME at most.');
  }
  if (words.includes('stdin') && !channel.runsCommands) {
    throw invalid(
      'stdin is an option for commands.',
      `Leave it out: ${channel.title} calls may have input without it.`,
    );
  }
  const by = approvers[0]?.slice('by='.length).trim();
  const onEnd = OnEnd.options.find((name) => words.includes(name));
  const otherwise = words.includes('otherwise');
  return {
    ...(onEnd && { onEnd }),
    stdin: words.includes('stdin'),
    ...(by && { by }),
    ...(otherwise && { otherwise }),
  };
}

function printOptions({ onEnd, stdin, by, otherwise }: RuleOptions): string[] {
  const words = [otherwise && 'otherwise', onEnd, stdin && 'stdin', by && `by=${by}`].filter(Boolean);
  return words.length > 0 ? [`[${words.join(',')}]`] : [];
}

function parsePreset(action: string, target: Target, { presets }: Channel, catalog: Catalog): Pattern {
  const objection = presets?.objection?.(target);
  if (objection) throw objection;
  const [word, settings] = firstWord(action);
  const preset = catalog.preset(word.slice(1));
  if (!preset) {
    const lists = catalog.channels.flatMap((each) => {
      const names = each.presets?.builtIn(matcherVersion).map(({ name }) => `@${name}`) ?? [];
      return names.length > 0 ? `The built-in presets, for ${each.title}, are ${names.join(', ')}.` : [];
    });
    throw invalid(`There is no preset named ${quoted(word)}.`, lists.join(' '));
  }
  if (presets?.owns(preset))
    return presets.parse(preset, settings, catalog.matcher ?? matcherVersion, target);
  const owner = catalog.channels.find((each) => each.presets?.owns(preset));
  throw invalid(`${word} is for ${owner?.title ?? 'other'} targets, and ${target.name} is not one.`);
}

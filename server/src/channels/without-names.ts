/** What every rule of one preset has in common, such as Kubernetes discovery or `uptime`. */
import type { Pattern, PresetReader, Rule } from '../core/rules/matcher';
import { orNothing } from '../protocol/errors';
import type { Target } from '../protocol/target';
import { parametersOf, unbounded } from './preset-settings';

/** For each kind of setting, a value that names nothing real. An age is no name, so it is left open. */
const nothing = {
  name: 'none.invalid/none',
  folder: '/none.invalid',
  url: 'http://none.invalid/',
  age: unbounded,
};

const known = new WeakMap<Rule, Pattern | undefined>();

/** The rule's pattern with each name that it gives replaced by one that names nothing. */
export function withoutNames<P extends Pattern>(
  presets: PresetReader<P> | undefined,
  rule: Rule<P>,
  target: Target,
): P | undefined {
  const { preset, text } = rule.pattern;
  if (preset && !known.has(rule)) {
    const given = parametersOf(preset).filter(([name]) => text.includes(` ${name}=`));
    const settings = given.map(([name, { kind }]) => `${name}=${nothing[kind]}`);
    if (preset.sudo) settings.push('sudo=yes');
    const parse = () => presets?.parse(preset, settings.join(' '), rule.matcher, target);
    known.set(rule, given.some(([, { kind }]) => kind !== 'age') ? orNothing(parse) : undefined);
  }
  return known.get(rule) as P | undefined;
}

import type { Target } from '../../../protocol/target';
import { type Channel, channelOf } from '../../channel';
import { tryParseAction } from '../call';
import type { Catalog } from '../catalog';
import { decide, type Permission } from '../decide';
import { patternOfMark } from '../marks';
import type { Pattern, Rule } from '../matcher';
import { isCatchAll } from '../rule';

const mostCharactersRead = 200_000;

/** A concrete `TARGET ACTION` that the rule covers. There is none if marks forbid each one that is tried. */
export function sampleCall(rule: Rule, catalog: Catalog): string | undefined {
  const target = catalog.target(rule.target);
  if (!target) return undefined;
  const channel = channelOf(target, catalog.channels);
  const action = firstExamplesOf(rule.pattern, target, channel).find((example) =>
    tryExample(rule, example, target, channel),
  );
  return action && `${target.name} ${action}`;
}

/** Undefined if the rule does not let the action through, or if no call can be spelled that way. */
export function tryExample(
  rule: Rule,
  action: string,
  target: Target,
  channel: Channel,
): Permission | undefined {
  const call = tryParseAction(action, target, channel);
  const decision = call && decide([rule], call, { target: () => target, channels: [channel] });
  return decision?.verdict === 'refuse' ? undefined : decision;
}

export function examplesOf(
  pattern: Pattern,
  target: Target,
  { matcher }: Channel,
  other?: boolean,
): string[] {
  return isCatchAll(pattern) ? [matcher.harmlessAction] : matcher.examples(pattern, target, other);
}

/**
 * The examples that tell a rule's class, and whether some that could tell were left out. Where a preset states the
 * class of its commands, only a mark can change it.
 */
export function examplesForClass(rule: Rule, target: Target, channel: Channel) {
  const { pattern } = rule;
  const [all, first] = [examplesOf(pattern, target, channel), firstExamplesOf(pattern, target, channel)];
  if (!pattern.preset?.commands || !pattern.preset.class)
    return { examples: first, isPartial: first.length < all.length };
  const marked = target.marks
    .filter(({ as }) => as === 'reversible' || as === 'irreversible')
    .map((mark) => patternOfMark(mark, target, channel))
    .flatMap((other) => {
      const overlaps = isCatchAll(other) ? [] : (channel.ruleWording.overlap?.(pattern, other) ?? []);
      return spread([...new Set(overlaps.flatMap((overlap) => examplesOf(overlap, target, channel)))]);
    });
  const any = all.find((example) => tryExample(rule, example, target, channel));
  return { examples: any === undefined ? marked : [any, ...marked], isPartial: false };
}

/** A rule can name thousands of API actions, and trying the example for one reads the whole rule. */
export function firstExamplesOf(pattern: Pattern, target: Target, channel: Channel): string[] {
  return examplesOf(pattern, target, channel).slice(0, Math.ceil(mostCharactersRead / pattern.text.length));
}

const mostOfPreset = 32;

/** A preset may list hundreds of commands. They fare alike but for marks and other rules, whose overlaps are tried apart. */
export function spread(examples: string[]): string[] {
  const stride = Math.ceil(examples.length / mostOfPreset);
  return examples.filter((_, at) => at % stride === 0);
}

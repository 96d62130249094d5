import type { Target } from '../../../protocol/target';
import { type Channel, channelOf } from '../../channel';
import { tryParseAction } from '../call';
import type { Catalog } from '../catalog';
import { decide, type Permission } from '../decide';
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

/** A rule can name thousands of API actions, and trying the example for one reads the whole rule. */
export function firstExamplesOf(pattern: Pattern, target: Target, channel: Channel): string[] {
  return examplesOf(pattern, target, channel).slice(0, Math.ceil(mostCharactersRead / pattern.text.length));
}

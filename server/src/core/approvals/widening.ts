/** The grant that a person may approve together with a call outside the rules. */
import { newId } from '../../platform/ids';
import { orNothing } from '../../protocol/errors';
import { droppedRules } from '../../protocol/narrow';
import type { WiderGrant } from '../../protocol/request';
import { digestOf } from '../../protocol/signing';
import type { Terms } from '../../protocol/terms';
import type { Permitted } from '../gate/call';
import type { Grant } from '../grants/grant';
import { policyOf } from '../grants/scope';
import { checkAmount, checkNoSecret } from '../grants/terms';
import { decideByPolicy, parseRule, underMatcher } from '../rules';
import type { State } from '../state';
import { targetDigest } from '../targets/registry';

export type Widening = Pick<WiderGrant, 'id' | 'content' | 'added'>;

/**
 * The same terms with the call's missing rules, the same end, and the calls that are left. The matcher version and
 * every pin stay, so no old rule comes to cover more. Undefined if the grant cannot take such rules.
 */
export function widen(
  grant: Grant,
  { call, target, missing = [] }: Permitted,
  state: State,
): Widening | undefined {
  const { terms, approval, callsUsed } = grant;
  const catalog = underMatcher(state.registry, terms.matcher);
  return orNothing(() => {
    const added = missing
      .map((rule) => parseRule(rule, catalog))
      .filter(({ text }) => !terms.rules.some((kept) => kept.text === text));
    const texts = added.map(({ text }) => text);
    const presets = added.flatMap(({ pattern }) => pattern.preset ?? []);
    const content: Terms = {
      ...terms,
      owner: terms.owner ?? approval?.approver,
      rules: [...terms.rules, ...added.map(({ text, mode }) => ({ text, mode }))],
      requested: terms.requested && [...terms.requested, ...texts],
      not_after: approval?.ends.at,
      max_calls: terms.max_calls && Math.max(1, terms.max_calls - callsUsed),
      supersedes: grant.id,
      widened_for: call.id,
      targets: withPins(terms.targets, [{ name: target.name, digest: targetDigest(target) }]),
      presets: withPins(
        terms.presets,
        presets.map((preset) => ({ name: preset.name, digest: digestOf(preset) })),
      ),
    };
    texts.forEach(checkNoSecret);
    checkAmount(
      content.rules.map(({ text }) => text),
      'rules',
      '',
    );
    if (!call.parsed || droppedRules(terms).some((text) => texts.includes(text))) return undefined;
    const { verdict } = decideByPolicy(policyOf({ terms: content }, state), call.parsed);
    return verdict === 'refuse' ? undefined : { id: newId('g'), content, added: added.length };
  });
}

/** A name keeps its first pin. */
function withPins(pins: Terms['targets'], more: Terms['targets']): Terms['targets'] {
  return [...pins, ...more].filter(({ name }, at, all) => all.findIndex((pin) => pin.name === name) === at);
}

/** A call that no rule of its grant covers, when the agent asks a person for it. Pure. */
import type { RuleText } from '../../protocol/rule';
import { channelOf } from '../channel';
import {
  type Catalog,
  type Decision,
  decide,
  decideByPolicy,
  type ParsedCall,
  type Policy,
  tryParseRule,
} from '../rules';
import { excluding } from '../rules/dropped';

/**
 * Decides as if the grant also had the missing rules, each as `ask`. So roles and marks apply as they always do,
 * and a grant that was taken with nobody present is refused.
 */
export function decideOutside(
  policy: Policy,
  call: ParsedCall,
  latest: Catalog,
): Decision & { missing?: RuleText[] } {
  const refused = decideByPolicy(policy, call);
  const target = policy.catalog.target(call.target);
  if (refused.verdict !== 'refuse' || refused.reason !== 'out_of_scope' || !target) return refused;

  // Before the missing rules are added, since a rule that lies inside a dropped one is spared.
  const own = { dropped: policy.dropped, kept: policy.rules };
  if (excluding(own, call, target, channelOf(target, latest.channels)).length > 0)
    return {
      ...refused,
      missing: undefined,
      hint: 'The approver dropped the rule that covers this, so you cannot ask for it once.',
    };

  // `refused.missing` has only what a grant could keep. These rules are kept nowhere, so one may hold a secret.
  const bare = decide(policy.rules, call, policy.catalog);
  const wanted = (bare.verdict === 'refuse' && bare.missing) || [];
  const added = wanted.flatMap(({ text }) => tryParseRule({ text, mode: 'ask' }, latest) ?? []);
  const decision = decideByPolicy({ ...policy, rules: [...policy.rules, ...added] }, call);
  if (decision.verdict !== 'ask') return decision.verdict === 'refuse' ? decision : refused;
  // The added rules spell out ids, which must not become the route in a long-lived record.
  const { facts, missing } = refused;
  return { ...decision, facts, missing, rules: decision.rules.filter((rule) => !added.includes(rule)) };
}

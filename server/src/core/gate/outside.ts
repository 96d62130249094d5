/** A call that no rule of its grant covers, when the agent asks a person for it. Pure. */
import type { RuleText } from '../../protocol/rule';
import { sameTask } from '../../words/grant';
import { channelOf } from '../channel';
import type { Grant } from '../grants/grant';
import { scopeOf } from '../grants/scope';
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
import { catchAllFor } from '../rules/suggestions';
import type { State } from '../state';

/**
 * Decides as if the grant also had the missing rules, each as `ask`. So roles and marks apply as they always do,
 * and a grant that was taken with nobody present is refused. What was dropped from `others` is refused too.
 */
export function decideOutside(
  policy: Policy,
  call: ParsedCall,
  latest: Catalog,
  others: Policy[] = [],
): Decision & { missing?: RuleText[] } {
  const refused = decideByPolicy(policy, call);
  if (refused.verdict !== 'refuse' || refused.reason !== 'out_of_scope') return refused;

  // Before the missing rules are added, since a rule that lies inside a dropped one is spared.
  if ([policy, ...others].some((each) => dropsCall(each, call))) {
    const hint = 'The approver dropped the rule that covers this, so you cannot ask for it once.';
    return { ...refused, missing: undefined, hint };
  }

  const decideWith = (wanted: RuleText[]) => {
    const added = wanted.flatMap(({ text }) => tryParseRule({ text, mode: 'ask' }, latest) ?? []);
    return decideByPolicy({ ...policy, rules: [...policy.rules, ...added] }, call);
  };
  // `refused.missing` has only what a grant could keep. These rules are kept nowhere, so one may hold a secret.
  const bare = decide(policy.rules, call, policy.catalog);
  const decision = decideWith((bare.verdict === 'refuse' && bare.missing) || []);
  if (decision.verdict !== 'ask') return decision.verdict === 'refuse' ? decision : refused;

  // A rule for the very call would take it past what holds the catch-all back: a script beside a never mark, and `by=`.
  const unnamed = decideWith([catchAllFor(call, latest)]);
  if (unnamed.verdict === 'refuse')
    return { ...refused, hint: `Asking once reaches no further than ** does. ${unnamed.hint}` };
  return {
    ...decision,
    by: unnamed.by,
    missing: unnamed.by === decision.by ? refused.missing : undefined,
    // The added rules spell out ids, which must not become the route in a long-lived record.
    facts: refused.facts,
    rules: decision.rules.filter((rule) => policy.rules.includes(rule)),
  };
}

function dropsCall({ rules, dropped, catalog }: Policy, call: ParsedCall): boolean {
  const target = catalog.target(call.target);
  if (target?.endpoint.channel !== call.channel) return false;
  return excluding({ dropped, kept: rules }, call, target, channelOf(target, catalog.channels)).length > 0;
}

/**
 * The run's other grants on the task, and those from before a restart. Ended ones count, since an agent can end its
 * own. A rule that a later grant has is no longer dropped.
 */
export function othersOnTask({ grants, registry }: State, grant: Grant): Policy[] {
  const { task, subject } = grant.terms;
  const all = new Set(
    grants
      .ofRun(grant.run)
      .filter(({ approval, terms }) => approval && terms.subject === subject && sameTask(terms.task, task)),
  );
  for (const { terms } of all) {
    const before = grants.get(terms.supersedes ?? '');
    if (before?.approval) all.add(before);
  }
  const approved = [...all].sort((a, b) => (a.approval?.seq ?? 0) - (b.approval?.seq ?? 0));
  return approved.flatMap((other, at) => {
    const scope = scopeOf(other.terms, registry);
    const isGrantedSince = (text: string) =>
      approved.slice(at + 1).some(({ terms }) => terms.rules.some((rule) => rule.text === text));
    return other === grant
      ? []
      : { ...scope, dropped: scope.dropped.filter(({ text }) => !isGrantedSince(text)) };
  });
}

/** The one function that says what a grant permits. The gate decides with it, and the cards describe with it. */
import { channelOf } from '../channel';
import { tryParseAction } from './call';
import type { Catalog } from './catalog';
import { decide, type Decision, type Permission, refusal } from './decide';
import { excluding } from './dropped';
import type { ParsedCall, Rule } from './matcher';
import { checkedAdvice } from './suggestions';

/** All that bears on a call under one grant. The catalog's targets bring their marks. */
export interface Policy {
  catalog: Catalog;
  rules: Rule[];
  dropped: Rule[];
  /** Absent if no role limits the subject. */
  roles?: { subject: string; rules: Rule[] };
  /** The grant was taken with nobody present, so nobody can be asked. */
  unattended?: boolean;
}

/** `dropped` and `byRoles` say what made the verdict stricter than the grant's own rules would. */
export type PolicyDecision = Decision & { dropped?: Rule[]; byRoles?: boolean };

export function decideByPolicy(policy: Policy, call: ParsedCall): PolicyDecision {
  const { roles, catalog } = policy;
  const byRole = roles && decide(roles.rules, call, catalog);
  const notPermitted = (hint: string) => refusal(call.facts, 'not_permitted', hint);
  if (roles && byRole?.verdict === 'refuse') {
    if (byRole.reason === 'not_permitted') return notPermitted(byRole.hint);
    const hint = `No role of ${roles.subject} permits this. An approver can widen one; a new grant will not help.`;
    return { ...notPermitted(hint), byRoles: true };
  }

  const decision = decideByGrant(policy, call);
  if (decision.verdict === 'refuse' || byRole?.verdict === 'refuse') return decision;
  const verdict = byRole?.verdict === 'ask' ? 'ask' : decision.verdict;
  if (verdict === 'ask' && policy.unattended)
    return notPermitted('This call needs a person, and the grant was taken with nobody present.');
  if (!byRole) return decision;
  const by = byRole.by ?? decision.by;
  if (verdict === 'ask' && by !== (decision.by ?? by))
    return notPermitted('The grant and the role each name another approver. Request the rule without by=.');
  const spelled = spelledForBoth(policy, call, decision, byRole);
  if (!spelled)
    return notPermitted('The grant and the role spell this differently. Use absolute paths, and no timeout.');
  const { action, respelled } = spelled;
  return { byRoles: verdict !== decision.verdict, ...decision, action, respelled, verdict, by };
}

/** A role may cover a call only once it is respelled, say with absolute paths. So both must accept what is sent. */
function spelledForBoth(policy: Policy, call: ParsedCall, byGrant: Permission, byRole: Permission) {
  if (byRole.respelled === undefined || byRole.respelled === byGrant.respelled) return byGrant;
  const target = policy.catalog.target(call.target);
  const wouldSend = (rules: Rule[], { verdict, channel }: Permission, text?: string) => {
    const respelled = target && text !== undefined && tryParseAction(text, target, channel);
    const again = respelled ? decide(rules, respelled, policy.catalog) : undefined;
    return again?.verdict === verdict && again.respelled === undefined;
  };
  if (wouldSend(policy.roles?.rules ?? [], byRole, byGrant.respelled)) return byGrant;
  return wouldSend(policy.rules, byGrant, byRole.respelled) ? byRole : undefined;
}

function decideByGrant(policy: Policy, call: ParsedCall): PolicyDecision {
  const decision = decide(policy.rules, call, policy.catalog);
  if (decision.verdict === 'refuse') return { ...decision, ...checkedAdvice(decision, call, policy) };
  if (policy.dropped.length === 0) return decision;
  const dropped = (policy.catalog.matcher === 1 ? excludingInVersion1 : excludingInVersion2)(policy, call);
  if (dropped.length === 0) return decision;
  const hint = 'The approver dropped the rule that covers this. Ask them before you request it again.';
  return { ...refusal(decision.facts, 'out_of_scope', hint), dropped };
}

function excludingInVersion2({ rules, dropped, catalog }: Policy, call: ParsedCall): Rule[] {
  const target = catalog.target(call.target);
  if (!target) return dropped;
  return excluding({ dropped, kept: rules }, call, target, channelOf(target, catalog.channels));
}

/** A dropped rule excludes whatever it would have asked about, even under a kept rule inside it. */
function excludingInVersion1({ rules, dropped, catalog }: Policy, call: ParsedCall): Rule[] {
  const withDropped = decide([...dropped, ...rules], call, catalog);
  return withDropped.verdict === 'refuse'
    ? dropped
    : dropped.filter((rule) => withDropped.rules.includes(rule));
}

import { rulesOfRoles } from '../identity/roles';
import { invalid } from '../../protocol/errors';
import { droppedRules, narrow } from '../../protocol/narrow';
import type { Role } from '../../protocol/subject';
import type { Target } from '../../protocol/target';
import type { Narrowing, Terms } from '../../protocol/terms';
import { decideByPolicy, type ParsedCall, parseRule, type Policy } from '../rules';
import type { Registry } from '../targets/registry';
import type { Grant } from './grant';
import type { State } from '../state';

const parsed = new WeakMap<Terms, Policy>();
const policies = new WeakMap<Terms, { version: number; approval: Grant['approval']; policy: Policy }>();

/** A grant's terms, parsed, under no role. Its `rules` are in the order of `terms.rules`. */
export function parseScope(terms: Terms, registry: Pick<Registry, 'catalogFor'>): Policy {
  const catalog = registry.catalogFor(terms);
  return {
    catalog,
    rules: terms.rules.map((rule) => parseRule(rule, catalog)),
    dropped: droppedRules(terms).map((text) => parseRule({ text, mode: 'ask' }, catalog)),
  };
}

/** Equal for terms that `parseScope` reads alike. */
export function scopeKeyOf(terms: Terms): string {
  return JSON.stringify([terms.rules, droppedRules(terms), terms.matcher, terms.targets, terms.presets]);
}

/** The parsed terms, kept for as long as they are. */
export function scopeOf(terms: Terms, registry: Registry): Policy {
  let scope = parsed.get(terms);
  if (!scope) parsed.set(terms, (scope = parseScope(terms, registry)));
  return scope;
}

/** The grant's targets as they were approved, with their latest marks. */
export function targetsOf({ terms }: Pick<Grant, 'terms'>, registry: Registry): Target[] {
  return scopeOf(terms, registry).catalog.targets();
}

/** What the grant's own rules say of the call, or undefined if they do not reach it. */
export function coverageOf({ registry }: State, grant: Grant, parsed: ParsedCall | undefined) {
  const decision = parsed && decideByPolicy(scopeOf(grant.terms, registry), parsed);
  if (decision?.verdict === 'ask' && decision.rules.every(({ otherwise }) => otherwise)) return 'otherwise';
  if (decision?.verdict !== 'refuse') return decision?.verdict;
  return decision.dropped ? 'excluded' : undefined;
}

/** The terms that an approval gives. Those of matcher version 1 have no way to record a dropped `allow` rule. */
export function narrowedTerms(terms: Terms, narrowing: Narrowing = {}): Terms {
  if (!terms.requested && narrowing.drop?.some((place) => terms.rules[place]?.mode === 'allow')) {
    throw invalid(
      'This request was made before an upgrade, so a wider rule could still cover a rule that you drop.',
      'Make that rule ask each time, or deny the request and have the agent ask again.',
    );
  }
  return narrow(terms, narrowing);
}

type ScopedGrant = Pick<Grant, 'terms' | 'approval'>;

/**
 * The roles that limit the grant now, or undefined if none do. A grant taken with nobody present stays within
 * the one role that allowed it, while that role still would.
 */
export function rolesOver({ terms, approval }: ScopedGrant, { subjects }: State): Role[] | undefined {
  return subjects
    .rolesOf(terms.subject)
    ?.filter(
      ({ name, unattended }) => approval?.role === undefined || (approval.role === name && unattended),
    );
}

/** The grant's rules, under the roles and marks that are in force. It is the same object until one of those changes. */
export function policyOf(grant: ScopedGrant, state: State): Policy {
  const { terms, approval } = grant;
  const version = state.policyVersion.number;
  const known = policies.get(terms);
  if (known?.version === version && known.approval === approval) return known.policy;

  const { registry } = state;
  const scope = scopeOf(terms, registry);
  const roles = rolesOver(grant, state);
  const policy = {
    ...scope,
    // A call to a target outside the grant is told which rule it lacks.
    catalog: {
      ...scope.catalog,
      target: (name: string) => scope.catalog.target(name) ?? registry.target(name),
    },
    roles: roles && { subject: terms.subject, rules: rulesOfRoles(roles, registry, approval?.approver) },
    unattended: approval?.role !== undefined,
  };
  policies.set(terms, { version, approval, policy });
  return policy;
}

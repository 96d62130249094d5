/** What roles permit. Pure. */
import type { Role } from '../../protocol/subject';
import { matcherVersion, type Terms } from '../../protocol/terms';
import {
  type Catalog,
  decide,
  hidesBuiltIn,
  parseCall,
  parseRule,
  type Rule,
  sampleCall,
  tryParseRule,
  underMatcher,
} from '../rules';

/** A rule whose target or preset has since gone permits nothing. */
function rulesOf(roles: Role[], catalog: Catalog): Rule[] {
  return roles.flatMap(({ rules, matcher, own_presets = [] }) => {
    const gone = own_presets.filter((name) => !hidesBuiltIn(name, catalog));
    return rules
      .flatMap((rule) => tryParseRule(rule, underMatcher(catalog, matcher)) ?? [])
      .filter(({ pattern }) => !gone.includes(pattern.preset?.name ?? ''));
  });
}

/** What a role keeps of its rules, so that they go on meaning what they do now. */
export function savedRules(rules: Rule[], catalog: Catalog): Pick<Role, 'rules' | 'matcher' | 'own_presets'> {
  const named = new Set(rules.flatMap(({ pattern }) => pattern.preset?.name ?? []));
  const own_presets = [...named].filter((name) => hidesBuiltIn(name, catalog));
  return {
    rules: rules.map(({ text, mode }) => ({ text, mode })),
    matcher: matcherVersion,
    ...(own_presets.length > 0 && { own_presets }),
  };
}

/**
 * A rule that names another approver than the grant's has not had their yes, so it asks for it. A pending
 * grant has no approver, and may still get the one that is named.
 */
export function rulesOfRoles(roles: Role[], catalog: Catalog, approver: string | undefined): Rule[] {
  return rulesOf(roles, catalog).map((rule) =>
    rule.by === undefined || rule.by === (approver ?? rule.by) ? rule : { ...rule, mode: 'ask' },
  );
}

/**
 * The rules that these roles plainly do not reach, to refuse or flag a request early. The guard is
 * `decideByPolicy`, at each call.
 */
export function beyondRoles(roles: Role[], terms: Terms, catalog: Catalog): string[] {
  const permitted = rulesOf(roles, catalog);
  const isWithin = (rule: Rule) => {
    if (permitted.some(({ text }) => text === rule.text)) return true;
    const sample = sampleCall(rule, catalog);
    if (sample === undefined || rule.pattern.preset || /[*{]/.test(rule.text)) return false;
    return (
      decide(permitted, parseCall(sample, catalog.targets(), catalog.channels), catalog).verdict !== 'refuse'
    );
  };
  return terms.rules.filter((rule) => !isWithin(parseRule(rule, catalog))).map(({ text }) => text);
}

/** Why `role` does not let these terms be taken with nobody present, or undefined if it does. */
export function unattendedObjection(role: Role, terms: Terms, catalog: Catalog): string | undefined {
  const { max_duration_ms = 0, max_calls = 0 } = role.unattended ?? {};
  const [beyond] = beyondRoles([role], terms, catalog);
  if (beyond) return `it does not cover the rule "${beyond}"`;
  if (terms.rules.some((rule) => rule.mode === 'ask' || parseRule(rule, catalog).by !== undefined))
    return 'a rule that asks, or names an approver, needs a person';
  if (terms.duration_ms > max_duration_ms) return `its grants last ${max_duration_ms / 1000}s at most`;
  if ((terms.max_calls ?? 0) > max_calls) return `its grants have ${max_calls} calls at most`;
  return undefined;
}

/** What roles permit. Pure. */
import type { Role } from '../../protocol/subject';
import { matcherVersion } from '../../protocol/terms';
import { type Catalog, hidesBuiltIn, type Rule, tryParseRule, underMatcher } from '../rules';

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

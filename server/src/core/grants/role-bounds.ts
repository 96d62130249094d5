/** What a subject's roles say of a request for a grant. Pure. */
import type { Role } from '../../protocol/subject';
import type { Terms } from '../../protocol/terms';
import { rulesOfRoles } from '../identity/roles';
import { type Catalog, decide, parseCall, parseRule, type Rule, sampleCall } from '../rules';

/**
 * The rules that these roles plainly do not reach, to refuse or flag a request early. The guard is
 * `decideByPolicy`, at each call.
 */
export function beyondRoles(roles: Role[], terms: Terms, catalog: Catalog): string[] {
  const permitted = rulesOfRoles(roles, catalog, undefined);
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

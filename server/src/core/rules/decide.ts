import type { ParsedCall } from './call';
import type { Catalog } from './catalog';
import { refuse, type Decision } from './decision';
import { decideHttp } from '../../channels/http/rules/decide';
import type { Rule } from './rule';
import { decideAsWritten } from '../../channels/ssh/rules/as-written';
import { decideSsh } from '../../channels/ssh/rules/decide';

/** Judges a call by a grant's rules and by the marks that its target has now. */
export function decide(rules: Rule[], call: ParsedCall, catalog: Pick<Catalog, 'target'>): Decision {
  const target = catalog.target(call.target);
  if (target?.endpoint.channel !== call.channel) {
    return refuse(call.facts, `The target ${call.target} is gone. Request a new grant.`);
  }
  const own = rules.filter((rule) => rule.target === target.name);
  if (call.channel === 'http') return decideHttp(own, call, target);
  return target.no_posix_shell ? decideAsWritten(own, call, target) : decideSsh(own, call, target);
}

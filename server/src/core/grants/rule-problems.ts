import { isCurfewError } from '../../protocol/errors';
import type { RuleText } from '../../protocol/rule';
import { checkRule } from '../rules';
import type { Registry } from '../targets/registry';
import { rulesOf } from './terms';

/** What a request would be told of each rule, or null. A request stops at the first problem, and this does not. */
export function ruleProblems(rules: RuleText[], registry: Registry) {
  return rules.map(({ text, mode }) => {
    try {
      for (const rule of rulesOf({ [mode]: [text] }, registry)) checkRule(rule, registry);
      return null;
    } catch (error) {
      if (!isCurfewError(error)) throw error;
      return { message: error.message, hint: error.hint };
    }
  });
}

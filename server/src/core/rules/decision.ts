import type { Action } from '../../protocol/action';
import type { ActionClass, Mark, OnEnd, RuleText } from '../../protocol/rule';
import type { Facts } from './facts';
import type { Rule } from './rule';

export type Decision = Permission | Refusal;

export interface Permission {
  verdict: 'allow' | 'ask';
  /** Send exactly this. */
  action: Action;
  /** Those that covered it. */
  rules: Rule[];
  class: ActionClass;
  onEnd: OnEnd;
  by?: string;
  warnings: string[];
  facts: Facts;
}

export interface Refusal {
  verdict: 'refuse';
  reason: 'out_of_scope' | 'not_permitted';
  hint: string;
  /** The text of the rule that came closest. */
  nearest?: string;
  /** Rules that would cover the call, ready to request. */
  missing?: RuleText[];
  facts: Facts;
}

export function refuse(facts: Facts, hint: string, more: Pick<Refusal, 'nearest' | 'missing'> = {}): Refusal {
  return { verdict: 'refuse', reason: 'out_of_scope', hint, ...more, facts };
}

export function forbid(facts: Facts, target: string, mark: Mark): Refusal {
  const hint = `An approver marked "${mark.action}" as never on ${target}. No grant can permit it.`;
  return { verdict: 'refuse', reason: 'not_permitted', hint, facts };
}

export function forbidCatchAll(facts: Facts, target: string): Refusal {
  const hint = `${target} has never marks, so ** covers nothing there. Request a rule for what is needed.`;
  return { verdict: 'refuse', reason: 'not_permitted', hint, facts };
}

/** What a channel found out about a call that rules cover. */
export interface Cover extends Omit<Permission, 'verdict' | 'onEnd' | 'by'> {
  /** For each part of the call that needs a rule, the rules that match it. */
  parts: Rule[][];
  /** The target wants a prompt, whatever the rules say. */
  insists: boolean;
}

/** A write that a person approved is safer finished than cut in half. */
export function defaultOnEnd(asks: boolean, actionClass: ActionClass): OnEnd {
  return asks && actionClass !== 'read' ? 'finish' : 'cancel';
}

function onEndOf({ parts, rules, class: actionClass }: Cover, asks: boolean): OnEnd {
  if (rules.some((rule) => rule.onEnd === 'cancel')) return 'cancel';
  const stated = parts.every((matching) => matching.some((rule) => rule.onEnd === 'finish'));
  return stated ? 'finish' : defaultOnEnd(asks, actionClass);
}

/** Settles the verdict, the approver and what the grant's end does. Among the rules, `ask` and `cancel` win. */
export function permit(cover: Cover): Decision {
  const { parts, insists, ...found } = cover;
  const verdict = insists || found.rules.some((rule) => rule.mode === 'ask') ? 'ask' : 'allow';
  const [by, other] = new Set(found.rules.flatMap((rule) => rule.by ?? []));
  if (verdict === 'ask' && other !== undefined) {
    const hint = `The rules that cover it name two approvers, ${by ?? ''} and ${other}. Make a call for each.`;
    return refuse(found.facts, hint);
  }
  return { verdict, ...found, onEnd: onEndOf(cover, verdict === 'ask'), ...(by && { by }) };
}

/** The first of the candidates with the highest score, if that is above zero. */
export function closest<T>(candidates: T[], score: (candidate: T) => number): T | undefined {
  const scores = candidates.map(score);
  const best = scores.reduce((a, b) => Math.max(a, b), 0);
  return best > 0 ? candidates[scores.indexOf(best)] : undefined;
}

export function sharedStart(a: readonly unknown[], b: readonly unknown[]): number {
  const index = a.findIndex((item, at) => item !== b[at]);
  return index < 0 ? a.length : index;
}

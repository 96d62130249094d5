/**
 * What the gate does with the calls under one rule of a grant. Every verdict here is `decideByPolicy`'s answer to
 * an example call, so a card cannot say one thing and the gate do another.
 */
import type { Mark, RuleException, Verdict } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { tryParseAction, type ParsedCall } from './call';
import type { Catalog } from './catalog';
import { decide } from './decide';
import { hasExactPath } from '../../channels/http/rules/decide';
import { liesInside } from './inside';
import { oncePer, remembered } from './lookup';
import { admitsCatchAll, scopeOfMark } from './marks';
import { mayOverlap, overlapOf } from './overlap';
import { decideByPolicy, type Policy, type PolicyDecision } from './policy';
import { routesIn, type Rule, type Scope } from './rule';
import { examplesOf, openExamplesOf } from './sample';
import { isExactCommand } from '../../channels/ssh/rules/pattern';

export interface Outcome {
  /** No call under the rule gets more than this. */
  verdict: Verdict;
  /** Where calls get less. */
  exceptions: RuleException[];
  /** The grant's rules that cover all of it, itself included. */
  around: Rule[];
}

const byStrictness: Verdict[] = ['allow', 'ask', 'refuse'];

/** An agent writes the rules, so comparing them has a limit. It is counted in characters read. */
const work = { perGrant: 4_000_000, perRule: 400_000, perRuleAlone: 2_000_000, perCall: 500 };

class TooMuchWork extends Error {}

/** The rules of one grant try many of the same examples. */
const triedUnder = oncePer((_policy: Policy) => ({
  calls: new Map<string, ParsedCall | undefined>(),
  decisions: new Map<ParsedCall, PolicyDecision>(),
}));

export function outcomeOf(rule: Rule, policy: Policy, target: Target): Outcome {
  try {
    return new Comparison(rule, policy, target).outcome();
  } catch (error) {
    if (!(error instanceof TooMuchWork)) throw error;
    const words = 'Some of its calls may ask, or be refused: there are too many cases to compare.';
    const stricter = byStrictness.slice(byStrictness.indexOf(rule.mode) + 1);
    return {
      verdict: rule.mode,
      exceptions: stricter.map((verdict) => ({ verdict, words })),
      around: [rule],
    };
  }
}

/** Something that can change the verdict on a part of the rule. */
interface Neighbour {
  scope: Scope;
  addTo(policy: Policy): Partial<Policy>;
  /** What to tell a person if it is the reason for this decision. */
  explain?(decision: PolicyDecision): Omit<RuleException, 'verdict'> | false;
}

class Comparison {
  private workLeft: number;

  constructor(
    private readonly rule: Rule,
    private readonly policy: Policy,
    private readonly target: Target,
  ) {
    this.workLeft = Math.min(work.perRule, work.perGrant / policy.rules.length);
  }

  outcome(): Outcome {
    const { rule, policy } = this;
    const others = this.onTarget(policy.rules).filter((other) => other !== rule && bearsOn(other, rule));
    const around = [rule, ...others.filter((other) => this.isInside(other.scope))];
    const neighbours = this.neighbours(others);
    const isAlone = neighbours.length === 0 && !policy.roles;
    if (isAlone) this.workLeft = work.perRuleAlone;

    const own = this.callsIn([rule.scope]);
    // With no example to try, the rule is taken at its word.
    if (own.length === 0) return { verdict: rule.mode, exceptions: [], around };
    const base = isExact(rule.scope) ? policy : this.certainPolicy(around);
    const tried = (under: Policy, calls: ParsedCall[], neighbour?: Neighbour) =>
      calls.map((call) => ({ decision: this.decide(under, call), neighbour }));
    const found = [
      ...tried(base, own),
      ...(isAlone ? [] : tried(policy, own)),
      // One at a time, or a neighbour could hide another by taking the very call that is the example for both.
      ...neighbours.flatMap((neighbour) => {
        const calls = this.callsIn(this.compare(overlapOf, rule.scope, neighbour.scope));
        if (calls.length === 0) return [];
        return tried(base === policy ? policy : { ...base, ...neighbour.addTo(base) }, calls, neighbour);
      }),
    ].filter(({ decision }) => decision.verdict === 'refuse' || decision.rules.includes(rule));

    const verdict =
      byStrictness.find((mildest) => found.some(({ decision }) => decision.verdict === mildest)) ?? rule.mode;
    const stricter = found.filter(({ decision }) => decision.verdict !== verdict);
    const explained = (verdict === 'refuse' ? found : stricter).flatMap(({ decision, neighbour }) => {
      const reason = neighbour?.explain?.(decision) || this.explain(decision);
      return reason ? { verdict: decision.verdict, ...reason } : [];
    });
    const exceptions = [...explained, ...(verdict === 'refuse' ? [] : this.beyondRoles(verdict))];
    for (const { decision } of stricter) {
      if (exceptions.some((exception) => exception.verdict === decision.verdict)) continue;
      const words = `Some of its calls ${decision.verdict === 'ask' ? 'ask each time' : 'are refused'}.`;
      exceptions.push({ verdict: decision.verdict, words });
    }
    return {
      verdict,
      exceptions: [...new Map(exceptions.map((each) => [each.words, each])).values()],
      around,
    };
  }

  /**
   * The policy with only what is proved to apply to the whole rule. An example could meet anything else by
   * chance or by the agent's design, as `GET /probe` does for `GET /**`, and make the rule look safer than it is.
   */
  private certainPolicy(around: Rule[]): Policy {
    const { rule, policy, target } = this;
    const marks = target.marks.filter((mark) => {
      const scope = scopeOfMark(mark, target);
      return !restricts(mark) || [rule.scope.kind, scope.kind].includes('rest') || this.isInside(scope);
    });
    const overlapping = this.onTarget(policy.roles?.rules ?? []).filter(({ scope }) =>
      this.compare(mayOverlap, rule.scope, scope),
    );
    const onlyCatchAlls = overlapping.every(({ scope }) => scope.kind === 'rest');
    const roleRules = onlyCatchAlls ? overlapping : overlapping.filter(({ scope }) => this.isInside(scope));
    return {
      ...policy,
      catalog: withMarks(policy.catalog, target, marks),
      rules: around,
      dropped: [],
      roles:
        policy.roles && (onlyCatchAlls || roleRules.length > 0)
          ? { ...policy.roles, rules: roleRules }
          : undefined,
    };
  }

  private neighbours(others: Rule[]): Neighbour[] {
    const { policy, target } = this;
    const kept = others.map((other): Neighbour => ({
      scope: other.scope,
      addTo: ({ rules }) => ({ rules: [...rules, other] }),
      explain: (decision) =>
        other.mode === 'ask' &&
        decision.verdict === 'ask' &&
        decision.rules.includes(other) && { words: `Calls that also match "${other.text}" ask each time.` },
    }));
    const marks = target.marks.map((mark): Neighbour => ({
      scope: scopeOfMark(mark, target),
      addTo: ({ catalog }) => ({
        catalog: withMarks(catalog, target, [...(catalog.target(target.name)?.marks ?? []), mark]),
      }),
      explain: (decision) => isByMark(decision, mark) && { words: markWords(mark) },
    }));
    const dropped = this.onTarget(policy.dropped).map((other): Neighbour => ({
      scope: other.scope,
      addTo: () => ({ dropped: [other] }),
    }));
    const roleRules = this.onTarget(policy.roles?.rules ?? []);
    const catchAlls = roleRules.filter(({ scope }) => scope.kind === 'rest');
    const ofRoles = roleRules.map((other): Neighbour => ({
      scope: other.scope,
      addTo: ({ roles }) => ({
        roles: policy.roles && { ...policy.roles, rules: [...(roles?.rules ?? catchAlls), other] },
      }),
    }));
    return [...kept, ...marks, ...dropped, ...ofRoles];
  }

  private explain(decision: PolicyDecision): Omit<RuleException, 'verdict'> | undefined {
    const [dropped] = decision.dropped ?? [];
    if (dropped)
      return {
        words: `"${dropped.text}" was dropped, so its calls are refused.`,
        dropped: dropped.text,
      };
    if (decision.byRoles) return { words: roleWords[decision.verdict === 'ask' ? 'ask' : 'refuse'] };
    const isUnclassedWrite =
      decision.verdict === 'ask' &&
      decision.action.channel === 'http' &&
      decision.class === 'unclassed' &&
      this.target.production;
    return isUnclassedWrite ? { words: unclassedWrites } : undefined;
  }

  /** Examples cannot show that roles cover all of a rule with wildcards, so that takes a proof. */
  private beyondRoles(verdict: Verdict): RuleException[] {
    const { rule, policy } = this;
    if (!policy.roles) return [];
    const roleRules = this.onTarget(policy.roles.rules).filter(({ stdin }) => stdin || !rule.stdin);
    if (roleRules.some(({ scope }) => this.isInside(scope))) return [];
    const hasCatchAll = roleRules.some(({ scope }) => scope.kind === 'rest') && admitsCatchAll(this.target);
    const beyond = hasCatchAll && !policy.unattended ? 'ask' : 'refuse';
    return beyond === verdict ? [] : [{ verdict: beyond, words: roleWords[beyond] }];
  }

  /** Example calls from the scopes, of those that the rule covers. */
  private callsIn(scopes: Scope[]): ParsedCall[] {
    const { rule, target } = this;
    const unmarked = withMarks(this.policy.catalog, target, []);
    const examples = new Set<string>();
    for (const scope of scopes) {
      for (const example of [...examplesOf(scope, target), ...openExamplesOf(scope, target)]) {
        if (!examples.has(example)) this.spend(work.perCall + example.length + sizeOf(rule.scope));
        examples.add(example);
      }
    }
    return [...examples].flatMap((example) => {
      const call = remembered(triedUnder(this.policy).calls, `${target.name} ${example}`, () =>
        tryParseAction(example, target),
      );
      return call && decide([rule], call, unmarked).verdict !== 'refuse' ? call : [];
    });
  }

  private decide(policy: Policy, call: ParsedCall): PolicyDecision {
    return remembered(triedUnder(policy).decisions, call, () => {
      this.spend(work.perCall + sizeOfPolicy(policy));
      return decideByPolicy(policy, call);
    });
  }

  private isInside(outer: Scope): boolean {
    return this.compare(liesInside, this.rule.scope, outer);
  }

  private compare<T>(how: (a: Scope, b: Scope) => T, a: Scope, b: Scope): T {
    this.spend(sizeOf(a) * Math.max(1, routesIn(b).length) + sizeOf(b) * Math.max(1, routesIn(a).length));
    return how(a, b);
  }

  private spend(amount: number): void {
    this.workLeft -= amount;
    if (this.workLeft < 0) throw new TooMuchWork();
  }

  private onTarget(rules: Rule[]): Rule[] {
    return rules.filter(({ target }) => target === this.target.name);
  }
}

/** A plain `allow` rule changes nothing for the rules that it overlaps, and neither does the catch-all. */
function bearsOn(other: Rule, rule: Rule): boolean {
  if (other.scope.kind === 'rest' || rule.scope.kind === 'rest') return false;
  const classesWrites = other.scope.kind === 'preset' && other.scope.routes.length > 0;
  return (
    (other.mode === 'ask' && rule.mode === 'allow') ||
    classesWrites ||
    (other.by ?? other.onEnd) !== undefined
  );
}

/** True if its example is its only call, but for a query or a body, which can only make the verdict stricter. */
function isExact(scope: Scope): boolean {
  if (scope.kind === 'command') return isExactCommand(scope);
  if (scope.kind !== 'route' || scope.method === '*' || scope.actions) return false;
  return hasExactPath(scope) && scope.query.every(({ value }) => value !== undefined);
}

const sizeOf = oncePer((scope: Scope) =>
  [scope, ...(scope.kind === 'preset' ? scope.routes : [])].reduce((sum, { text }) => sum + text.length, 0),
);

const sizeOfPolicy = oncePer(({ rules, dropped, roles }: Policy) =>
  [...rules, ...dropped, ...(roles?.rules ?? [])].reduce((sum, { scope }) => sum + sizeOf(scope), 0),
);

function withMarks(catalog: Catalog, target: Target, marks: Mark[]): Catalog {
  return { ...catalog, target: () => ({ ...target, marks }) };
}

const restricts = ({ as }: Mark) => as === 'never' || as === 'always-ask';

function isByMark(decision: PolicyDecision, mark: Mark): boolean {
  if (decision.verdict === 'refuse')
    return mark.as === 'never' && decision.reason === 'not_permitted' && !decision.byRoles;
  return mark.as === 'always-ask' && decision.verdict === 'ask';
}

export function markWords({ action, as }: Mark): string {
  return as === 'never'
    ? `"${action}" stays refused: it is marked never.`
    : `"${action}" asks each time: it is marked always-ask.`;
}

export const unclassedWrites = 'Each write asks: this is production, and no approver has classed it.';

const roleWords = {
  ask: "The subject's roles make some of its calls ask each time.",
  refuse: "Calls that the subject's roles do not cover are refused.",
};

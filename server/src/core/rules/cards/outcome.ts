/**
 * What the gate does with the calls under one rule of a grant. Every verdict here is `decideByPolicy`'s answer to
 * an example call, so a card cannot say one thing and the gate do another.
 */
import type { Mark, RuleException, Verdict } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import { type Channel, channelOf } from '../../channel';
import { tryParseAction } from '../call';
import type { Catalog } from '../catalog';
import { decide } from '../decide';
import { liesInside } from '../dropped';
import { oncePer, remembered } from '../lookup';
import { admitsCatchAll, hasNeverMark, patternOfMark } from '../marks';
import type { ParsedCall, Pattern, Rule } from '../matcher';
import { decideByPolicy, type Policy, type PolicyDecision } from '../policy';
import { isCatchAll, printRule } from '../rule';
import { examplesOf, spread } from './sample';

export interface RuleOutcome {
  /** No call under the rule gets more than this. */
  verdict: Verdict;
  /** Where calls get less. */
  exceptions: RuleException[];
  /** The grant's rules that cover all of it, itself included. */
  around: Rule[];
  /** For an `[otherwise]` rule: where `allow` rules keep it from asking. */
  warnings?: string[];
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

export function outcomeOf(rule: Rule, policy: Policy, target: Target, channel: Channel): RuleOutcome {
  try {
    return new Comparison(rule, policy, target, channel).outcome();
  } catch (error) {
    if (!(error instanceof TooMuchWork)) throw error;
    const words = 'Some of its calls may ask, or be refused: there are too many cases to compare.';
    const warnings = rule.otherwise && ['Read the allow rules: it does not ask for what they cover.'];
    const stricter = byStrictness.slice(byStrictness.indexOf(rule.mode) + 1);
    return {
      verdict: rule.mode,
      exceptions: stricter.map((verdict) => ({ verdict, words })),
      around: [rule],
      warnings,
    };
  }
}

/** Something that can change the verdict on a part of the rule. */
interface Neighbour {
  pattern: Pattern;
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
    private readonly channel: Channel,
  ) {
    this.workLeft = Math.min(work.perRule, work.perGrant / policy.rules.length);
  }

  outcome(): RuleOutcome {
    const { rule, policy } = this;
    const others = this.onTarget(policy.rules).filter((other) => other !== rule && this.bearsOn(other));
    const around = [rule, ...others.filter((other) => this.isInside(other.pattern))];
    const neighbours = this.neighbours(others);
    const isAlone = neighbours.length === 0 && !policy.roles;
    if (isAlone) this.workLeft = work.perRuleAlone;

    const own = this.callsIn([rule.pattern]);
    // With no example to try, the rule is taken at its word.
    if (own.length === 0) return { verdict: rule.mode, exceptions: [], around };
    const isExact = !isCatchAll(rule.pattern) && this.channel.ruleWording.breadth?.(rule.pattern) === 'exact';
    const base = isExact ? policy : this.certainPolicy(around);
    const tried = (under: Policy, calls: ParsedCall[], neighbour?: Neighbour) =>
      calls.map((call) => ({ decision: this.decide(under, call), neighbour }));
    const found = [
      ...tried(base, own),
      ...(isAlone ? [] : tried(policy, own)),
      // One at a time, or a neighbour could hide another by taking the very call that is the example for both.
      ...neighbours.flatMap((neighbour) => {
        const calls = this.callsIn(this.overlap(neighbour.pattern));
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
    if (verdict === 'ask' && rule.mode === 'allow') exceptions.unshift(...this.whyAllAsk(found));
    return {
      verdict,
      exceptions: [...new Map(exceptions.map((each) => [each.words, each])).values()],
      around,
      warnings: rule.otherwise && !isCatchAll(rule.pattern) ? this.allowedInstead() : [],
    };
  }

  /** For an `allow` rule that allows nothing, names the grant's `ask` rule that is the cause. */
  private whyAllAsk(found: { decision: PolicyDecision }[]): RuleException[] {
    const asked = found.flatMap(({ decision }) => (decision.verdict === 'ask' ? [decision.rules] : []));
    const cause = asked[0]?.find((one) => one.mode === 'ask' && asked.every((rules) => rules.includes(one)));
    if (!cause) return [];
    return [{ verdict: 'ask', words: `Every call asks, because "${cause.text}" does.${this.wayOut(cause)}` }];
  }

  /** An `ask` rule inside an `allow` rule is meant to take a part of it. One around it, or across a preset, seldom is. */
  private wayOut(asking: Rule): string {
    const { pattern } = this.rule;
    const isMeant = liesInside(asking.pattern, pattern, this.channel);
    if (isMeant || !(pattern.preset ?? this.isInside(asking.pattern))) return '';
    return ` To ask only for what is not allowed, request "${printRule({ ...asking, otherwise: true })}" in its place.`;
  }

  /** An `[otherwise]` rule is shown as asking, so it must not hide that an `allow` rule takes its writes. */
  private allowedInstead(): string[] {
    const { policy } = this;
    return this.onTarget(policy.rules).flatMap((other) => {
      if (other.mode === 'ask') return [];
      if (this.isInside(other.pattern)) return `It has no effect: "${other.text}" allows all that it covers.`;
      if (other.pattern.preset?.class === 'read') return [];
      const isWrite = (call: ParsedCall) => {
        const decision = decide([other], call, policy.catalog);
        return decision.verdict === 'allow' && decision.class !== 'read';
      };
      const takesWrites = this.callsIn(this.overlap(other.pattern)).some(isWrite);
      return takesWrites ? `Calls that also match "${other.text}" run with no prompt.` : [];
    });
  }

  /**
   * The policy with only what is proved to apply to the whole rule. An example could meet anything else by
   * chance or by the agent's design, as `GET /probe` does for `GET /**`, and make the rule look safer than it is.
   */
  private certainPolicy(around: Rule[]): Policy {
    const { rule, policy, target } = this;
    const marks = target.marks.filter((mark) => {
      const pattern = patternOfMark(mark, target, this.channel);
      return !restricts(mark) || isCatchAll(rule.pattern) || isCatchAll(pattern) || this.isInside(pattern);
    });
    const overlapping = this.onTarget(policy.roles?.rules ?? []).filter(({ pattern }) =>
      this.mayOverlap(pattern),
    );
    const onlyCatchAlls = overlapping.every(({ pattern }) => isCatchAll(pattern));
    const allowsSome = overlapping.some(({ mode }) => mode === 'allow');
    const roleRules = onlyCatchAlls
      ? overlapping
      : overlapping.filter(({ pattern, otherwise }) => !(otherwise && allowsSome) && this.isInside(pattern));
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
      pattern: other.pattern,
      addTo: ({ rules }) => ({ rules: [...rules, other] }),
      explain: (decision) =>
        other.mode === 'ask' &&
        decision.verdict === 'ask' &&
        decision.rules.includes(other) && {
          words: `Calls that also match "${other.text}" ask each time.${this.wayOut(other)}`,
        },
    }));
    const marks = target.marks.map((mark): Neighbour => ({
      pattern: patternOfMark(mark, target, this.channel),
      addTo: ({ catalog }) => ({
        catalog: withMarks(catalog, target, [...(catalog.target(target.name)?.marks ?? []), mark]),
      }),
      explain: (decision) => isByMark(decision, mark) && { words: markWords(mark) },
    }));
    const dropped = this.onTarget(policy.dropped).map((other): Neighbour => ({
      pattern: other.pattern,
      addTo: () => ({ dropped: [other] }),
    }));
    const roleRules = this.onTarget(policy.roles?.rules ?? []);
    const catchAlls = roleRules.filter(({ pattern }) => isCatchAll(pattern));
    const ofRoles = roleRules.map((other): Neighbour => ({
      pattern: other.pattern,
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
    const words = decision.verdict === 'ask' && decision.class === 'unclassed' && decision.asksBecause;
    return words ? { words } : undefined;
  }

  /** Examples cannot show that roles cover all of a rule with wildcards, so that takes a proof. */
  private beyondRoles(verdict: Verdict): RuleException[] {
    const { rule, policy } = this;
    if (!policy.roles) return [];
    const roleRules = this.onTarget(policy.roles.rules).filter(({ stdin }) => stdin || !rule.stdin);
    const around = roleRules.filter(({ pattern }) => this.isInside(pattern));
    if (around.some(({ otherwise }) => !otherwise)) return [];
    const hasCatchAll = roleRules.some(
      ({ pattern, matcher }) => isCatchAll(pattern) && admitsCatchAll(this.target, matcher),
    );
    const asks = (around.length > 0 || hasCatchAll) && !policy.unattended;
    // Beside a never mark, the catch-all leaves out the calls that could hide one.
    const refuses = !asks || (around.length === 0 && hasNeverMark(this.target));
    return [...(asks ? ['ask' as const] : []), ...(refuses ? ['refuse' as const] : [])]
      .filter((beyond) => beyond !== verdict)
      .map((beyond) => ({ verdict: beyond, words: roleWords[beyond] }));
  }

  /** Example calls from the patterns, of those that the rule covers. */
  private callsIn(patterns: Pattern[]): ParsedCall[] {
    const { rule, target, channel } = this;
    const unmarked = withMarks(this.policy.catalog, target, []);
    const examples = new Set<string>();
    for (const pattern of patterns) {
      const all = new Set([false, true].flatMap((other) => examplesOf(pattern, target, channel, other)));
      for (const example of pattern.preset?.commands ? spread([...all]) : all) {
        if (!examples.has(example)) this.spend(work.perCall + example.length + sizeOf(rule.pattern, channel));
        examples.add(example);
      }
    }
    return [...examples].flatMap((example) => {
      const call = remembered(triedUnder(this.policy).calls, `${target.name} ${example}`, () =>
        tryParseAction(example, target, channel),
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

  private isInside(outer: Pattern): boolean {
    this.spendOnComparing(outer);
    return liesInside(this.rule.pattern, outer, this.channel);
  }

  /** Parts of the rule that `other` may match or resemble. */
  private overlap(other: Pattern): Pattern[] {
    const own = this.rule.pattern;
    this.spendOnComparing(other);
    if (isCatchAll(other)) return [own];
    return isCatchAll(own) ? [other] : (this.channel.ruleWording.overlap?.(own, other) ?? [own, other]);
  }

  private mayOverlap(other: Pattern): boolean {
    const [own, wording] = [this.rule.pattern, this.channel.ruleWording];
    if (isCatchAll(own) || isCatchAll(other) || !wording.mayOverlap) return this.overlap(other).length > 0;
    this.spendOnComparing(other);
    return wording.mayOverlap(own, other);
  }

  /** A plain `allow` rule changes nothing for the rules that it overlaps, and neither does the catch-all. `allow` and `[otherwise]` rules never share a call. */
  private bearsOn(other: Rule): boolean {
    if (isCatchAll(other.pattern) || isCatchAll(this.rule.pattern)) return false;
    if (other.mode !== this.rule.mode && (other.otherwise ?? this.rule.otherwise)) return false;
    // Such a preset's class decides whether a write asks.
    const classesWrites = this.expansionsOf(other.pattern).length > 0;
    return (
      (other.mode === 'ask' && this.rule.mode === 'allow') ||
      classesWrites ||
      (other.by ?? other.onEnd) !== undefined
    );
  }

  private expansionsOf(pattern: Pattern): { text: string }[] {
    return (pattern.preset && this.channel.ruleWording.expansions?.(pattern)) ?? [];
  }

  private spendOnComparing(other: Pattern): void {
    const cost = (a: Pattern, b: Pattern) =>
      sizeOf(a, this.channel) * Math.max(1, this.expansionsOf(b).length);
    this.spend(cost(this.rule.pattern, other) + cost(other, this.rule.pattern));
  }

  private spend(amount: number): void {
    this.workLeft -= amount;
    if (this.workLeft < 0) throw new TooMuchWork();
  }

  private onTarget(rules: Rule[]): Rule[] {
    return rules.filter(({ target }) => target === this.target.name);
  }
}

/** The characters in a pattern, and in those that it stands for. */
function sizeOf(pattern: Pattern, { ruleWording }: Channel): number {
  const expansions = pattern.preset && ruleWording.expansions?.(pattern);
  return pattern.text.length + (expansions ? lengthOf(expansions) : 0);
}

const lengthOf = oncePer((all: { text: string }[]) => all.reduce((sum, { text }) => sum + text.length, 0));

const sizeOfPolicy = oncePer(({ rules, dropped, roles, catalog }: Policy) =>
  [...rules, ...dropped, ...(roles?.rules ?? [])].reduce((sum, rule) => {
    const target = catalog.target(rule.target);
    return sum + (target ? sizeOf(rule.pattern, channelOf(target, catalog.channels)) : 0);
  }, 0),
);

function withMarks(catalog: Catalog, target: Target, marks: Mark[]): Catalog {
  return {
    ...catalog,
    target: (name) => (name === target.name ? { ...target, marks } : catalog.target(name)),
  };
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

const roleWords = {
  ask: "The subject's roles make some of its calls ask each time.",
  refuse: "Calls that the subject's roles do not cover are refused.",
};

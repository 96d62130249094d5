/** What a list of rules and a target's marks say of one call. */
import type { ActionClass, OnEnd } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { type Channel, channelOf } from '../channel';
import type { Catalog } from './catalog';
import { admitsCatchAll, gravest, hasNeverMark, marksOn, type MarksOnPart } from './marks';
import type { Advice, CallPart, Finding, LoggedFacts, ParsedCall, ReadyCall, Rule } from './matcher';
import { isCatchAll } from './rule';

export type Decision = Permission | RuleRefusal;

export interface Permission extends ReadyCall {
  verdict: 'allow' | 'ask';
  channel: Channel;
  facts: LoggedFacts;
  /** Those that had a say in it. */
  rules: Rule[];
  class: ActionClass;
  onEnd: OnEnd;
  by?: string;
}

interface RuleRefusal extends Advice {
  verdict: 'refuse';
  reason: 'out_of_scope' | 'not_permitted';
  facts: LoggedFacts;
}

export function refusal(facts: LoggedFacts, reason: RuleRefusal['reason'], hint: string): RuleRefusal {
  return { verdict: 'refuse', reason, hint, facts };
}

type Targets = Pick<Catalog, 'target' | 'channels'>;

/** Where a rule of matcher version 1 has a say, the call is read as it was then. A subject's roles can mix versions. */
export function decide(rules: Rule[], call: ParsedCall, catalog: Targets): Decision {
  const isOlder = ({ matcher }: Rule) => matcher === 1;
  if (!call.inVersion1 || !rules.some(isOlder)) return decideAsRead(rules, call, catalog);
  const older = decideAsRead(rules, call.inVersion1(), catalog);
  const stands = rules.every(isOlder) || (older.verdict !== 'refuse' && older.rules.some(isOlder));
  if (stands) return older;
  return decideAsRead(
    rules.filter((rule) => !(isOlder(rule) && isCatchAll(rule.pattern))),
    call,
    catalog,
  );
}

function decideAsRead(rules: Rule[], call: ParsedCall, catalog: Targets): Decision {
  const target = catalog.target(call.target);
  if (target?.endpoint.channel !== call.channel)
    return refusal(call.facts, 'out_of_scope', `The target ${call.target} is gone. Request a new grant.`);
  if (call.uncoverable) return refusal(call.facts, 'out_of_scope', call.uncoverable);
  // Whatever a channel makes of a call, some rule has to cover it.
  if (call.parts.every(({ needsNoRule }) => needsNoRule))
    return refusal(call.facts, 'out_of_scope', 'The call has nothing in it that a rule could cover.');

  const channel = channelOf(target, catalog.channels);
  const named = rules.filter((rule) => rule.target === target.name && !isCatchAll(rule.pattern));
  const findings = call.parts.map((part) => examine(part, named, target, channel));
  const facts = channel.matcher.facts?.(call, findings) ?? call.facts;
  const never = findings.find(({ marks }) => marks.never)?.marks.never;
  if (never) {
    const hint = `An approver marked "${never.action}" as never on ${target.name}. No grant can permit it.`;
    return refusal(facts, 'not_permitted', hint);
  }

  let catchAlls: Rule[] = [];
  if (!findings.every(({ covered }) => covered)) {
    const hasStdin = channel.runsCommands && call.input;
    const granted = rules.filter(
      (rule) => rule.target === target.name && isCatchAll(rule.pattern) && (rule.stdin || !hasStdin),
    );
    if (granted.length === 0) {
      const advice = channel.matcher.advise(call, findings, target, named);
      return { verdict: 'refuse', reason: 'out_of_scope', ...advice, facts };
    }
    catchAlls = granted.filter((rule) => admitsCatchAll(target, rule.matcher));
    const hidden = hasNeverMark(target) ? channel.matcher.hiddenFromMarks?.(call, findings) : undefined;
    if (catchAlls.length === 0 || hidden) {
      const covers =
        catchAlls.length === 0 ? 'nothing there' : `no call with ${hidden ?? ''}, which could hide one`;
      const hint = `${target.name} has never marks, so ** covers ${covers}. Request a rule for what is needed.`;
      return refusal(facts, 'not_permitted', hint);
    }
  }

  const ready = channel.matcher.ready(call, findings, target);
  const applying = rulesApplying(findings, named, catchAlls);
  const asks =
    ready.asksBecause !== undefined ||
    findings.some(({ marks }) => marks.alwaysAsk) ||
    applying.some(({ mode }) => mode === 'ask');
  const by = applying.find((rule) => rule.by)?.by;
  const other = applying.find((rule) => rule.by && rule.by !== by)?.by;
  if (asks && other !== undefined) {
    const hint = `The rules that cover it name two approvers, ${by ?? ''} and ${other}. Make a call for each.`;
    return refusal(facts, 'out_of_scope', hint);
  }

  const actionClass = gravest([ready.class ?? 'read', ...findings.map((finding) => finding.class)]);
  const onEnd = statedOnEnd(findings, applying, catchAlls) ?? defaultOnEnd(asks, actionClass);
  // Not `...ready`: spreading it takes as long as all the rest of this function.
  const { action, respelled, warnings, asksBecause } = ready;
  const verdict = asks ? 'ask' : 'allow';
  return {
    verdict,
    channel,
    action,
    facts,
    rules: applying,
    class: actionClass,
    onEnd,
    by,
    respelled,
    warnings,
    asksBecause,
  };
}

interface Examined extends Finding {
  part: CallPart;
  marks: MarksOnPart;
  /** An `allow` rule covers it, or it needs none. Then `[otherwise]` rules have no say in it. */
  isAllowed: boolean;
}

function examine(part: CallPart, rules: Rule[], target: Target, channel: Channel): Examined {
  const found = rules.filter((rule) => part.matches(rule.pattern) && !part.ignores?.(rule));
  const isAllowed = isCoveredBy(
    part,
    found.filter(({ mode }) => mode === 'allow'),
  );
  const matching = isAllowed ? found.filter(({ otherwise }) => !otherwise) : found;
  const marks = marksOn(part, target, channel);
  const byPresets = matching.flatMap(({ pattern }) => pattern.preset?.class ?? []);
  const stated = marks.certainClass ?? (byPresets.length > 0 ? gravest(byPresets) : part.ownClass());
  return {
    part,
    marks,
    matching,
    isAllowed,
    covered: isCoveredBy(part, matching),
    class: marks.possibleClass ? gravest([stated, marks.possibleClass]) : stated,
    unclassed: stated === 'unclassed',
  };
}

function isCoveredBy(part: CallPart, matching: Rule[]): boolean {
  return part.needsNoRule === true || matching.some((rule) => rule.stdin || !part.readsStdin);
}

/** Another spelling must not take a call past an `ask` rule, so one that the call only resembles applies too. */
function rulesApplying(findings: Examined[], named: Rule[], catchAlls: Rule[]): Rule[] {
  const asking = named.filter(({ mode }) => mode === 'ask');
  const guardsOf = ({ part, matching }: Examined) =>
    part.guards?.(asking, matching) ?? asking.filter((rule) => part.resembles(rule.pattern, rule));
  const applying = new Set<Rule>();
  for (const finding of findings) {
    for (const rule of finding.matching) applying.add(rule);
    if (asking.length === 0) continue;
    for (const rule of guardsOf(finding)) if (!(rule.otherwise && finding.isAllowed)) applying.add(rule);
  }
  return [...applying, ...catchAlls];
}

/** One `cancel` wins. To `finish`, each part needs a rule that says so. */
function statedOnEnd(findings: Examined[], applying: Rule[], catchAlls: Rule[]): OnEnd | undefined {
  if (applying.some(({ onEnd }) => onEnd === 'cancel')) return 'cancel';
  const finishes = ({ onEnd }: Rule) => onEnd === 'finish';
  const isStated =
    catchAlls.length > 0
      ? catchAlls.some(finishes)
      : findings.every(({ part, matching }) => part.needsNoRule === true || matching.some(finishes));
  return isStated ? 'finish' : undefined;
}

/** A write that a person approved is safer finished than cut in half. */
export function defaultOnEnd(asks: boolean, actionClass: ActionClass): OnEnd {
  return asks && actionClass !== 'read' ? 'finish' : 'cancel';
}

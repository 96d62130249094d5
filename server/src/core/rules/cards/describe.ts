import type { ActionClass, Mark, RuleView, RuleViews } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import { type Channel, channelOf } from '../../channel';
import type { Catalog } from '../catalog';
import { defaultOnEnd } from '../decide';
import { isInside } from '../dropped';
import { gravest, hasNeverMark, patternOfMark } from '../marks';
import type { Rule } from '../matcher';
import type { Policy } from '../policy';
import { isCatchAll } from '../rule';
import { markWords, outcomeOf, type RuleOutcome } from './outcome';
import { examplesForClass, firstExamplesOf, tryExample } from './sample';

type Assessment = Pick<RuleView, 'class' | 'warnings'>;

/** What a card says of a grant's rules, and of those that were dropped from it. */
export function describePolicy(policy: Policy): RuleViews {
  const steps = describeInSteps(policy);
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** The same, with a pause after each rule, in which the caller can let other work run. */
export function* describeInSteps(policy: Policy): Generator<undefined, RuleViews> {
  const rules = [];
  for (const rule of policy.rules) {
    rules.push(viewOf(rule, policy));
    yield;
  }
  const excluded = [];
  for (const dropped of policy.dropped.filter(({ pattern }) => !isCatchAll(pattern))) {
    const target = policy.catalog.target(dropped.target);
    const channel = target && channelOf(target, policy.catalog.channels);
    const spared = policy.rules.filter(
      (kept) => channel && kept.target === dropped.target && isSpared(kept, dropped, channel),
    );
    excluded.push({ text: dropped.text, except: spared.map(({ text }) => text) });
    yield;
  }
  return { rules, ...(excluded.length > 0 && { excluded }) };
}

function isSpared(kept: Rule, dropped: Rule, channel: Channel): boolean {
  if (dropped.matcher === 1) return false;
  if (!dropped.otherwise || kept.mode === 'ask') return isInside(kept, dropped, channel);
  return channel.ruleWording.mayOverlap?.(kept.pattern, dropped.pattern) ?? true;
}

/** What the card would say of a rule in a new request for `rules`, which must include it. */
export function describeRule(rule: Rule, catalog: Catalog, rules = [rule]): RuleView {
  return viewOf(rule, { catalog, rules, dropped: [] });
}

function viewOf(rule: Rule, policy: Policy): RuleView {
  const target = policy.catalog.target(rule.target);
  const channel = target && channelOf(target, policy.catalog.channels);
  const {
    verdict,
    exceptions,
    around,
    warnings = [],
  }: RuleOutcome = channel
    ? outcomeOf(rule, policy, target, channel)
    : { verdict: 'refuse', exceptions: [], around: [rule] };
  const assessment: Assessment = channel
    ? assess(rule, target, channel)
    : { class: 'unclassed', warnings: ['The target is gone.'] };
  const asks = rule.mode === 'ask' || verdict === 'ask';
  const stated = around.flatMap(({ onEnd }) => onEnd ?? []);
  const by = around.find((other) => other.by)?.by;
  return {
    text: rule.text,
    mode: rule.mode,
    target: rule.target,
    words: wordsOf(rule, channel),
    class: assessment.class,
    asks,
    ...(verdict === 'refuse' && { refused: true }),
    ...(exceptions.length > 0 && { exceptions }),
    warnings: [...new Set([...assessment.warnings, ...warnings, ...exceptions.map(({ words }) => words)])],
    on_end: stated.includes('cancel') ? 'cancel' : (stated[0] ?? defaultOnEnd(asks, assessment.class)),
    ...(by && { by }),
  };
}

function wordsOf({ pattern, stdin, otherwise }: Rule, channel: Channel | undefined): string {
  const input = stdin ? ', with input from the agent' : '';
  if (isCatchAll(pattern)) return `Anything that no other rule covers, shown in full each time${input}`;
  const words = (channel?.ruleWording.words(pattern) ?? pattern.text) + input;
  return otherwise ? `${words}, where no allow rule covers the call` : words;
}

/** What the rule's calls do to the target, from examples that go through the real decision. */
function assess(rule: Rule, target: Target, channel: Channel): Assessment {
  const { pattern } = rule;
  const wording = channel.ruleWording;
  /** The rule's answers to those of the examples that it lets through. */
  const permissionsFor = (examples: string[], on: Target) =>
    examples.flatMap((example) => tryExample(rule, example, on, channel) ?? []);

  const { examples, isPartial: isPartlyTried } = examplesForClass(rule, target, channel);
  const permissions = permissionsFor(examples, target);
  // Those that name something which the rule would cover, were the mark not there.
  const marks = target.marks.filter((mark) => {
    const marked = patternOfMark(mark, target, channel);
    const named = isCatchAll(marked) ? [] : firstExamplesOf(marked, target, channel);
    return permissionsFor(named, { ...target, marks: [] }).length > 0;
  });
  const isOpen = isCatchAll(pattern) || wording.breadth?.(pattern) === 'open';
  const actionClass = gravest([
    ...permissions.map((permission) => permission.class),
    ...marks.flatMap(({ as }): ActionClass[] => (as === 'never' || as === 'always-ask' ? [] : [as])),
    permissions.length === 0 || isPartlyTried || isOpen ? 'unclassed' : 'read',
  ]);

  const unmarked = hasNeverMark(target) ? ', except what could be marked never' : '';
  const breadth = isCatchAll(pattern)
    ? [`The catch-all lets the agent ask for anything on the whole target${unmarked}.`]
    : (wording.warnings?.(rule, target) ?? []);
  const warnings = [...breadth, ...marks.flatMap(markWarning)];
  if (permissions.length === 0 && !isPartlyTried) warnings.push(refusedWarning(rule, target));
  if (target.production && actionClass !== 'read' && wording.productionWarning)
    warnings.push(wording.productionWarning);
  if (rule.mode === 'allow') warnings.push(...permissions.flatMap(({ asksBecause }) => asksBecause ?? []));
  return { class: actionClass, warnings };
}

function refusedWarning({ pattern }: Rule, target: Target): string {
  if (!hasNeverMark(target)) return 'No call fits this rule.';
  return isCatchAll(pattern)
    ? 'The target has never marks, so this rule covers nothing.'
    : 'The target marks this as never, so such calls are refused.';
}

function markWarning(mark: Mark): string[] {
  if (mark.as === 'never' || mark.as === 'always-ask') return [markWords(mark)];
  return mark.as === 'irreversible' ? [`It covers "${mark.action}", which is marked irreversible.`] : [];
}

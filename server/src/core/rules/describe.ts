import type { ActionClass, Mark, RuleView, RuleViews } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import type { Catalog } from './catalog';
import { defaultOnEnd, type Permission } from './decision';
import { isInside } from './dropped';
import { coversEveryPath } from '../../channels/http/rules/route';
import { admitsCatchAll, gravest, scopeOfMark } from './marks';
import { markWords, outcomeOf, unclassedWrites, type Outcome } from './outcome';
import type { Policy } from './policy';
import { unbounded } from './presets/bind';
import { routesIn, type Rule, type Scope } from './rule';
import { examplesOf, firstExamplesOf, tryExample } from './sample';
import { outsideReads } from '../../channels/ssh/rules/decide';
import { runsCommands } from '../../channels/ssh/rules/resemble';
import { wordsOf } from './words';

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
  for (const dropped of policy.dropped.filter(({ scope }) => scope.kind !== 'rest')) {
    const spared = policy.rules.filter(
      (kept) => dropped.matcher > 1 && kept.target === dropped.target && isInside(kept, dropped),
    );
    excluded.push({ text: dropped.text, except: spared.map(({ text }) => text) });
    yield;
  }
  return { rules, ...(excluded.length > 0 && { excluded }) };
}

/** What the card would say of a rule in a new request for `rules`, which must include it. */
export function describeRule(rule: Rule, catalog: Catalog, rules = [rule]): RuleView {
  return viewOf(rule, { catalog, rules, dropped: [] });
}

function viewOf(rule: Rule, policy: Policy): RuleView {
  const target = policy.catalog.target(rule.target);
  const { verdict, exceptions, around }: Outcome = target
    ? outcomeOf(rule, policy, target)
    : { verdict: 'refuse', exceptions: [], around: [rule] };
  const assessment: Assessment = target
    ? assess(rule, target)
    : { class: 'unclassed', warnings: ['The target is gone.'] };
  const asks = rule.mode === 'ask' || verdict === 'ask';
  const stated = around.flatMap(({ onEnd }) => onEnd ?? []);
  const by = around.find((other) => other.by)?.by;
  return {
    text: rule.text,
    mode: rule.mode,
    target: rule.target,
    words: wordsOf(rule.scope) + (rule.stdin ? ', with input from the agent' : ''),
    class: assessment.class,
    asks,
    ...(verdict === 'refuse' && { refused: true }),
    ...(exceptions.length > 0 && { exceptions }),
    warnings: [...new Set([...assessment.warnings, ...exceptions.map(({ words }) => words)])],
    on_end: stated.includes('cancel') ? 'cancel' : (stated[0] ?? defaultOnEnd(asks, assessment.class)),
    ...(by && { by }),
  };
}

/** What the rule's calls do to the target, from examples that go through the real decision. */
function assess(rule: Rule, target: Target): Assessment {
  const permissions = permissionsFor(rule, rule.scope, target);
  const marks = target.marks.filter((mark) => reaches(rule, mark, target));
  const isPartlyTried = firstExamplesOf(rule.scope, target).length < examplesOf(rule.scope, target).length;
  const actionClass = gravest([
    ...permissions.map((permission) => permission.class),
    ...marks.flatMap(({ as }): ActionClass[] => (as === 'never' || as === 'always-ask' ? [] : [as])),
    permissions.length === 0 || isPartlyTried || isOpenEnded(rule.scope) ? 'unclassed' : 'read',
  ]);

  const warnings = [...breadthWarnings(rule), ...marks.flatMap(markWarning)];
  if (permissions.length === 0 && !isPartlyTried) warnings.push(refusedWarning(rule, target));
  if (target.production && target.endpoint.channel === 'ssh') {
    if (actionClass !== 'read') warnings.push(outsideReads);
  } else if (
    target.production &&
    rule.mode === 'allow' &&
    permissions.some((call) => call.verdict === 'ask' && call.class === 'unclassed')
  ) {
    warnings.push(unclassedWrites);
  }
  return { class: actionClass, warnings };
}

/** The rule's answers to those examples of the scope that it lets through. */
function permissionsFor(rule: Rule, scope: Scope, target: Target): Permission[] {
  return firstExamplesOf(scope, target).flatMap((example) => tryExample(rule, example, target) ?? []);
}

/** True if the rule would cover some of what the mark names, were the mark not there. */
function reaches(rule: Rule, mark: Mark, target: Target): boolean {
  const scope = scopeOfMark(mark, target);
  return scope.kind !== 'rest' && permissionsFor(rule, scope, { ...target, marks: [] }).length > 0;
}

function isOpenEnded(scope: Scope): boolean {
  return scope.kind === 'rest' || (scope.kind === 'command' && scope.open);
}

function refusedWarning({ scope }: Rule, target: Target): string {
  if (admitsCatchAll(target)) return 'No call fits this rule.';
  return scope.kind === 'rest'
    ? 'The target has never marks, so this rule covers nothing.'
    : 'The target marks this as never, so such calls are refused.';
}

function markWarning(mark: Mark): string[] {
  if (mark.as === 'never' || mark.as === 'always-ask') return [markWords(mark)];
  return mark.as === 'irreversible' ? [`It covers "${mark.action}", which is marked irreversible.`] : [];
}

/** What makes a rule wider than it may look. */
function breadthWarnings(rule: Rule): string[] {
  const { scope } = rule;
  const warnings: string[] = [];
  if (scope.kind === 'rest')
    warnings.push('The catch-all lets the agent ask for anything on the whole target.');
  if (routesIn(scope).some(coversEveryPath)) {
    warnings.push('A wildcard covers the whole target. Even reads can expose secrets and personal data.');
  }
  if (routesIn(scope).some(({ method }) => method === '*'))
    warnings.push('It covers every method, DELETE too.');
  if (
    routesIn(scope).some(({ method, template, actions }) => method === 'POST' && template === '/' && !actions)
  ) {
    warnings.push('On an API that is all POST /, this covers every action. Add action=Name to narrow it.');
  }
  if (scope.kind === 'command' && scope.open)
    warnings.push('The last ** permits any arguments, options too.');
  if (scope.kind === 'command' && runsCommands(scope, rule.stdin)) {
    warnings.push('The agent may be able to choose which program this runs.');
  }
  if (scope.kind === 'preset') {
    const open = [...scope.values].filter(([, value]) => value === unbounded || value === '/');
    // An age left open is usual, and the rule's words already say so.
    const names = open
      .map(([name]) => name)
      .filter((name) => scope.preset.parameters?.[name]?.kind !== 'age');
    warnings.push(...names.map((name) => `It covers every ${name} on the target.`));
    if (scope.sudo) warnings.push('Its commands may run as root, through sudo -n.');
  }
  return warnings;
}

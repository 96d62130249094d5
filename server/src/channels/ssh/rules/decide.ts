import type { ActionClass, RuleText } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import { quoted } from '../../../core/rules/catalog';
import { closest, forbid, forbidCatchAll, permit, refuse, sharedStart } from '../../../core/rules/decision';
import type { Decision, Refusal } from '../../../core/rules/decision';
import { oncePer } from '../../../core/rules/lookup';
import { admitsCatchAll, classOf, gravest, standingOf, type Standing } from '../../../core/rules/marks';
import {
  knowsProgram,
  matchPreset,
  presetObjection,
  resemblesPreset,
} from '../../../core/rules/presets/match';
import { filterObjection, isFilter, isRead } from '../../../core/rules/presets/reads';
import type { Rule } from '../../../core/rules/rule';
import type { SshCall } from './call';
import { isExactCommand, matchCommand, roughWords } from './pattern';
import { hasOtherSpellings, mentionsCommand, mentionsIn, resemblesCommand } from './resemble';
import { printSteps, printWords, type Step } from './shell';

/** What rules and marks say of one step. */
interface Finding {
  step: Step;
  rules: Rule[];
  /** It needs no rule. */
  free: boolean;
  /** It could read the call's stdin. */
  fed: boolean;
  covered: boolean;
  standing: Standing;
  class: ActionClass;
}

export const outsideReads = 'This command is outside the read presets, on production.';

/** `rules` are those on the target. */
export function decideSsh(rules: Rule[], call: SshCall, target: Target): Decision {
  const findings = call.steps.map((step) => examine(step, rules, call, target));
  const standings = call.obstacle ? [standingOfText(call, target)] : findings.map(({ standing }) => standing);
  const never = standings.find((standing) => standing.never)?.never;
  if (never) return forbid(call.facts, target.name, never);

  const covered = !call.obstacle && findings.every((finding) => finding.covered);
  const catchAlls = covered
    ? []
    : rules.filter((rule) => rule.scope.kind === 'rest' && (rule.stdin || !call.stdin));
  if (!covered && catchAlls.length === 0) return explain(rules, call, findings, target);
  if (!covered && !admitsCatchAll(target)) return forbidCatchAll(call.facts, target.name);

  const actionClass = call.obstacle
    ? gravest(['unclassed', ...standings.map((standing) => classOf(standing, 'unclassed'))])
    : gravest(findings.map((finding) => finding.class));
  const matching = findings.flatMap((finding) => [...finding.rules, ...guardsOf(finding, rules)]);
  const command = covered ? printSteps(call.steps) : call.command;
  return permit({
    action: { channel: 'ssh', target: target.name, command, ...(call.stdin && { input: call.stdin }) },
    rules: [...new Set([...matching, ...catchAlls])],
    parts: covered ? findings.filter(({ free }) => !free).map((finding) => finding.rules) : [catchAlls],
    insists: standings.some((standing) => standing.alwaysAsk),
    class: actionClass,
    warnings: [
      ...(target.production && actionClass !== 'read' ? [outsideReads] : []),
      ...(covered ? [] : ['Only the catch-all covers this command. It goes to the remote shell as written.']),
    ],
    facts: call.facts,
  });
}

export function covers({ scope }: Rule, step: Step): boolean {
  if (scope.kind === 'command') return matchCommand(scope, step);
  return scope.kind === 'preset' && matchPreset(scope, step);
}

function examine(step: Step, all: Rule[], call: SshCall, target: Target): Finding {
  const rules = all.filter((rule) => covers(rule, step));
  const free = isFilter(step);
  const fed = call.stdin !== undefined && step.joint !== '|';
  const standing = standingOf(target, {
    matches: (scope) => scope.kind === 'command' && matchCommand(scope, step),
    resembles: (scope) => scope.kind === 'command' && resemblesCommand(scope, step.words),
  });
  const classes = rules.flatMap(({ scope }) => (scope.kind === 'preset' ? (scope.preset.class ?? []) : []));
  if (classes.length === 0 && !free && !isRead(step)) classes.push('unclassed');
  const covered = free || rules.some((rule) => rule.stdin || !fed);
  return { step, rules, free, fed, covered, standing, class: classOf(standing, gravest(classes)) };
}

/** Another spelling must not take a step past an ask rule, unless a rule names that very step. */
function guardsOf({ step, rules }: Finding, all: Rule[]): Rule[] {
  if (rules.some(({ scope }) => scope.kind === 'command' && isExactCommand(scope))) return [];
  return all.filter((rule) => rule.mode === 'ask' && resembles(rule, step));
}

/** True if the step may be another spelling of what the rule names. */
export function resembles({ scope, matcher }: Rule, step: Step): boolean {
  if (scope.kind !== 'command') return scope.kind === 'preset' && matcher > 1 && resemblesPreset(scope, step);
  // `ls /tmp` is no spelling of `ls`, but `sudo reboot` is one of `reboot`.
  const isRunIndirectly = matcher > 1 && step.words[0] !== scope.words[0];
  return (hasOtherSpellings(scope) || isRunIndirectly) && resemblesCommand(scope, step.words);
}

export const mentionsOf = oncePer(({ command, asWritten }: SshCall) =>
  mentionsIn(asWritten ? roughWords(command) : [command]),
);

function standingOfText(call: SshCall, target: Target): Standing {
  return standingOf(target, {
    matches: () => false,
    resembles: (scope) => scope.kind === 'command' && mentionsCommand(scope, mentionsOf(call)),
  });
}

function explain(rules: Rule[], call: SshCall, findings: Finding[], target: Target): Refusal {
  const uncovered = findings.filter((finding) => !finding.covered);
  const [first] = uncovered;
  if (!first) {
    const hint = `No rule covers a command with ${call.obstacle ?? ''}. Use plain words, and quote patterns.`;
    const catchAll: RuleText = { text: `${target.name} ${call.stdin ? '[stdin] ' : ''}**`, mode: 'ask' };
    return refuse(call.facts, hint, admitsCatchAll(target) ? { missing: [catchAll] } : {});
  }
  const { step } = first;
  const nearest = first.rules[0] ?? closest(rules, (rule) => nearness(rule, step));
  const why = first.rules.length > 0 ? 'its rule lacks the option [stdin]' : objection(nearest, step);
  const missing = new Map(uncovered.map(ruleFor(target)).map((rule) => [rule.text, rule]));
  return refuse(call.facts, `No rule covers ${quoted(step.words[0] ?? '')} here${why ? `: ${why}` : ''}.`, {
    ...(nearest && { nearest: nearest.text }),
    missing: [...missing.values()],
  });
}

const wordsOf = oncePer(({ words }: Step) => new Set(words));

/** For a step that no rule covers. */
function nearness({ scope }: Rule, step: Step): number {
  if (scope.kind === 'preset') return knowsProgram(scope, step) ? 2.5 : 0.1;
  if (scope.kind !== 'command') return 0;
  const shared = scope.words.filter((word) => wordsOf(step).has(word)).length;
  return 0.1 + sharedStart(scope.words, step.words) + shared / (scope.words.length + 1);
}

function objection(nearest: Rule | undefined, step: Step): string | undefined {
  const byPreset = nearest?.scope.kind === 'preset' ? presetObjection(nearest.scope, step) : undefined;
  return filterObjection(step) ?? byPreset;
}

function ruleFor(target: Target): (finding: Finding) => RuleText {
  return (finding) => ({
    text: `${target.name} ${finding.fed ? '[stdin] ' : ''}${printWords(finding.step)}`,
    mode: finding.class === 'read' ? 'allow' : 'ask',
  });
}

/** What an agent is told of a command that no rule covers: what is in the way, and which rules to request. */
import { quoted } from '../../../core/rules/catalog';
import { hasNeverMark } from '../../../core/rules/marks';
import type { Advice, Finding, Rule } from '../../../core/rules/matcher';
import type { Mode, RuleText } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import { closest, sharedStart } from '../../matching';
import { bindWithoutBounds, type BoundPreset } from '../../preset-settings';
import { printWords, type Step } from '../../shell-words';
import { matchPreset } from '../presets/match';
import { triage } from '../presets/triage';
import type { SshCall } from './call';
import { comparedWords, nearestOf } from './nearest';
import { exactAction, isExactCommand, patternAsWritten, type SshPattern } from './pattern';

type SshRule = Rule<SshPattern>;

export function advise(
  call: SshCall,
  findings: Finding<SshPattern>[],
  target: Target,
  rules: SshRule[],
): Advice {
  if (call.asWritten) return adviseAsWritten(call, target, rules);
  const uncovered = call.steps.flatMap((step, at) => {
    const finding = findings[at];
    return finding?.covered === false
      ? { ...finding, step, onePath: call.withOnePath?.[at], stdin: call.parts[at]?.readsStdin }
      : [];
  });
  // A cd or an echo often lacks a rule only because of another command, which is then the one to name.
  const [first, ...rest] = uncovered.toSorted((a, b) => lateness(a.step) - lateness(b.step));
  const others = rest.filter(({ step }) => step !== first?.step && !step.isForLaterCommand);
  if (!first) {
    return {
      hint: `No rule covers a command with ${call.obstacle ?? ''}. ${call.wayRound ?? ''}`,
      ...(!hasNeverMark(target) && { missing: [ruleFor(target, '**', { stdin: call.input !== undefined })] }),
    };
  }
  const { step, onePath = step, matching } = first;
  const [nearest, why] = matching[0]
    ? [matching[0], 'its rule lacks the option [stdin]']
    : nearestOf(rules, step, onePath);
  const missing = uncovered.map((each) =>
    ruleFor(target, each.step.action?.() ?? exactAction(each.step), {
      mode: each.class === 'read' ? 'allow' : 'ask',
      stdin: each.stdin,
      // Or it would also make the lines ask in which it needs no rule.
      otherwise: each.class !== 'read' && each.step.isForLaterCommand,
    }),
  );
  const mayOffer = !call.input && !uncovered.some((each) => each.step.obstacle);
  const offer = mayOffer
    ? triageOffer(
        uncovered.map((each) => each.step),
        nearest?.pattern,
      )
    : undefined;
  const sentences = [
    `No rule covers ${nameOf(step, call)} here${why ? `: ${why}` : ''}.`,
    others.length > 0 && `Also not covered: ${listOf(others.map((each) => nameOf(each.step, call)))}.`,
    offer,
  ];
  return {
    hint: sentences.filter(Boolean).join(' '),
    ...(offer && { offer }),
    ...(nearest && { nearest: nearest.text }),
    missing: [...new Map(missing.map((rule) => [rule.text, rule])).values()],
  };
}

function adviseAsWritten({ command, input }: SshCall, target: Target, rules: SshRule[]): Advice {
  // A rule is trimmed, and reads a first @ as a preset and a first [ as options.
  const fitsRule = !/^[\s@[]|\s$|\p{C}/u.test(command) && isExactCommand(patternAsWritten(command));
  const given = command.split(' ');
  const nearest = closest(rules, ({ pattern }) => sharedStart(pattern.text.split(' '), given));
  const hint = `${target.name} has no POSIX shell, so a rule covers only a command that is written just as it is.`;
  const wanted = ruleFor(target, fitsRule ? command : '**', { stdin: input !== undefined });
  return {
    hint: input ? `${hint} Input also needs the option [stdin].` : hint,
    ...(nearest && { nearest: nearest.text }),
    ...((fitsRule || !hasNeverMark(target)) && { missing: [wanted] }),
  };
}

function ruleFor(
  target: Target,
  action: string,
  { mode = 'ask', stdin, otherwise }: { mode?: Mode; stdin?: boolean; otherwise?: boolean },
): RuleText {
  const options = [otherwise && 'otherwise', stdin && 'stdin'].filter(Boolean).join();
  return { text: `${target.name} ${options && `[${options}] `}${action}`, mode };
}

const programOf = ({ words }: Step) => comparedWords(words)[0] ?? '';

/** Its program, or all its words where the call runs that program again. */
function nameOf(step: Step, { steps }: SshCall): string {
  const isOnlyOne = [...new Set(steps)].filter((other) => programOf(other) === programOf(step)).length === 1;
  return quoted(isOnlyOne ? programOf(step) : printWords(step));
}

const lateness = (step: Step) => Number('obstacle' in step) + Number(step.words[0] === 'cd');

const mostListed = 3;

function listOf(all: string[]): string {
  const names = [...new Set(all)];
  const more = names.length > mostListed ? ` and ${names.length - mostListed} more` : '';
  return names.slice(0, mostListed).join(', ') + more;
}

const whole = bindWithoutBounds(triage);

/** Names @triage with the settings that it would need, if it covers all the steps. It has every built-in read. */
function triageOffer(steps: Step[], nearest?: SshPattern): string | undefined {
  const covers = (bound: BoundPreset) => steps.every((step) => matchPreset(bound, step));
  if (!covers(whole)) return undefined;
  const granted = nearest?.kind === 'preset' && nearest.preset.name === triage.name ? nearest : undefined;
  /** No bounds, but for this one setting as it is granted, or left out. */
  const without = (name: string) =>
    new Map([
      ...[...whole.values].filter(([other]) => other !== name),
      ...[...(granted?.values ?? [])].filter(([other]) => other === name),
    ]);
  const needed = [
    ...[...whole.values.keys()]
      .filter((name) => !covers({ ...whole, values: without(name) }))
      .map((name) => `${name}=`),
    ...(covers({ ...whole, sudo: granted?.sudo ?? false }) ? [] : ['sudo=yes']),
  ];
  if (granted)
    return needed.length > 0
      ? `For more reads like this, request @triage with ${needed.join(' and ')} to suit them.`
      : undefined;
  const settings = needed.length > 0 ? `, with ${needed.join(' and ')},` : '';
  return `The preset @triage${settings} covers ${steps.length > 1 ? 'these' : 'this'} and most other reads.`;
}

import type { Matcher, Advice, Finding, Rule } from '../../../core/rules/matcher';
import { type CurfewError, invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import { printSteps, printWords, type Step } from '../../shell-words';
import type { SshCall } from './call';
import { examples, liesInside } from './compare';
import { isExactCommand, parseCommandPattern, patternAsWritten, type SshPattern } from './pattern';
import type { SshAction } from '../schema';
import { quoted } from '../../../core/rules/catalog';
import { oncePer } from '../../../core/rules/lookup';
import { admitsCatchAll } from '../../../core/rules/marks';
import type { Mode, RuleText } from '../../../protocol/rule';
import { closest, sharedStart } from '../../matching';
import { knowsProgram, presetObjection } from '../presets/match';
import { filterObjection } from '../presets';

export const outsideReads = 'This command is outside the read presets, on production.';

export const matcher: Matcher<{ call: SshCall; action: SshAction; pattern: SshPattern }> = {
  parsePattern(action, target, use) {
    if (target.no_posix_shell) {
      const pattern = patternAsWritten(action.trim());
      if (use === 'rule' && !isExactCommand(pattern)) throw notExact(target);
      return pattern;
    }
    if (/^(GET|HEAD|POST|PUT|PATCH|DELETE) \//.test(action))
      throw invalid(`${target.name} is an SSH target.`, 'Give a command, or name an HTTP target.');
    return parseCommandPattern(action);
  },

  ready({ target, input, steps, obstacle, asWritten, command: submitted }, findings, { production }) {
    const isCovered = findings.every(({ covered }) => covered);
    // Quoted anew, so that the remote shell reads the very words that the rules matched.
    const command = isCovered && !asWritten ? printSteps(steps) : submitted;
    const mayChange = obstacle !== undefined || findings.some((finding) => finding.class !== 'read');
    const where = asWritten ? 'host' : 'remote shell';
    return {
      action: { channel: 'ssh', target, command, ...(asWritten && { asWritten }), ...(input && { input }) },
      respelled: command === submitted ? undefined : command,
      // Not even a `**` marked as a read says what an unreadable command does.
      class: obstacle === undefined ? 'read' : 'unclassed',
      warnings: [
        ...(production && mayChange ? [outsideReads] : []),
        ...(isCovered ? [] : [`Only the catch-all covers this command. It goes to the ${where} as written.`]),
      ],
    };
  },

  advise,
  liesInside,
  examples,
  harmlessAction: 'true',
};

export function notExact({ name }: Target): CurfewError {
  return invalid(
    `${name} has no POSIX shell, so its rules take no wildcard or preset.`,
    `Name each command exactly, or ask for ${name} ** to have a person approve each one.`,
  );
}

type SshRule = Rule<SshPattern>;

/** What an agent is told of a command that no rule covers. */
function advise(call: SshCall, findings: Finding<SshPattern>[], target: Target, rules: SshRule[]): Advice {
  if (call.asWritten) return adviseAsWritten(call, target, rules);
  const uncovered = call.steps.flatMap((step, at) => {
    const finding = findings[at];
    return finding?.covered === false ? { ...finding, step, stdin: call.parts[at]?.readsStdin } : [];
  });
  const [first] = uncovered;
  if (!first) {
    return {
      hint: `No rule covers a command with ${call.obstacle ?? ''}. Use plain words, and quote patterns.`,
      ...(admitsCatchAll(target) && { missing: [ruleFor(target, call.input !== undefined, '**')] }),
    };
  }
  const { step, matching } = first;
  const nearest = matching[0] ?? closest(rules, (rule) => nearness(rule, step));
  const why = matching.length > 0 ? 'its rule lacks the option [stdin]' : objection(nearest, step);
  const missing = uncovered.map((each) =>
    ruleFor(target, each.stdin, printWords(each.step), each.class === 'read' ? 'allow' : 'ask'),
  );
  return {
    hint: `No rule covers ${quoted(step.words[0] ?? '')} here${why ? `: ${why}` : ''}.`,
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
  const wanted = ruleFor(target, input !== undefined, fitsRule ? command : '**');
  return {
    hint: input ? `${hint} Input also needs the option [stdin].` : hint,
    ...(nearest && { nearest: nearest.text }),
    ...((fitsRule || admitsCatchAll(target)) && { missing: [wanted] }),
  };
}

function ruleFor(target: Target, stdin: boolean | undefined, action: string, mode: Mode = 'ask'): RuleText {
  return { text: `${target.name} ${stdin ? '[stdin] ' : ''}${action}`, mode };
}

const wordsOf = oncePer(({ words }: Step) => new Set(words));

/** For a step that no rule covers. */
function nearness({ pattern }: SshRule, step: Step): number {
  if (pattern.kind === 'preset') return knowsProgram(pattern, step) ? 2.5 : 0.1;
  const shared = pattern.words.filter((word) => wordsOf(step).has(word)).length;
  return 0.1 + sharedStart(pattern.words, step.words) + shared / (pattern.words.length + 1);
}

function objection(nearest: SshRule | undefined, step: Step): string | undefined {
  const byPreset = nearest?.pattern.kind === 'preset' ? presetObjection(nearest.pattern, step) : undefined;
  return filterObjection(step) ?? byPreset;
}

/** How one command of a call is compared with rules and marks. */
import type { CallPart, Rule } from '../../../core/rules/matcher';
import type { Step } from '../../shell-words';
import { matchPreset, resemblesPreset } from '../presets/match';
import { isFilter, isRead } from '../presets';
import { isExactCommand, matchCommand, roughWords, type SshPattern } from './pattern';
import { hasOtherSpellings, type Mentions, mentionsCommand, mentionsIn, resemblesCommand } from './resemble';

/** One command of a list or a pipeline, as matcher version 1 reads it. For later versions, see `habits/usage.ts`. */
export function stepPart(step: Step, hasStdin: boolean): CallPart<SshPattern> {
  const needsNoRule = isFilter(step);
  let reads: boolean | undefined;
  return {
    needsNoRule,
    readsStdin: hasStdin && step.joint !== '|',
    matches: (pattern) =>
      pattern.kind === 'command' ? matchCommand(pattern, step) : matchPreset(pattern, step),
    resembles: (pattern, rule) =>
      rule ? resemblesRule(rule, step) : pattern.kind === 'command' && resemblesCommand(pattern, step.words),
    ownClass: () => (needsNoRule || (reads ??= isRead(step)) ? 'read' : 'unclassed'),
    guards: (asking, matching) =>
      namesExactly(matching) ? [] : asking.filter((rule) => resemblesRule(rule, step)),
  };
}

/** If a rule names this very command, an ask rule for one that only looks like it does not apply. */
export function namesExactly(matching: Rule<SshPattern>[]): boolean {
  return matching.some(({ pattern }) => pattern.kind === 'command' && isExactCommand(pattern));
}

export function resemblesRule({ pattern, matcher }: Rule<SshPattern>, step: Step): boolean {
  if (pattern.kind === 'preset') return matcher > 1 && resemblesPreset(pattern, step);
  // `ls /tmp` is no spelling of `ls`, but `sudo reboot` is one of `reboot`.
  const isRunIndirectly = matcher > 1 && step.words[0] !== pattern.words[0];
  return (hasOtherSpellings(pattern) || isRunIndirectly) && resemblesCommand(pattern, step.words);
}

/** A command that is more than plain words, such as one with `$(…)`. No rule matches it. */
export function unreadPart(command: string, split = (text: string) => [text]): CallPart<SshPattern> {
  let mentions: Mentions | undefined;
  return {
    matches: () => false,
    resembles: (pattern) =>
      pattern.kind === 'command' && mentionsCommand(pattern, (mentions ??= mentionsIn(split(command)))),
    ownClass: () => 'unclassed',
    guards: () => [],
  };
}

/**
 * A command for a target with no POSIX shell, such as Windows or a router. Curfew cannot tell how that host splits it
 * into words, so a rule matches one exact text, and that text is what is sent.
 */
export function asWrittenPart(command: string, hasStdin: boolean): CallPart<SshPattern> {
  return {
    ...unreadPart(command, roughWords),
    matches: ({ kind, text }) => kind === 'command' && text === command,
    ignores: (rule) => hasStdin && !rule.stdin,
  };
}

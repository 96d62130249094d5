/**
 * Commands for a target with no POSIX shell, such as Windows or a router. Curfew cannot tell how that host splits a
 * command into words, so a rule covers one exact text, and that text is what is sent.
 */
import type { RuleText } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import {
  closest,
  type Decision,
  forbid,
  forbidCatchAll,
  permit,
  refuse,
  sharedStart,
} from '../../../core/rules/decision';
import { admitsCatchAll, classOf, standingOf } from '../../../core/rules/marks';
import type { Rule } from '../../../core/rules/rule';
import type { SshCall } from './call';
import { mentionsOf, outsideReads } from './decide';
import { isExactCommand, patternAsWritten } from './pattern';
import { mentionsCommand } from './resemble';

/** `rules` are those on the target. */
export function decideAsWritten(rules: Rule[], call: SshCall, target: Target): Decision {
  const { command, stdin, facts } = call;
  const standing = standingOf(target, {
    matches: (scope) => scope.text === command,
    resembles: (scope) => scope.kind === 'command' && mentionsCommand(scope, mentionsOf(call)),
  });
  if (standing.never) return forbid(facts, target.name, standing.never);

  const usable = rules.filter((rule) => rule.stdin || !stdin);
  const exact = usable.filter((rule) => namesExactly(rule, call));
  const covering = exact.length > 0 ? exact : usable.filter(({ scope }) => scope.kind === 'rest');
  if (covering.length === 0) return explain(rules, call, target);
  if (exact.length === 0 && !admitsCatchAll(target)) return forbidCatchAll(facts, target.name);

  const actionClass = classOf(standing, 'unclassed');
  return permit({
    action: { channel: 'ssh', target: target.name, command, asWritten: true, ...(stdin && { input: stdin }) },
    rules: covering,
    parts: [covering],
    insists: standing.alwaysAsk,
    class: actionClass,
    warnings: [
      ...(target.production && actionClass !== 'read' ? [outsideReads] : []),
      ...(exact.length > 0
        ? []
        : ['Only the catch-all covers this command. It goes to the host as written.']),
    ],
    facts,
  });
}

export function namesExactly({ scope }: Rule, call: SshCall): boolean {
  return call.asWritten === true && scope.kind === 'command' && scope.text === call.command;
}

function explain(rules: Rule[], { command, stdin, facts }: SshCall, target: Target): Decision {
  // A rule is trimmed, and reads a first @ as a preset and a first [ as options.
  const fitsRule = !/^[\s@[]|\s$|\p{C}/u.test(command) && isExactCommand(patternAsWritten(command));
  const wanted: RuleText = {
    text: `${target.name} ${stdin ? '[stdin] ' : ''}${fitsRule ? command : '**'}`,
    mode: 'ask',
  };
  const given = command.split(' ');
  const nearest = closest(rules, ({ scope }) => sharedStart(scope.text.split(' '), given));
  const hint = `${target.name} has no POSIX shell, so a rule covers only a command that is written just as it is.`;
  return refuse(facts, stdin ? `${hint} Input also needs the option [stdin].` : hint, {
    ...(nearest && { nearest: nearest.text }),
    ...((fitsRule || admitsCatchAll(target)) && { missing: [wanted] }),
  });
}

import { hasNeverMark } from '../../../core/rules/marks';
import type { Matcher } from '../../../core/rules/matcher';
import { type CurfewError, invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import type { SshAction } from '../schema';
import { advise } from './advice';
import type { SshCall } from './call';
import { examples, liesInside } from './compare';
import { hiddenFromMarks } from './hidden';
import { isExactCommand, parseCommandPattern, patternAsWritten, type SshPattern } from './pattern';

export const outsideReads = 'This command is outside the read presets, on production.';

export const matcher: Matcher<{ call: SshCall; action: SshAction; pattern: SshPattern }> = {
  parsePattern(action, target, use, version) {
    if (target.no_posix_shell) {
      const pattern = patternAsWritten(action.trim());
      if (use === 'rule' && !isExactCommand(pattern)) throw notExact(target);
      return pattern;
    }
    if (/^(GET|HEAD|POST|PUT|PATCH|DELETE) \//.test(action))
      throw invalid(`${target.name} is an SSH target.`, 'Give a command, or name an HTTP target.');
    return parseCommandPattern(action, version);
  },

  ready(call, findings, host) {
    const { target, input, obstacle, asWritten, command: submitted } = call;
    const isCovered = findings.every(({ covered }) => covered);
    // Quoted anew, so that the remote shell reads the very words that rules and marks were compared with.
    const isRequoted = !asWritten && (isCovered || hasNeverMark(host));
    const command = isRequoted ? call.print(findings) : submitted;
    const isUnread = obstacle !== undefined || (!isRequoted && call.hasExpanded === true);
    const mayChange = isUnread || findings.some((finding) => finding.class !== 'read');
    const how = isRequoted ? '' : ` It goes to the ${asWritten ? 'host' : 'remote shell'} as written.`;
    return {
      action: { channel: 'ssh', target, command, ...(asWritten && { asWritten }), ...(input && { input }) },
      respelled: command === submitted ? undefined : command,
      // Not even a `**` marked as a read says what an unreadable command does.
      class: isUnread ? 'unclassed' : 'read',
      warnings: [
        ...(host.production && mayChange ? [outsideReads] : []),
        ...(isCovered ? [] : [`Only the catch-all covers this command.${how}`]),
      ],
    };
  },

  hiddenFromMarks,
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

import { invalid, isCurfewError } from '../../protocol/errors';
import type { Role } from '../../protocol/subject';
import type { Shell, Target } from '../../protocol/target';
import { channelOf } from '../channel';
import { type Catalog, parseRule, patternOfMark } from '../rules';
import type { Registry } from './registry';

interface TargetsAndRoles {
  registry: Registry;
  subjects: { list(): { roles: Role[] } };
}

/**
 * The target with another kind of shell. Throws if one of its marks, or a role's rule, could then not be read:
 * it would restrict nothing.
 */
export function withShell(target: Target, shell: Shell, { registry, subjects }: TargetsAndRoles): Target {
  const { name, marks } = target;
  const { channels } = registry;
  const channel = channelOf(target, channels);
  if (!channel.runsCommands)
    throw invalid(`${name} is an ${channel.title} target.`, 'Only a target that runs commands has a shell.');
  const changed: Target = { ...target, no_posix_shell: shell === 'none' || undefined };
  const catalogOf = (only: Target): Catalog => ({
    channels,
    target: (sought) => (sought === name ? only : undefined),
    targets: () => [only],
    preset: (preset) => registry.preset(preset),
  });

  for (const mark of marks) {
    const problem = problemOf(() => patternOfMark(mark, changed, channel));
    if (problem)
      throw invalid(
        `The mark "${mark.action}" would not hold. ${problem}`,
        'Take it off first, with: curfew target mark --remove',
      );
  }
  for (const role of subjects.list().roles) {
    for (const rule of role.rules) {
      if (problemOf(() => parseRule(rule, catalogOf(target)))) continue;
      const problem = problemOf(() => parseRule(rule, catalogOf(changed)));
      if (problem)
        throw invalid(
          `The rule "${rule.text}" would not hold. ${problem}`,
          `Take it out of the role ${role.name} first.`,
        );
    }
  }
  return changed;
}

function problemOf(read: () => unknown): string | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (isCurfewError(error)) return error.message;
    throw error;
  }
}

/** Roles, and the subjects that have them. */
import { invalid } from '../../protocol/errors';
import type { Role, Subject } from '../../protocol/subject';
import { plural } from '../../words/text';
import { formatDuration } from '../../words/time';
import { facts, table } from '../format';
import { approverRequest } from '../login';
import { each, wholeNumber } from '../options';
import type { CommandGroup } from '../program';

interface RoleOptions {
  allow?: string[];
  ask?: string[];
  unattendedFor?: string;
  unattendedCalls?: number;
}

export const roleCommands: CommandGroup = (program, cli) => {
  const roles = program
    .subcommand('role', 'list, set or remove the most that a subject’s grants can permit')
    .examples("curfew role set nightly --allow 'ops GET /**' --unattended-for 10m --unattended-calls 100");

  roles.subcommand('list', 'list the roles, with their rules').action(async () => {
    const { roles } = await approverRequest(cli, 'identity/list', {});
    cli.show({ roles }, roles.length > 0 ? roles.flatMap(roleLines) : 'There are no roles.');
  });

  roles
    .subcommand('set <name>', 'add or replace a role; it applies to live grants at once')
    .repeatable('--allow <rule>', 'may be granted with no prompt for each call')
    .repeatable('--ask <rule>', 'may be granted only with one')
    .option(
      '--unattended-for <duration>',
      'a system identity takes grants up to this long with nobody present',
    )
    .option('--unattended-calls <n>', 'and of up to this many calls', wholeNumber)
    .action(async (name: string, options: RoleOptions) => {
      const { allow, ask, unattendedFor: max_duration, unattendedCalls: max_calls } = options;
      const unattended =
        max_duration !== undefined && max_calls !== undefined ? { max_duration, max_calls } : undefined;
      if (!unattended && (max_duration ?? max_calls) !== undefined) {
        throw invalid(
          'An unattended role needs both bounds.',
          'Give --unattended-for and --unattended-calls.',
        );
      }
      const role = await approverRequest(cli, 'role/set', { name, allow, ask, unattended });
      cli.show(role, roleLines(role));
    });

  roles
    .subcommand('remove <name>', 'remove a role')
    .action(async (name: string) =>
      cli.show(await approverRequest(cli, 'role/remove', { name }), `Removed ${name}.`),
    );

  const subjects = program
    .subcommand('subject', 'list people and system identities, set their roles, or disable them')
    .examples('curfew subject set sam --role reader', 'curfew subject disable system:nightly');

  subjects.subcommand('list', 'list the subjects').action(async () => {
    const { subjects } = await approverRequest(cli, 'identity/list', {});
    cli.show({ subjects }, subjectLines(subjects));
  });

  const change = async (name: string, changes: { roles?: string[] | null; disabled?: boolean }) => {
    const subject = await approverRequest(cli, 'subject/set', { name, ...changes });
    cli.show(subject, subjectLines([subject]));
  };
  subjects
    .subcommand('set <name>', 'replace a subject’s roles')
    .option('--role <name>', 'may be repeated', each)
    .exclusive('--default-roles', 'go back to the default', 'role')
    .action(async (name: string, { role, defaultRoles }: { role?: string[]; defaultRoles?: boolean }) => {
      if (!role && !defaultRoles) throw invalid('Say which roles.', 'Give --role NAME, or --default-roles.');
      await change(name, { roles: role ?? null });
    });
  subjects
    .subcommand('disable <name>', 'end its grants, and refuse its requests')
    .action((name: string) => change(name, { disabled: true }));
  subjects
    .subcommand('enable <name>', 'let it ask again')
    .action((name: string) => change(name, { disabled: false }));
};

function roleLines({ name, rules, unattended }: Role): string[] {
  const texts = (wanted: string) => rules.filter(({ mode }) => mode === wanted).map(({ text }) => text);
  const bounds =
    unattended &&
    `up to ${formatDuration(unattended.max_duration_ms)} and ${plural(unattended.max_calls, 'call')}`;
  return [name, ...facts({ Allow: texts('allow'), Ask: texts('ask'), Unattended: bounds })];
}

function subjectLines(subjects: Subject[]): string[] {
  const rows = subjects.map(({ name, roles, disabled }) => [
    name,
    disabled ? 'disabled' : 'enabled',
    roles?.join(',') ?? '(default)',
  ]);
  return table(['SUBJECT', 'STATE', 'ROLES'], rows, 'No subject has been set.');
}

/** Roles, and the subjects that have them. */
import { Option } from 'commander';
import { formatDuration } from '../../words/time';
import { invalid } from '../../protocol/errors';
import type { Role, Subject } from '../../protocol/subject';
import { plural } from '../../words/text';
import { facts, table } from '../format';
import { asApprover } from '../login';
import { each, examples, wholeNumber } from '../options';
import type { CommandGroup } from '../program';

interface RoleOptions {
  allow?: string[];
  ask?: string[];
  unattendedFor?: string;
  unattendedCalls?: number;
}

export const roleCommands: CommandGroup = (program, cli) => {
  const admin = async () => (await asApprover(cli)).client;
  program.commandsGroup('People and agents:');
  const roles = program
    .command('role')
    .description('list, set or remove the most that a subject’s grants can permit')
    .addHelpText(
      'after',
      examples("curfew role set nightly --allow 'ops GET /**' --unattended-for 10m --unattended-calls 100"),
    );

  roles
    .command('list')
    .description('list the roles, with their rules')
    .action(async () => {
      const { roles } = await (await admin()).request('identity/list', {});
      cli.show({ roles }, roles.length > 0 ? roles.flatMap(roleLines) : 'There are no roles.');
    });

  roles
    .command('set')
    .description('add or replace a role; it bites on live grants at once')
    .argument('<name>')
    .option('--allow <rule>', 'may be granted with no prompt for each call; may be repeated', each)
    .option('--ask <rule>', 'may be granted only with one; may be repeated', each)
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
      const role = await (await admin()).request('role/set', { name, allow, ask, unattended });
      cli.show(role, roleLines(role));
    });

  roles
    .command('remove')
    .description('remove a role')
    .argument('<name>')
    .action(async (name: string) =>
      cli.show(await (await admin()).request('role/remove', { name }), `Removed ${name}.`),
    );

  const subjects = program
    .command('subject')
    .description('list people and system identities, set their roles, or disable them')
    .addHelpText(
      'after',
      examples('curfew subject set sam --role reader', 'curfew subject disable system:nightly'),
    );

  subjects
    .command('list')
    .description('list the subjects')
    .action(async () => {
      const { subjects } = await (await admin()).request('identity/list', {});
      cli.show({ subjects }, subjectLines(subjects));
    });

  const change = async (name: string, changes: { roles?: string[] | null; disabled?: boolean }) => {
    const subject = await (await admin()).request('subject/set', { name, ...changes });
    cli.show(subject, subjectLines([subject]));
  };
  subjects
    .command('set')
    .description('replace a subject’s roles')
    .argument('<name>')
    .option('--role <name>', 'may be repeated', each)
    .addOption(new Option('--default-roles', 'go back to the default').conflicts('role'))
    .action(async (name: string, { role, defaultRoles }: { role?: string[]; defaultRoles?: boolean }) => {
      if (!role && !defaultRoles) throw invalid('Say which roles.', 'Give --role NAME, or --default-roles.');
      await change(name, { roles: role ?? null });
    });
  subjects
    .command('disable')
    .description('end its grants, and refuse its requests')
    .argument('<name>')
    .action((name: string) => change(name, { disabled: true }));
  subjects
    .command('enable')
    .description('let it ask again')
    .argument('<name>')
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

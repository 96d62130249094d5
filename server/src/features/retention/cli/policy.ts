import type { Cli } from '../../../cli/cli';
import { table } from '../../../cli/format';
import { approverRequest, asApprover } from '../../../cli/login';
import { each } from '../../../cli/options';
import type { CommandGroup } from '../../../cli/program';
import { confirm } from '../../../cli/prompt';
import { invalid } from '../../../protocol/errors';
import type { Params, Result } from '../../../protocol/methods';
import type { PolicyChange } from '../protocol/schema';
import { planNotes, policyDocument } from '../words';
import { holdTable } from './holds';

type SetOptions = Partial<Record<'period' | 'purpose' | 'owner' | 'cadence', string[]>> & { reason?: string };

const classes = ['action', 'denial', 'grant', 'protected', 'diagnostic', 'capture'];
const responsibilities = ['schema', 'privacy', 'holds', 'integrity'];
const jobs = ['deletion', 'verification', 'checkpoint_export', 'hold_review'];

const warned = (warnings: string[]) => warnings.map((warning) => `Warning: ${warning}`);

export const retentionCommands: CommandGroup = (program, cli) => {
  const retention = program
    .command('retention')
    .description('show or change how long records are kept, and erase what is past its period')
    .examples(
      'curfew retention plan --detection 90d --triage 7d --gathering 14d --obligation 365d --margin 30d',
      'curfew retention set --period protected=90d --owner privacy=sam',
      'curfew retention run --dry-run',
    );

  retention.subcommand('show', 'print the policy as one page of Markdown').action(async () => {
    const shown = await approverRequest(cli, 'retention/show', {});
    cli.show(shown, policyDocument(shown));
  });

  retention
    .subcommand('plan', 'work out the period that you need, and compare the policy with it')
    .requiredOption('--detection <duration>', 'how long a problem may go unnoticed')
    .requiredOption('--triage <duration>', 'from noticing it to opening a case')
    .requiredOption('--gathering <duration>', 'from then until the evidence is held or exported')
    .option('--obligation <duration>', 'what law or contract requires')
    .option('--margin <duration>', 'added to whichever is longer')
    .action(async ({ detection, triage, gathering, obligation, margin }: Params<'retention/plan'>) => {
      const needs = { detection, triage, gathering, obligation, margin };
      const plan = await approverRequest(cli, 'retention/plan', needs);
      cli.show(plan, [
        `Keep evidence for ${plan.period}.`,
        `An investigation takes ${plan.investigation}; the obligation is ${obligation ?? 'none'}, and the margin ${margin ?? 'none'}.`,
        ...warned(plan.warnings),
        plan.warnings.length === 0 && `Version ${plan.policy_version} of the policy meets that.`,
      ]);
    });

  retention
    .subcommand('set', 'make the policy’s next version; each option may be repeated')
    .option('--period <class=duration>', `for ${classes.join(', ')}, or backup`, each)
    .option('--purpose <class=text>', 'for those, or governance', each)
    .option('--owner <what=name>', `for a class, or ${responsibilities.join(', ')}`, each)
    .option('--cadence <job=duration>', `for ${jobs.join(', ')}`, each)
    .option('--reason <text>', 'why it changes')
    .action(async (options: SetOptions) => {
      const change = { ...changeFrom(options), reason: options.reason };
      const set = await approverRequest(cli, 'retention/set', change);
      cli.show(set, [
        `Version ${set.policy.version} of the policy is in force.`,
        ...warned(set.warnings),
        options.period?.some((pair) => !pair.startsWith('backup=')) &&
          'It applies to existing records too. See what will go with: curfew retention run --dry-run',
      ]);
    });

  retention
    .subcommand('run', 'erase what is past its period now; the broker also does so on a schedule')
    .option('--dry-run', 'only say what would be erased')
    .option('--trust-clock', 'confirm that the clock is right, however it has jumped')
    .action(async ({ dryRun, trustClock }: { dryRun?: boolean; trustClock?: boolean }) => {
      const pass = await approverRequest(cli, 'retention/run', { dry_run: dryRun, trust_clock: trustClock });
      cli.show(pass, describePass(pass));
      if (pass.result === 'failed') process.exitCode = 1;
    });

  retention
    .subcommand('resume', 'after a succession, confirm the holds and keys so that erasure can go on')
    .option('--yes', 'do not ask')
    .action(({ yes = false }: { yes?: boolean }) => resume(cli, yes));

  retention
    .subcommand('schema', 'list every field that a record can hold; needs no store')
    .argument('[kind]', 'only this kind of record, such as call_intent')
    .action(async (wanted?: string) => {
      const { recordSchema } = await import('../../../cli/schema.main');
      const kinds = recordSchema().filter(({ kind }) => kind === (wanted ?? kind));
      if (kinds.length === 0)
        throw invalid('There is no such kind of record.', 'See: curfew retention schema');
      const rows = kinds.flatMap(({ kind, fields }) =>
        fields.map((one) => [kind, one.field, one.class, one.duty, one.shown, one.personal ? 'yes' : 'no']),
      );
      cli.show({ kinds }, table(['KIND', 'FIELD', 'CLASS', 'DUTY', 'SHOWN', 'PERSONAL'], rows, ''));
    });
};

function pairs(option: string, given: string[] = [], names: string[]): [string, string][] {
  const values = new Map<string, string>();
  for (const pair of given) {
    const [, name = '', value = ''] = /^([^=]*)=(.+)$/s.exec(pair) ?? [];
    if (!names.includes(name))
      throw invalid(`--${option} takes NAME=VALUE.`, `NAME is one of: ${names.join(', ')}`);
    if ((values.get(name) ?? value) !== value)
      throw invalid(`--${option} gives ${name} two values.`, 'Give it one.');
    values.set(name, value);
  }
  return [...values];
}

function changeFrom({ period, purpose, owner, cadence }: SetOptions): PolicyChange {
  if (!(period ?? purpose ?? owner ?? cadence)) {
    throw invalid('That would change nothing.', 'See: curfew retention set --help');
  }
  const terms: Record<string, Record<string, string>> = {};
  const owners: Record<string, string> = {};
  const every = [...classes, 'governance'];
  const { backup, ...periods } = Object.fromEntries(pairs('period', period, [...classes, 'backup']));
  for (const [name, value] of Object.entries(periods)) (terms[name] ??= {}).period = value;
  for (const [name, value] of pairs('purpose', purpose, every)) (terms[name] ??= {}).purpose = value;
  for (const [name, value] of pairs('owner', owner, [...every, ...responsibilities])) {
    if (every.includes(name)) (terms[name] ??= {}).owner = value;
    else owners[name] = value;
  }
  return {
    classes: terms,
    owners,
    cadences: Object.fromEntries(pairs('cadence', cadence, jobs)),
    backup_period: backup,
  };
}

function describePass({ classes: results, dry_run, policy_version, error }: Result<'retention/run'>) {
  const rows = results.map((one) => [
    one.class,
    one.erased,
    one.held,
    one.needed,
    one.deferred,
    one.range?.join('–'),
  ]);
  const headings = ['CLASS', dry_run ? 'TO ERASE' : 'ERASED', 'HELD', 'NEEDED', 'DEFERRED', 'RECORDS'];
  return [
    `Parts past their period, under version ${policy_version} of the policy:`,
    ...table(headings, rows, 'The pass did not get as far as counting them.'),
    ...planNotes(results),
    dry_run && 'This was a dry run: nothing was erased.',
    results.some(({ deferred }) => deferred > 0) &&
      'Some are that old only by a jump of the clock. If the clock is right, add --trust-clock.',
    error && `The pass failed: ${error}`,
  ];
}

async function resume(cli: Cli, yes: boolean): Promise<void> {
  const { client } = await asApprover(cli);
  const { deletion } = await client.request('retention/show', {});
  if (!deletion.suspended) {
    cli.show(deletion, 'Erasure is not suspended.');
    return;
  }
  const { holds } = await client.request('hold/list', {});
  const { approvers } = await client.request('approver/list', {});
  const keys = approvers.map(({ key, person, label, duties }) => [key, person, label, duties.join(',')]);
  cli.note([
    'A hold that was placed, or a key that was removed, after the backup or within the damage may be missing.',
    ...['', ...holdTable(holds), '', ...table(['KEY', 'PERSON', 'LABEL', 'DUTIES'], keys, ''), ''],
  ]);
  if (
    !yes &&
    !(await confirm('Are these all the holds, and only the right keys?', 'If they are right, add --yes.'))
  ) {
    throw invalid(
      'Erasure stays suspended.',
      'Mend them with `curfew hold place` and `curfew approver remove`.',
    );
  }
  const seen = { holds: holds.map((hold) => hold.case), keys: approvers.map(({ key }) => key) };
  cli.show(await client.request('retention/resume', seen), 'Erasure goes on from the next pass.');
}

import { CurfewError } from '../../protocol/errors';
import { settingsHelp, usageOf } from '../../words/preset';
import { readText } from '../input';
import { approverRequest } from '../login';
import { withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';
import { endedLines } from './targets';

export const presetCommands: CommandGroup = (program, cli) => {
  const all = async () => (await cli.connect()).request('preset/list', {});
  const presets = program
    .subcommand('preset', 'list, show, add or remove the reviewed sets of calls that a rule can name')
    .examples('curfew preset show journal-read', 'curfew preset add ops-read.yaml');

  withBrokerOptions(presets.subcommand('list', 'list them, each as a rule writes it')).action(async () => {
    const list = await all();
    const entries = list.presets.flatMap((preset) => [usageOf(preset), `  ${preset.summary}`]);
    cli.show(list, [...entries, '', settingsHelp]);
  });

  withBrokerOptions(
    presets.subcommand('show <name>', 'print all that one permits, in the form that `preset add` takes'),
  ).action(async (name: string) => {
    const preset = (await all()).presets.find((one) => one.name === name.replace(/^@/, ''));
    if (!preset)
      throw new CurfewError('not_found', `There is no preset named ${name}.`, 'See: curfew preset list');
    cli.show(preset, JSON.stringify(preset, null, 2).split('\n'));
  });

  presets
    .subcommand('add', 'add or replace a preset; changing what it permits ends its grants')
    .argument('<file>', 'YAML or JSON, or - for standard input')
    .action(async (file: string) => {
      const text = await readText(file);
      const added = await approverRequest(cli, 'preset/add', { text });
      cli.show(added, [`Saved @${added.name}.`, ...endedLines(added)]);
    });

  presets.subcommand('remove <name>', 'remove a preset, and end its grants').action(async (given: string) => {
    const name = given.replace(/^@/, '');
    const removed = await approverRequest(cli, 'preset/remove', { name });
    cli.show(removed, [`Removed @${name}.`, ...endedLines(removed)]);
  });

  program
    .subcommand('settings', 'show the store’s settings, after changing those that are given')
    .option('--max-grant <duration>', 'the longest that a grant may last')
    .option('--lapse <duration>', 'how long a request waits for a person, from 1m to 8h')
    .examples('curfew settings --max-grant 2h', 'curfew settings --lapse 30m')
    .action(async ({ maxGrant, lapse }: { maxGrant?: string; lapse?: string }) => {
      const settings = await approverRequest(cli, 'settings/set', { max_grant: maxGrant, lapse });
      cli.show(settings, [`max_grant: ${settings.max_grant}`, `lapse: ${settings.lapse}`]);
    });
};

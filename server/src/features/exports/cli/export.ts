import { Option } from 'commander';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { type Cli, exitCodes } from '../../../cli/cli';
import { withLogFilter } from '../../../cli/commands/log';
import { readText } from '../../../cli/input';
import { asApprover } from '../../../cli/login';
import type { CommandGroup } from '../../../cli/program';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import { exportFileName, saveExport, streamExport } from '../../../sdk/export';
import { plural, visible } from '../../../words/text';
import { ExportFormat, type ExportGaps } from '../protocol/schema';

type ExportOptions = Params<'export/open'> & { output?: string; checkpoint?: string[]; json?: boolean };

export const exportCommand: CommandGroup = (program, cli) => {
  const command = program
    .child('audit')
    .command('export')
    .description('write an evidence bundle of a grant, task or case, or records in another format')
    .addOption(
      new Option('--format <format>', 'what to write').choices(ExportFormat.options).default('bundle'),
    )
    .option('-o, --output <file>', 'default: standard output if redirected, or else a file in this folder')
    .option('--reveal', 'include protected values, such as ids in paths; the ledger records that')
    .option('--reason <text>', 'why it is exported')
    .repeatable('--checkpoint <file>', 'tie the bundle to this signed note too')
    .optionsGroup('Records (a bundle takes only one of --case, --grant and --task, and --ledger):')
    .option('--case <case>', 'only what this case’s holds cover');
  withLogFilter(command)
    .optionsGroup('Options:')
    .examples(
      'curfew audit export --task INC-482 --reveal -o INC-482.html',
      'curfew audit verify INC-482.html --key @key.txt',
      'curfew audit export --format csv --since 30d > month.csv',
    )
    .action(async ({ output, checkpoint = [], json: _, ...options }: ExportOptions) => {
      if (output === '-' && cli.json) throw invalid('With --json, the export needs a file.', 'Give -o FILE.');
      const params = { ...options, checkpoints: await Promise.all(checkpoint.map(readText)) };
      const { client } = await asApprover(cli);
      if (output === '-' || (output === undefined && !cli.json && !process.stdout.isTTY)) {
        reportGaps(cli, await streamExport(client, params, print));
        return;
      }
      const file = resolve(output ?? exportFileName(params));
      const { records, ...gaps } = await saveExport(client, params, file);
      const { format, reveal = false } = params;
      cli.show({ file, format, records, revealed: reveal, ...gaps }, [
        `Wrote ${plural(records, 'record')} to ${file}`,
        !reveal && 'Protected values, such as ids in paths, are withheld. --reveal includes them.',
        format === 'bundle' && 'It opens in a browser. Anyone can check it with: curfew audit verify FILE',
      ]);
      reportGaps(cli, gaps);
    });
};

function reportGaps(cli: Cli, { incomplete = [], notes = [] }: ExportGaps): void {
  if (incomplete.length > 0) process.exitCode = exitCodes.failed;
  cli.note([...incomplete.map((gap) => `curfew: This export may not be whole. ${gap}`), ...notes]);
}

async function print(text: string): Promise<void> {
  const { stdout } = process;
  if (!stdout.write(stdout.isTTY ? visible(text, { multiline: true }) : text)) await once(stdout, 'drain');
}

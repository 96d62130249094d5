import { exitCodes } from '../../../cli/cli';
import { approverRequest } from '../../../cli/login';
import type { CommandGroup } from '../../../cli/program';
import { printRemote } from '../../../cli/remote-output';
import { invalid } from '../../../protocol/errors';

export const reportCommand: CommandGroup = (program, cli) => {
  program
    .subcommand('report <task>', 'print what was done under a task, as Markdown for a postmortem')
    .option('--reveal', 'show the real commands and URLs; the ledger records that you looked')
    .option('--reason <text>', 'why they are revealed')
    .examples('curfew report INC-482', 'curfew report INC-482 --reveal --reason Postmortem > INC-482.md')
    .action(async (task: string, { reveal, reason }: { reveal?: boolean; reason?: string }) => {
      if (reason !== undefined && !reveal)
        throw invalid('--reason says why commands are revealed.', 'Add --reveal, or leave --reason out.');
      const report = await approverRequest(cli, 'task/report', { task, reveal, reason });
      if (cli.json) cli.show(report, []);
      else await printRemote(report.markdown);
      if (report.incomplete === undefined) return;
      cli.note(`This report may not be whole. ${report.incomplete}`);
      process.exitCode = exitCodes.failed;
    });
};

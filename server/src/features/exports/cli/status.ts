import { at } from '../../../cli/format';
import { asApprover } from '../../../cli/login';
import { failOnProblems, problemLines } from '../../../cli/problems';
import type { CommandGroup } from '../../../cli/program';
import { plural } from '../../../words/text';
import { streamTable, witnessTable } from './outlets';

export const auditStatusCommand: CommandGroup = (program, cli) => {
  program
    .child('audit')
    .subcommand('status', 'show the broker’s problems, scheduled verification, witnesses and streams')
    .action(async () => {
      const { client } = await asApprover(cli);
      const status = await client.request('audit/status', {});
      const { problems } = await client.request('broker/status', {});
      const { verdict, failures, witnesses, streams } = status;
      failOnProblems(problems);
      const { last_good_checkpoint: good, uncovered } = verdict ?? {};
      cli.show({ ...status, problems }, [
        ...problemLines(problems),
        verdict
          ? `Verification at ${at(verdict.at)}: ${verdict.state}, ${plural(verdict.records_checked, 'record')}, by the ledger’s own key.`
          : 'The broker has not verified this ledger yet. To check it yourself: curfew audit verify',
        good && `The last good checkpoint covers ${plural(good.size, 'record')}.`,
        uncovered && `No good checkpoint covered records ${uncovered.first} to ${uncovered.last}.`,
        ...failures.map((failure) => `Failed at ${at(failure.at)}: ${failure.message ?? failure.state}`),
        ...['', ...witnessTable(witnesses), '', ...streamTable(streams)],
      ]);
    });
};

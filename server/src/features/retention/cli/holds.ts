import { table } from '../../../cli/format';
import { approverRequest } from '../../../cli/login';
import { wholeNumber } from '../../../cli/options';
import type { CommandGroup } from '../../../cli/program';
import { invalid } from '../../../protocol/errors';
import { plural } from '../../../words/text';
import type { HoldView, Selector } from '../protocol/schema';
import {
  date,
  describeSelector,
  reviewDate,
  selectorFrom,
  withSelectorOptions,
  reviewCommand,
} from './selector';

export function holdTable(holds: HoldView[]): string[] {
  const rows = holds.map((hold) => [
    hold.case,
    hold.selectors.map(describeSelector).join('; '),
    hold.by,
    hold.released ? `released ${date(hold.released.at)}` : reviewDate(hold),
    hold.authority,
  ]);
  return table(['CASE', 'COVERS', 'BY', 'REVIEW', 'AUTHORITY'], rows, 'No hold is in force.');
}

export const holdCommands: CommandGroup = (program, cli) => {
  const holds = program
    .subcommand('hold', 'keep a case’s records past their period')
    .examples(
      "curfew hold place LEGAL-7 --task INC-482 --authority 'General counsel' --review 90d",
      "curfew hold release LEGAL-7 --reason 'Settled'",
    );

  withSelectorOptions(holds.command('place'))
    .description('hold the records that match, later ones too; again for the same case, it adds a selector')
    .argument('<case>')
    .requiredOption('--authority <text>', 'who or what requires the hold')
    .requiredOption('--review <time>', 'when to look at it again: a date, or a duration from now')
    .option('--everything', 'hold every record, in place of a selector')
    .action(
      async (name: string, options: Selector & { authority: string; review: string; everything?: true }) => {
        const { authority, review, everything = false } = options;
        const selector = selectorFrom(options);
        if (everything === Object.keys(selector).length > 0) {
          throw invalid(
            'A hold needs a selector or --everything, and not both.',
            'See: curfew hold place --help',
          );
        }
        const hold = await approverRequest(cli, 'hold/place', { case: name, selector, authority, review });
        cli.show(hold, [
          `${hold.case} holds ${plural(hold.records, 'record')} so far. Review it by ${date(hold.review_at)}.`,
          hold.records === 0 &&
            'It will cover later records that match. If you meant earlier ones, check the selector.',
        ]);
      },
    );

  holds
    .subcommand('list', 'list the holds in force')
    .option('--all', 'the released ones too')
    .action(async ({ all }: { all?: boolean }) => {
      const list = await approverRequest(cli, 'hold/list', { all });
      cli.show(list, holdTable(list.holds));
    });

  reviewCommand(holds, cli, 'hold', 'stays on hold');

  holds
    .subcommand('release <case>', 'end a hold; the next pass erases what is past its period')
    .requiredOption('--reason <text>', 'why it is no longer needed')
    .action(async (name: string, { reason }: { reason: string }) => {
      const hold = await approverRequest(cli, 'hold/release', { case: name, reason });
      cli.show(hold, `${hold.case} is released. See what will go with: curfew retention run --dry-run`);
    });

  program
    .subcommand('correct', 'add a later reading of a record’s field; the original stays')
    .argument('<seq>', 'the record’s number, from `curfew log`', wholeNumber)
    .requiredOption('--field <name>', 'a name from `curfew retention schema`')
    .requiredOption('--reading <text>', 'what it should be taken to say')
    .requiredOption('--reason <text>', 'how you know')
    .examples("curfew correct 812 --field task --reading INC-483 --reason 'Wrong ticket'")
    .action(
      async (seq: number, { field, reading, reason }: Record<'field' | 'reading' | 'reason', string>) => {
        const correction = await approverRequest(cli, 'log/correct', { seq, field, reading, reason });
        cli.show(
          correction,
          `Record ${correction.seq} corrects record ${seq}. The log and every export show both.`,
        );
      },
    );
};

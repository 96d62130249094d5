/** What holds and captures share on the command line. */
import type { Cli } from '../../../cli/cli';
import { approverRequest } from '../../../cli/login';
import type { CurfewCommand } from '../../../cli/program';
import { plural } from '../../../words/text';
import type { Selector } from '../protocol/schema';

export function withSelectorOptions(command: CurfewCommand): CurfewCommand {
  return command
    .optionsGroup('Selector (every one that is given must match):')
    .option('--grant <id>', 'this grant')
    .option('--run <id>', 'this run')
    .option('--task <task>', 'this task')
    .option('--target <name>', 'this target')
    .option('--subject <name>', 'this person or system identity')
    .option('--since <time>', 'from this time, with a zone, or this date')
    .option('--until <time>', 'before this time or date')
    .optionsGroup('Options:');
}

export function selectorFrom({ grant, run, task, target, subject, since, until }: Selector): Selector {
  const given = Object.entries({ grant, run, task, target, subject, since, until });
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

export function describeSelector(selector: Selector): string {
  const terms = Object.entries(selector).map(([name, value]) =>
    Array.isArray(value) ? plural(value.length, 'call') : `${name}=${value}`,
  );
  return terms.join(' ') || 'everything';
}

/** Swedish writes a local date as YYYY-MM-DD. */
export const date = (time: string): string => new Date(time).toLocaleDateString('sv-SE');

export function reviewDate({ review_at, overdue }: { review_at: string; overdue: boolean }): string {
  return overdue ? `${date(review_at)} OVERDUE` : date(review_at);
}

/** Adds `hold review` or `capture review`. `goesOn` completes "CASE …". */
export function reviewCommand(
  parent: CurfewCommand,
  cli: Cli,
  what: 'hold' | 'capture',
  goesOn: string,
): void {
  parent
    .subcommand('review <case>', `record that a ${what} is still needed`)
    .requiredOption('--next <time>', 'the next review: a date, or a duration from now')
    .option('--note <text>', 'what you found')
    .action(async (name: string, { next, note }: { next: string; note?: string }) => {
      const reviewed = await approverRequest(cli, `${what}/review`, { case: name, review: next, note });
      cli.show(reviewed, `${reviewed.case} ${goesOn}. Review it again by ${date(reviewed.review_at)}.`);
    });
}

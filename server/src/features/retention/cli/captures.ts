import type { Selector } from '../protocol/schema';
import { at, block, table } from '../../../cli/format';
import { asApprover } from '../../../cli/login';
import { each, examples } from '../../../cli/options';
import type { CommandGroup } from '../../../cli/program';
import { date, describeSelector, reviewDate, selectorFrom, withSelectorOptions } from './selector';

type ApproveOptions = Selector & { reader: string[]; reason: string; expires: string; review: string };

export const captureCommands: CommandGroup = (program, cli) => {
  const client = async () => (await asApprover(cli)).client;
  const captures = program
    .commandsGroup('Evidence:')
    .command('capture')
    .description('keep bodies and output for a case, and read them')
    .addHelpText(
      'after',
      examples(
        "curfew capture approve SEC-12 --target billing --reader dana --expires 7d --review 2d --reason 'Double charges'",
        'curfew capture read $CALL',
      ),
    );

  withSelectorOptions(captures.command('approve'))
    .description('keep the content of the calls that match, from now until the expiry')
    .argument('<case>')
    .requiredOption('--reader <person>', 'who may read it; may be repeated', each)
    .requiredOption('--reason <text>', 'why sizes and digests are not enough')
    .requiredOption(
      '--expires <time>',
      'when it stops and its content is due for erasure: a date, or a duration',
    )
    .requiredOption('--review <time>', 'when to look at it again: a date, or a duration')
    .action(async (name: string, options: ApproveOptions) => {
      const { reader: readers, reason, expires, review } = options;
      const terms = { case: name, selector: selectorFrom(options), readers, reason, expires, review };
      const capture = await (await client()).request('capture/approve', terms);
      cli.show(
        capture,
        `Capturing ${describeSelector(capture.selector)} for ${name}, until ${at(capture.expires_at)}.`,
      );
    });

  captures
    .command('list')
    .description('list the active captures')
    .option('--all', 'those that are over too')
    .action(async ({ all }: { all?: boolean }) => {
      const list = await (await client()).request('capture/list', { all });
      const rows = list.captures.map((capture) => [
        capture.case,
        capture.state,
        describeSelector(capture.selector),
        capture.readers.join(','),
        date(capture.expires_at),
        reviewDate(capture),
      ]);
      cli.show(
        list,
        table(['CASE', 'STATE', 'COVERS', 'READERS', 'EXPIRES', 'REVIEW'], rows, 'No capture is active.'),
      );
    });

  captures
    .command('read')
    .description('show a call’s captured content; the ledger records that you looked')
    .argument('<call>')
    .option('--reason <text>', 'why you look')
    .addHelpText('after', '\nWith --json, the exact bytes are given in base64.')
    .action(async (call: string, { reason }: { reason?: string }) => {
      const read = await (await client()).request('capture/read', { call, reason });
      const streams = Object.entries(read.content).flatMap(([stream, base64]) => [
        `${stream}:`,
        ...block(Buffer.from(base64, 'base64').toString()),
      ]);
      cli.show(read, streams.length > 0 ? streams : 'The call had no body and no output.');
    });

  captures
    .command('review')
    .description('record that a capture is still needed')
    .argument('<case>')
    .requiredOption('--next <time>', 'the next review: a date, or a duration from now')
    .option('--note <text>', 'what you found')
    .action(async (name: string, { next, note }: { next: string; note?: string }) => {
      const capture = await (await client()).request('capture/review', { case: name, review: next, note });
      cli.show(capture, `${capture.case} goes on. Review it again by ${date(capture.review_at)}.`);
    });

  captures
    .command('end')
    .description('expire a capture now')
    .argument('<case>')
    .requiredOption('--reason <text>', 'why it is no longer needed')
    .action(async (name: string, { reason }: { reason: string }) => {
      const capture = await (await client()).request('capture/end', { case: name, reason });
      cli.show(
        capture,
        `${capture.case} has ended. The next pass erases its content, unless a hold covers it.`,
      );
    });
};

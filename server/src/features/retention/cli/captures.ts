import { at, block, table } from '../../../cli/format';
import { approverRequest } from '../../../cli/login';
import { each } from '../../../cli/options';
import type { CommandGroup } from '../../../cli/program';
import type { CapturedPart } from '../../../protocol/events/calls';
import type { Selector } from '../protocol/schema';
import {
  date,
  describeSelector,
  reviewDate,
  selectorFrom,
  withSelectorOptions,
  reviewCommand,
} from './selector';

const partNames: CapturedPart[] = ['request', 'input', 'body', 'stdout', 'stderr'];

type ApproveOptions = Selector & { reader: string[]; reason: string; expires: string; review: string };

export const captureCommands: CommandGroup = (program, cli) => {
  const captures = program
    .subcommand('capture', 'keep bodies and output for a case, and read them')
    .examples(
      "curfew capture approve SEC-12 --target billing --reader dana --expires 7d --review 2d --reason 'Double charges'",
      'curfew capture read $CALL',
    );

  withSelectorOptions(
    captures.subcommand(
      'approve <case>',
      'keep the content of the calls that match, from now until the expiry',
    ),
  )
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
      const capture = await approverRequest(cli, 'capture/approve', terms);
      cli.show(
        capture,
        `Capturing ${describeSelector(capture.selector)} for ${name}, until ${at(capture.expires_at)}.`,
      );
    });

  captures
    .subcommand('list', 'list the active captures')
    .option('--all', 'those that are over too')
    .action(async ({ all }: { all?: boolean }) => {
      const list = await approverRequest(cli, 'capture/list', { all });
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
    .subcommand('read <call>', 'show a call’s captured content; the ledger records that you looked')
    .option('--reason <text>', 'why you look')
    .addHelpText('after', '\nWith --json, the exact bytes are given in base64.')
    .action(async (call: string, { reason }: { reason?: string }) => {
      const read = await approverRequest(cli, 'capture/read', { call, reason });
      const lines = partNames.flatMap((part) => {
        const [bytes, whole] = [Buffer.from(read.content[part] ?? '', 'base64'), read.cut?.[part]];
        const cut = whole === undefined ? '' : ` CUT: ${bytes.length} of its ${whole} bytes were kept`;
        if (bytes.length === 0) return cut ? [`${part}:${cut}`] : [];
        return [`${part}:${cut}`, ...block(bytes.toString())];
      });
      cli.show(read, lines.length > 0 ? lines : 'The call had no body and no output.');
    });

  reviewCommand(captures, cli, 'capture', 'goes on');

  captures
    .subcommand('end <case>', 'expire a capture now')
    .requiredOption('--reason <text>', 'why it is no longer needed')
    .action(async (name: string, { reason }: { reason: string }) => {
      const capture = await approverRequest(cli, 'capture/end', { case: name, reason });
      cli.show(
        capture,
        `${capture.case} has ended. The next pass erases its content, unless a hold covers it.`,
      );
    });
};

/** `audit status`, and what it shares with the commands for witnesses and streams. */
import { at, table } from '../../../cli/format';
import { readTextIfNamed } from '../../../cli/input';
import { asApprover } from '../../../cli/login';
import { failOnProblems, problemLines } from '../../../cli/problems';
import type { CommandGroup, CurfewCommand } from '../../../cli/program';
import { readSecrets } from '../../../cli/secrets';
import { plural } from '../../../words/text';
import type { OutletFailure, StreamView, WitnessView } from '../protocol/schema';

export interface OutletHttpFlags {
  caFile?: string;
  proxy?: string;
  header?: string;
  secretStdin?: boolean;
  secretFile?: string;
  allowPlainHttp?: boolean;
}

export function withHttpOptions(command: CurfewCommand): CurfewCommand {
  return command
    .optionsGroup('Over HTTP:')
    .exclusive('--secret-stdin', 'read a bearer token from standard input', 'secretFile')
    .option('--secret-file <file>', 'read it from this file')
    .option('--header <name>', 'send the secret as this header’s whole value')
    .option('--ca-file <file>', 'trust only these PEM certificates')
    .option('--proxy <url>', 'tunnel through this proxy')
    .option('--allow-plain-http', 'permit http: beyond loopback')
    .optionsGroup('Options:');
}

export async function httpParams(name: string, options: OutletHttpFlags) {
  const { caFile, proxy, header, secretStdin, secretFile, allowPlainHttp } = options;
  const given = { secretStdin, secretFile: secretFile === undefined ? undefined : [secretFile] };
  const [source] = (secretStdin ?? secretFile ?? header) ? await readSecrets([name], given) : [];
  const secret = source && 'value' in source ? source.value : undefined;
  return { ca: await readTextIfNamed(caFile), proxy, header, secret, allow_plain_http: allowPlainHttp };
}

export function witnessTable(witnesses: WitnessView[]): string[] {
  const rows = witnesses.map(({ name, kind, address, last }) => [
    name,
    kind,
    address,
    last?.size,
    last && at(last.at),
  ]);
  const none = 'There is no witness, so the ledger vouches for itself. See: curfew audit witness --help';
  return [...table(['WITNESS', 'KIND', 'ADDRESS', 'RECORDS', 'SENT'], rows, none), ...troubles(witnesses)];
}

export function streamTable(streams: StreamView[]): string[] {
  const rows = streams.map(({ name, address, behind, rejected }) => [name, address, behind, rejected]);
  return [
    ...table(['STREAM', 'ADDRESS', 'BEHIND', 'REJECTED'], rows, 'There is no stream.'),
    ...troubles(streams),
    ...streams.flatMap(rejectionLines),
  ];
}

function rejectionLines({ name, address, last_rejection: last }: StreamView): string[] {
  if (!last) return [];
  const from = last.gap_from ?? last.first;
  return [
    `${name} rejected some or all of records ${from} to ${last.last}, last at ${at(last.at)} with status ${last.status}. For earlier gaps: curfew log --kind stream_records_rejected`,
    'To send them again, mend the cause, then add the stream anew, with its options and a valid token:',
    `  curfew audit stream remove ${name}`,
    `  curfew audit stream add ${name} ${address} --from ${from}`,
  ];
}

function troubles(outlets: { name: string; trouble?: OutletFailure }[]): string[] {
  return outlets.flatMap(({ name, trouble }) =>
    trouble ? `${name} has been failing since ${at(trouble.since)}. ${trouble.error}` : [],
  );
}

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

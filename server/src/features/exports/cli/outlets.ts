/** The commands for witnesses and streams, and `audit status`, which shows both. */
import { Argument } from 'commander';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { exitCodes } from '../../../cli/cli';
import { at, table } from '../../../cli/format';
import { readTextIfNamed } from '../../../cli/input';
import { asApprover, approverRequest } from '../../../cli/login';
import { wholeNumber } from '../../../cli/options';
import { failOnProblems, problemLines } from '../../../cli/problems';
import type { CommandGroup, CurfewCommand } from '../../../cli/program';
import { readSecrets } from '../../../cli/secrets';
import { surroundings } from '../../../machine/paths';
import { plural } from '../../../words/text';
import { type OutletFailure, type StreamView, type WitnessView, WitnessKind } from '../protocol/schema';

interface OutletHttpFlags {
  caFile?: string;
  proxy?: string;
  header?: string;
  secretStdin?: boolean;
  secretFile?: string;
  allowPlainHttp?: boolean;
}

function withHttpOptions(command: CurfewCommand): CurfewCommand {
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

async function httpParams(name: string, options: OutletHttpFlags) {
  const { caFile, proxy, header, secretStdin, secretFile, allowPlainHttp } = options;
  const given = { secretStdin, secretFile: secretFile === undefined ? undefined : [secretFile] };
  const [source] = (secretStdin ?? secretFile ?? header) ? await readSecrets([name], given) : [];
  const secret = source && 'value' in source ? source.value : undefined;
  return { ca: await readTextIfNamed(caFile), proxy, header, secret, allow_plain_http: allowPlainHttp };
}

function witnessTable(witnesses: WitnessView[]): string[] {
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

export const witnessCommands: CommandGroup = (program, cli) => {
  const witness = program
    .child('audit')
    .subcommand('witness', 'have checkpoints kept, or timestamped, by others')
    .examples(
      'curfew audit witness add share folder /mnt/audit',
      'curfew audit witness add repo git git@git.example.com:security/checkpoints.git',
      'curfew audit witness add tsa timestamp http://tsa.example.com --authority-ca-file tsa-ca.pem',
    );

  const add = witness
    .subcommand('add <name>', 'send it a checkpoint now, and then on the policy’s cadence')
    .addArgument(new Argument('<kind>').choices(WitnessKind.options))
    .argument('<address>', 'a folder, a git remote or a URL')
    .option('--branch <name>', 'git: the branch (default: main)')
    .option('--authority-ca-file <file>', 'timestamp: the PEM certificates that its tokens must lead to');
  withHttpOptions(add).action(
    async (
      name: string,
      kind: WitnessKind,
      given: string,
      options: OutletHttpFlags & { branch?: string; authorityCaFile?: string },
    ) => {
      const isPath = kind === 'folder' || (kind === 'git' && existsSync(given));
      const params = {
        ...{ name, kind, address: isPath ? resolve(given) : given, branch: options.branch },
        ...(await httpParams(name, options)),
        authority_ca: await readTextIfNamed(options.authorityCaFile),
        surroundings: surroundings(),
      };
      const added = await approverRequest(cli, 'witness/add', params);
      cli.show(
        added,
        `Added ${name}. It has taken the checkpoint of ${plural(added.last?.size ?? 0, 'record')}.`,
      );
    },
  );

  witness
    .subcommand('list', 'list the witnesses, and the latest checkpoint that each took')
    .action(async () => {
      const listed = await approverRequest(cli, 'witness/list', {});
      cli.show(listed, witnessTable(listed.witnesses));
    });

  witness.subcommand('send', 'send a checkpoint now to each witness that is behind').action(async () => {
    const sent = await approverRequest(cli, 'witness/send', {});
    if (sent.witnesses.some(({ trouble }) => trouble)) process.exitCode = exitCodes.failed;
    cli.show(sent, witnessTable(sent.witnesses));
  });

  witness
    .subcommand('remove <name>', 'send it no more; it keeps what it has')
    .action(async (name: string) => {
      cli.show(await approverRequest(cli, 'witness/remove', { name }), `Removed ${name}.`);
    });
};

export const streamCommands: CommandGroup = (program, cli) => {
  const stream = program
    .child('audit')
    .subcommand('stream', 'send each record to a collector, as an OCSF event over OTLP')
    .examples('curfew audit stream add siem https://otel.example.com:4318 --secret-stdin');

  const add = stream
    .subcommand('add <name>', 'start a stream; protected values are never sent')
    .argument('<url>', 'the collector’s OTLP/HTTP address; with no path, /v1/logs')
    .option('--from-start', 'also send the records that are there already')
    .exclusive(
      '--from <seq>',
      'also send those from this number on, to fill a gap',
      'fromStart',
      wholeNumber,
    );
  withHttpOptions(add).action(
    async (
      name: string,
      address: string,
      options: OutletHttpFlags & { fromStart?: boolean; from?: number },
    ) => {
      const { fromStart, from } = options;
      const params = { name, address, from_start: fromStart, from, ...(await httpParams(name, options)) };
      const added = await approverRequest(cli, 'stream/add', params);
      cli.show(added, `Added ${name}. Records now go to ${added.address}`);
    },
  );

  stream.subcommand('list', 'list the streams, and how far behind each is').action(async () => {
    const listed = await approverRequest(cli, 'stream/list', {});
    cli.show(listed, streamTable(listed.streams));
  });

  stream.subcommand('remove <name>', 'stop a stream').action(async (name: string) => {
    cli.show(await approverRequest(cli, 'stream/remove', { name }), `Removed ${name}.`);
  });
};

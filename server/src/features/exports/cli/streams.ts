import { Option } from 'commander';
import { approverRequest } from '../../../cli/login';
import { wholeNumber } from '../../../cli/options';
import type { CommandGroup } from '../../../cli/program';
import { httpParams, type OutletHttpFlags, streamTable, withHttpOptions } from './outlets';

export const streamCommands: CommandGroup = (program, cli) => {
  const stream = program
    .child('audit')
    .subcommand('stream', 'send each record to a collector, as an OCSF event over OTLP')
    .examples('curfew audit stream add siem https://otel.example.com:4318 --secret-stdin');

  const add = stream
    .subcommand('add <name>', 'start a stream; protected values are never sent')
    .argument('<url>', 'the collector’s OTLP/HTTP address; with no path, /v1/logs')
    .option('--from-start', 'also send the records that are there already')
    .addOption(
      new Option('--from <seq>', 'also send those from this number on, to fill a gap')
        .argParser(wholeNumber)
        .conflicts('fromStart'),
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

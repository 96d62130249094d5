import { Option } from 'commander';
import { asApprover } from '../../../cli/login';
import { examples, groupNamed, wholeNumber } from '../../../cli/options';
import { type HttpOptions, httpParams, streamTable, withHttpOptions } from './outlets';
import type { CommandGroup } from '../../../cli/program';

export const streamCommands: CommandGroup = (program, cli) => {
  const stream = groupNamed(program, 'audit')
    .command('stream')
    .description('send each record to a collector, as an OCSF event over OTLP')
    .addHelpText(
      'after',
      examples('curfew audit stream add siem https://otel.example.com:4318 --secret-stdin'),
    );

  const add = stream
    .command('add')
    .description('start a stream; protected values are never sent')
    .argument('<name>')
    .argument('<url>', 'the collector’s OTLP/HTTP address; with no path, /v1/logs')
    .option('--from-start', 'also send the records that are there already')
    .addOption(
      new Option('--from <seq>', 'also send those from this number on, to fill a gap')
        .argParser(wholeNumber)
        .conflicts('fromStart'),
    );
  withHttpOptions(add).action(
    async (name: string, address: string, options: HttpOptions & { fromStart?: boolean; from?: number }) => {
      const { fromStart, from } = options;
      const params = { name, address, from_start: fromStart, from, ...(await httpParams(name, options)) };
      const added = await (await asApprover(cli)).client.request('stream/add', params);
      cli.show(added, `Added ${name}. Records now go to ${added.address}`);
    },
  );

  stream
    .command('list')
    .description('list the streams, and how far behind each is')
    .action(async () => {
      const listed = await (await asApprover(cli)).client.request('stream/list', {});
      cli.show(listed, streamTable(listed.streams));
    });

  stream
    .command('remove')
    .description('stop a stream')
    .argument('<name>')
    .action(async (name: string) => {
      cli.show(await (await asApprover(cli)).client.request('stream/remove', { name }), `Removed ${name}.`);
    });
};

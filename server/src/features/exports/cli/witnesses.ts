import { Argument } from 'commander';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { exitCodes } from '../../../cli/cli';
import { readTextIfNamed } from '../../../cli/input';
import { approverRequest } from '../../../cli/login';
import type { CommandGroup } from '../../../cli/program';
import { surroundings } from '../../../machine/paths';
import { plural } from '../../../words/text';
import { WitnessKind } from '../protocol/schema';
import { httpParams, type OutletHttpFlags, withHttpOptions, witnessTable } from './outlets';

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

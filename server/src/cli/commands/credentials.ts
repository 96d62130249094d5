import type { Cli } from '../cli';
import { type CredentialOptions, readCredential, saveCredential, withCredentialOptions } from '../credential';
import { table } from '../format';
import { approverRequest, asApprover } from '../login';
import type { CommandGroup, CurfewCommand } from '../program';
import { takeAwayAsApprover } from '../removal';

export const credentialCommands: CommandGroup = (program, cli) => {
  setCredential(program.child('target').subcommand('rotate', 'replace a target’s credential'), cli);

  const credentials = program
    .subcommand('credential', 'list, set or remove each subject’s credential for a target')
    .examples('curfew credential set ops --subject system:nightly --auth bearer');

  credentials.subcommand('list', 'list them by name; no command prints a secret').action(async () => {
    const list = await approverRequest(cli, 'credential/list', {});
    const rows = list.credentials.map(({ target, subject, kinds }) => [target, subject, kinds.join(' + ')]);
    cli.show(list, table(['TARGET', 'SUBJECT', 'KIND'], rows, 'There are no credentials.'));
  });

  setCredential(credentials.subcommand('set', 'give a subject its credential, or replace it'), cli);

  credentials
    .subcommand('remove <target>', 'remove a subject’s credential, so that its calls are refused')
    .option('--subject <name>', 'whose (default: the store’s person)')
    .action(async (name: string, { subject }: { subject?: string }) => {
      const removed = await takeAwayAsApprover(cli, { kind: 'credential', target: name, subject }, (client) =>
        client.request('credential/remove', { name, subject }),
      );
      cli.show(removed, `Removed the credential for ${name}.`);
    });
};

/** Kinds with no settings. Any other must be spelt out again, or a restriction could be lost unseen. */
const reusable = [
  'none',
  'bearer',
  'basic',
  'client-cert',
  'ssh-config',
  'ssh-key',
  'ssh-password',
  'ssh-agent',
];

function setCredential(command: CurfewCommand, cli: Cli): void {
  withCredentialOptions(command)
    .argument('<target>')
    .addHelpText(
      'after',
      '\nWithout --auth the kind stays as it is, unless it has settings, which must be given again.',
    )
    .action(async (name: string, options: CredentialOptions) => {
      const { client } = await asApprover(cli);
      const { subject = (await client.request('broker/status', {})).person } = options;
      const { credentials } = await client.request('credential/list', {});
      const kinds = credentials.find((one) => one.target === name && one.subject === subject)?.kinds;
      const same = kinds?.every((kind) => reusable.includes(kind)) ? kinds : undefined;
      const auth = await readCredential(options.auth ?? same, options);
      const saved = await saveCredential(cli, auth, (spec) =>
        client.request('credential/set', { name, subject, ...spec }),
      );
      cli.show(saved, `Saved the credential of ${subject} for ${name}.`);
    });
}

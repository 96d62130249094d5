import { Argument } from 'commander';
import { CurfewError } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import type { Mark } from '../../protocol/rule';
import type { Shell, TargetView } from '../../protocol/target';
import type { Connection } from '../../sdk/client';
import { targetNotes } from '../../words/labels';
import type { Cli } from '../cli';
import { type CredentialOptions, readCredential, saveCredential, withCredentialOptions } from '../credential';
import { table } from '../format';
import { readTextIfNamed } from '../input';
import { approverRequest, asApprover } from '../login';
import { withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';
import { confirm, hasTerminal } from '../prompt';
import { takeAwayAsApprover } from '../removal';
import { type ProxyOptions, readProxy } from '../secrets';

interface AddTargetOptions extends CredentialOptions, ProxyOptions {
  env?: string;
  account?: string;
  replace?: boolean;
  hostKey?: string[];
  shell?: Shell;
  caFile?: string;
  redirectHost?: string[];
  cookies?: boolean;
  allowPlainHttp?: boolean;
}

const shells: Shell[] = ['posix', 'none'];

const addExamples = [
  'curfew target add ops https://ops.example.internal/api --auth bearer',
  "curfew target add github https://api.github.com --auth bearer --secret-command 'gh auth token'",
  'curfew target add prod ssh://prod',
  'curfew target add worker ssh://deploy@worker-03 --auth ssh-key --secret-file ~/.ssh/deploy',
];

export const targetCommands: CommandGroup = (program, cli) => {
  const targets = program
    .subcommand('target', 'add, list, test, mark or remove what agents may ask to use')
    .examples(...addExamples);

  withCredentialOptions(
    targets.subcommand('add <name>', 'add an HTTP API or an SSH login, with its credential'),
  )
    .argument('<url>', 'https://host[:port][/base], ssh://user@host[:port] or ssh://ALIAS')
    .option('--env <label>', 'such as staging (default: production)')
    .option('--account <id>', 'shown on the card, and logged')
    .option('--replace', 'replace a target of that name; if it now points elsewhere, its grants end')
    .repeatable('--host-key <fingerprint>', 'SSH: trust this SHA256:… key')
    .choice('--shell <kind>', 'SSH: none for Windows or a network device', shells)
    .option('--ca-file <file>', 'HTTP: trust only these PEM certificates')
    .option('--proxy <url>', 'HTTP: tunnel through this proxy')
    .option('--proxy-login-file <file>', 'HTTP: holds the proxy’s user:password')
    .repeatable('--redirect-host <host>', 'HTTP: follow a GET’s redirect there, with no credential')
    .option('--cookies', 'HTTP: keep a cookie jar for each grant')
    .option('--allow-plain-http', 'HTTP: permit http: beyond loopback')
    .examples(...addExamples)
    .action((name: string, url: string, options: AddTargetOptions) => addTarget(cli, name, url, options));

  withBrokerOptions(
    targets.subcommand('list', 'list the targets, with their marks; needs no passphrase'),
  ).action(async () => {
    const list = await (await cli.connect()).request('target/list', {});
    const rows = list.targets.map((one) => [one.name, one.environment, one.account, one.address]);
    const empty = 'There are no targets. Add one with: curfew target add';
    cli.show(list, [
      ...table(['NAME', 'ENVIRONMENT', 'ACCOUNT', 'ADDRESS'], rows, empty),
      ...list.targets.filter((one) => one.no_posix_shell).map(shellLine),
      ...list.targets.flatMap(markLines),
    ]);
  });

  targets
    .subcommand('test <name>', 'connect, and over SSH log in; send no request unless given a path')
    .option('--path <path>', 'HTTP: GET this, to see whether the credential is accepted; no body is shown')
    .option('--subject <name>', 'with this subject’s credential')
    .action(async (name: string, { subject, path }: { subject?: string; path?: string }) => {
      const tested = await approverRequest(cli, 'target/test', { name, subject, path });
      cli.show(tested, tested.message);
    });

  targets
    .subcommand('mark <name>', 'forbid or class part of a target; no grant overrides a mark')
    .addArgument(new Argument('<as>').choices(['never', 'always-ask', 'read', 'reversible', 'irreversible']))
    .argument('[action]', 'a rule’s ACTION, quoted', '**')
    .option('--remove', 'take the mark off')
    .examples("curfew target mark ops never 'DELETE /**'", "curfew target mark ops read 'POST /query'")
    .action(async (name: string, as: Mark['as'], action: string, { remove }: { remove?: boolean }) => {
      const mark = (client: Connection) => client.request('target/mark', { name, as, action, remove });
      const target =
        as === 'never' && !remove
          ? await takeAwayAsApprover(cli, { kind: 'never', target: name, action }, mark)
          : await mark((await asApprover(cli)).client);
      cli.show(target, target.marks.length > 0 ? markLines(target) : `${name} has no marks.`);
    });

  targets
    .subcommand('shell <name>', 'say whether an SSH target has a POSIX shell; a change ends its grants')
    .addArgument(
      new Argument('<kind>', 'with none, only exact commands are sent, byte for byte').choices(shells),
    )
    .examples('curfew target shell winhost none')
    .action(async (name: string, shell: Shell) => {
      const changed = await approverRequest(cli, 'target/shell', { name, shell });
      cli.show(changed, [shellLine(changed.target), ...endedLines(changed)]);
    });

  targets
    .subcommand('remove <name>', 'remove a target and its credentials, and end its grants')
    .action(async (name: string) => {
      const removed = await takeAwayAsApprover(cli, { kind: 'target', target: name }, (client) =>
        client.request('target/remove', { name }),
      );
      cli.show(removed, [`Removed ${name}.`, ...endedLines(removed)]);
    });
};

export function endedLines({ ended_grants }: { ended_grants: string[] }): string[] {
  return ended_grants.map((grant) => `That ended ${grant}.`);
}

function shellLine({ name, no_posix_shell }: TargetView): string {
  return no_posix_shell
    ? `${name} has no POSIX shell: rules name exact commands, which are sent as written.`
    : `${name} has a POSIX shell: commands are read as bash reads them.`;
}

function markLines({ name, marks }: TargetView): string[] {
  return marks.map((mark) => `${name} is marked ${mark.as}: ${mark.action}`);
}

async function addTarget(cli: Cli, name: string, url: string, options: AddTargetOptions): Promise<void> {
  const target = {
    name,
    url,
    environment: options.env,
    account: options.account,
    subject: options.subject,
    replace: options.replace,
    host_keys: options.hostKey,
    shell: options.shell,
    ca: await readTextIfNamed(options.caFile),
    proxy: await readProxy(options),
    redirect_hosts: options.redirectHost,
    cookies: options.cookies,
    allow_plain_http: options.allowPlainHttp,
  } satisfies Partial<Params<'target/add'>>;
  const auth = await readCredential(
    options.auth ?? (/^ssh:/i.test(url) ? ['ssh-config'] : undefined),
    options,
  );
  const { client } = await asApprover(cli);
  for (;;) {
    const added = await saveCredential(cli, auth, (spec) =>
      client.request('target/add', { ...target, ...spec }),
    );
    if (added.target) {
      const notes = targetNotes(added.target).join(', ');
      cli.show(added, [`Added ${name}: ${added.target.address} (${notes}).`, ...endedLines(added)]);
      return;
    }
    target.host_keys = [...(target.host_keys ?? []), await confirmHostKey(cli, added)];
  }
}

async function confirmHostKey(cli: Cli, { unknown_host_key }: Result<'target/add'>): Promise<string> {
  if (!unknown_host_key) throw new Error('The broker saved no target.');
  const { host, port, type, fingerprint } = unknown_host_key;
  const message = `${host} port ${port} has an unknown ${type} key: ${fingerprint}`;
  const check = 'Compare it with what `ssh-keygen -lf /etc/ssh/ssh_host_KIND_key.pub` prints on that host.';
  if (hasTerminal()) {
    cli.note([message, check]);
    if (await confirm('Trust it?')) return fingerprint;
  }
  throw new CurfewError(
    'host_key_unknown',
    message,
    `Nothing was saved. ${check} Then add --host-key ${fingerprint}`,
  );
}

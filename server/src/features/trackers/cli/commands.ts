import { Option } from 'commander';
import { type Cli, exitCodes } from '../../../cli/cli';
import { readTextIfNamed } from '../../../cli/input';
import { approverRequest, asAuthor, signOption } from '../../../cli/login';
import { wholeNumber } from '../../../cli/options';
import type { CommandGroup, CurfewCommand } from '../../../cli/program';
import { type ProxyOptions, readProxy } from '../../../cli/secrets';
import { invalid } from '../../../protocol/errors';
import { formatDuration } from '../../../words/time';
import { type LinkStatus, type Tracker, TrackerKind } from '../protocol/schema';

interface AddTrackerOptions extends ProxyOptions {
  kind: TrackerKind;
  secretStdin?: boolean;
  pattern?: string[];
  project?: string;
  every?: string;
  apiUrl?: string;
  caFile?: string;
  webhookSecretFile?: string;
  replace?: boolean;
}

/** Comes after the group that declares `task`. */
export const trackerCommands: CommandGroup = (program, cli) => {
  const tracker = program
    .subcommand('tracker', 'end a task’s access when its issue or incident closes')
    .examples(addExample, 'curfew tracker test INC-482');
  addCommand(tracker, cli);
  tracker
    .subcommand('list', 'show the trackers, and what each last said of the tasks that have grants')
    .action(async () => {
      const status = await approverRequest(cli, 'tracker/status', {});
      const { trackers, links, receiver } = status;
      cli.show(status, [
        trackers.length === 0 && 'There is no tracker. See: curfew tracker add --help',
        ...trackers.flatMap((one) => [
          trackerLine(one),
          ...links
            .filter((link) => link.tracker === one.name)
            .map((link) => `  ${link.task}: ${linkLine(link)}`),
        ]),
        receiver &&
          `Receiver: ${receiver.url}${receiver.problem ? `, not listening. ${receiver.problem}` : ''}`,
      ]);
    });
  tracker
    .subcommand('test', 'ask about one item, and close nothing; exits with 69 if there is no answer')
    .argument('<item>', 'a URL, or a key such as INC-482')
    .action(async (item: string) => {
      const link = await approverRequest(cli, 'tracker/test', { item });
      cli.show(link, `${link.tracker}: ${linkLine(link)}`);
      if (link.problem) process.exitCode = exitCodes.unreachable;
    });
  tracker
    .subcommand('remove <name>', 'delete a tracker with its secrets and links; grants live on')
    .action(async (name: string) => {
      await approverRequest(cli, 'tracker/remove', { name });
      cli.show({ removed: name }, `The tracker ${name} is removed.`);
    });
  receiverCommands(tracker, cli);
  linkCommands(program.child('task'), cli);
};

const addExample = String.raw`curfew tracker add jira https://example.atlassian.net --kind jira --pattern 'INC-\d+' --secret-stdin`;

function addCommand(tracker: CurfewCommand, cli: Cli): void {
  tracker
    .subcommand('add <name>', 'add a tracker')
    .argument('[url]', 'where people see it in a browser (GitHub and GitLab: the public site by default)')
    .addOption(new Option('--kind <kind>', 'what it is').choices(TrackerKind.options).makeOptionMandatory())
    .option('--secret-stdin', 'read its token from standard input')
    .repeatable('--pattern <pattern>', 'link tasks with a word that matches')
    .option('--project <path>', 'GitHub and GitLab: the only owner, group or repository to link to')
    .option('--every <duration>', 'how often to poll, or never (default: 30s)')
    .option('--api-url <url>', 'where its API is, if that does not follow from the URL')
    .option('--ca-file <file>', 'PEM certificates to trust in place of the public roots')
    .option('--proxy <url>', 'an HTTP proxy')
    .option('--proxy-login-file <file>', 'holds the proxy’s user:password')
    .option('--webhook-secret-file <file>', 'take its webhooks, signed with this secret')
    .option('--replace', 'replace the tracker of this name')
    .examples(addExample)
    .action(async (name: string, url: string | undefined, options: AddTrackerOptions) => {
      const { kind, project, every, replace, pattern: patterns, apiUrl: api_url } = options;
      const files = {
        token: await readTextIfNamed(options.secretStdin ? '-' : undefined),
        webhook_secret: await readTextIfNamed(options.webhookSecretFile),
        proxy: await readProxy(options),
        ca: await readTextIfNamed(options.caFile),
      };
      const spec = { name, kind, url, api_url, project, patterns, every, replace, ...files };
      const saved = await approverRequest(cli, 'tracker/add', spec);
      cli.show(saved, [
        `Saved ${trackerLine(saved)}`,
        saved.poll ? 'Next: curfew tracker test URL_OR_KEY' : 'Next: curfew tracker receiver on',
      ]);
    });
}

function receiverCommands(tracker: CurfewCommand, cli: Cli): void {
  const receiver = tracker.subcommand('receiver', 'take signed webhooks, or stop taking them');
  receiver
    .subcommand('on', 'listen for them, also after a restart')
    .option('--host <host>', 'beyond loopback it takes --cert and --key (default: 127.0.0.1)')
    .option('--port <port>', 'the port (default: the last one, or a free one)', wholeNumber)
    .option('--cert <file>', 'the certificate chain, in PEM')
    .option('--key <file>', 'its private key, in PEM')
    .action(
      async ({ host, port, ...files }: { host?: string; port?: number; cert?: string; key?: string }) => {
        const [cert, key] = [await readTextIfNamed(files.cert), await readTextIfNamed(files.key)];
        const tls = cert === undefined || key === undefined ? undefined : { cert, key };
        if (!tls && (cert ?? key) !== undefined) throw invalid('TLS takes --cert and --key.', 'Give both.');
        const { url } = await approverRequest(cli, 'receiver/on', { host, port, tls });
        cli.show({ url }, `The receiver takes POST ${url}/TRACKER`);
      },
    );
  receiver.subcommand('off', 'stop listening').action(async () => {
    await approverRequest(cli, 'receiver/off', {});
    cli.show({}, 'The receiver is off.');
  });
}

function linkCommands(group: CurfewCommand, cli: Cli): void {
  group
    .subcommand('link <task>', 'close a task when this issue, pull request or incident closes')
    .argument('<item>', 'a URL, or a key such as INC-482')
    .option(...signOption)
    .action(async (task: string, item: string) => {
      const link = await (await asAuthor(cli)).request('task/link', { task, item });
      cli.show({ task, ...link }, `${task} closes when ${link.key} does in ${link.tracker}.`);
    });
  group.subcommand('unlink <task>', 'undo every `task link` of a task').action(async (task: string) => {
    await approverRequest(cli, 'task/unlink', { task });
    cli.show({ task }, `The links that were added to ${task} are removed.`);
  });
}

function trackerLine({ name, kind, url, project, patterns, poll, webhooks }: Tracker): string {
  const ways = [poll && `polled every ${formatDuration(poll.every_ms)}`, webhooks && 'takes webhooks'];
  return `${name}: ${[kind, url, project, ...patterns, ...ways].filter(Boolean).join(', ')}`;
}

function linkLine({ key, state, problem }: LinkStatus): string {
  const line = `${key} is ${state.replace('_', ' ').replace('checking', 'being checked')}.`;
  return problem ? `${line} ${problem}` : line;
}

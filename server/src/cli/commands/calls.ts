import { invalid } from '../../protocol/errors';
import { type CallOptions, httpCall, sshCall } from '../calls';
import { each, withAgentOptions } from '../options';
import type { CommandGroup, CurfewCommand } from '../program';

/** quick-call.ts reads the plain forms of these too. */
export const callCommands: CommandGroup = (program, cli) => {
  withCallOptions(program.subcommand('http <method> <url>', 'make an HTTP call under a grant'))
    .repeatable('-H, --header <header>', '"Name: value"')
    .option('-d, --data <body>', 'the body, @FILE, or @- for standard input; several are joined by &', each)
    .option('-o, --output <file>', 'save the response’s body')
    .examples(
      'curfew http GET https://ops.example.internal/status',
      "curfew http -H 'Content-Type: application/json' -d @query.json POST $URL",
    )
    .action((method: string, url: string, options: Omit<CallOptions, 'data'> & { data?: string[] }) =>
      httpCall(cli, method, url, { ...options, data: options.data && joinedAsForm(options.data) }),
    );

  withCallOptions(
    program.subcommand('ssh <target>', 'run a command over SSH under a grant, and exit with its code'),
  )
    .argument('<command...>', 'one quoted command line; as with ssh, several words are joined by spaces')
    .option('--stdin', 'send standard input to the command, where its rule permits that')
    .examples("curfew ssh worker 'journalctl -u checkout | tail -50'")
    .action((target: string, words: string[], options: CallOptions) =>
      sshCall(cli, target, words.join(' '), options),
    );
};

/** As curl joins them. */
function joinedAsForm(parts: string[]): string {
  if (parts.length === 1 || !parts.some((part) => part.startsWith('@'))) return parts.join('&');
  throw invalid('-d @FILE cannot be joined with another -d.', 'Put the whole body in one file.');
}

function withCallOptions(command: CurfewCommand): CurfewCommand {
  return withAgentOptions(
    command
      .option('--grant <id>', 'the grant to use (default: the one of this run that covers the call)')
      .option('--timeout <duration>', 'how long the call may take (default: 60s)')
      .option('--no-wait', 'if it needs approval, exit with 75 and an id for `curfew wait`'),
  );
}

import { fieldsView, responseView, withFieldsOption } from '../call-views';
import { type CallOptions, httpCall, sshCall } from '../calls';
import { type CurlOptions, requestOf, timeoutOf, withCurlOptions } from '../curl';
import { withAgentOptions } from '../options';
import type { CommandGroup, CurfewCommand } from '../program';

type Options = CallOptions & { fields?: string[] };

/** quick-call.ts reads the plain forms of these too. */
export const callCommands: CommandGroup = (program, cli) => {
  const http = withCallOptions(program.subcommand('http', 'make an HTTP call under a grant'))
    .usage('[options] [method] <url>')
    .argument('[method]', 'default: GET, or POST if there is data')
    .argument('[url]', 'a full URL, or TARGET/path')
    .repeatable('--query <name=value>', 'a query parameter, which Curfew encodes');
  const data = withCurlOptions(http);
  http
    .examples(
      'curfew http https://ops.example.internal/status',
      `curfew http --query 'query=up{job=~".+"}' --fields 'data.result[].metric' prom/api/v1/query`,
      "curfew http -H 'Content-Type: application/json' -d @query.json POST $URL",
    )
    .action(async (_method: unknown, _url: unknown, options: Options & CurlOptions) => {
      const view = responseView(cli, options, fieldsView(options.fields));
      const timeout = options.timeout ?? timeoutOf(options);
      await httpCall(cli, await requestOf(http.args, options, data), { ...options, timeout, view });
    });

  withCallOptions(
    program.subcommand('ssh <target>', 'run a command over SSH under a grant, and exit with its code'),
  )
    .argument('<command...>', 'one quoted command line; as with ssh, several words are joined by spaces')
    .takesCommand()
    .option('--stdin', 'send standard input to the command, where its rule permits that')
    .examples("curfew ssh worker 'journalctl -u checkout | tail -50'")
    .action((target: string, words: string[], options: Options) =>
      sshCall(cli, target, words.join(' '), { ...options, view: fieldsView(options.fields) }),
    );
};

function withCallOptions(command: CurfewCommand): CurfewCommand {
  return withAgentOptions(
    withFieldsOption(command)
      .option('--grant <id>', 'the grant to use (default: the one of this run that covers the call)')
      .option('--timeout <duration>', 'how long the call may take (default: 60s)')
      .option('--ask-once', 'if no rule covers it, ask a person to approve this one call')
      .option('--no-wait', 'if it needs approval, exit with 75 and an id for `curfew wait`'),
  );
}

/** An agent's commands, apart from the calls themselves. */
import type { StreamName } from '../../protocol/call';
import { ignoreReasons } from '../../protocol/errors';
import type { GrantView } from '../../protocol/grant';
import { ruleFields } from '../../words/labels';
import { parseDuration } from '../../words/time';
import { keyValues, outputOptions, refusalLines, showCall } from '../call-result';
import { fieldsView, showKeptFields, withFieldsOption } from '../call-views';
import { type Cli, exitCodes } from '../cli';
import { type AgentOptions, forPerson, wholeNumber, withAgentOptions } from '../options';
import { checkWritable } from '../output-file';
import type { CommandGroup } from '../program';
import { printRemote } from '../remote-output';
import { termsOf, type TermsOptions, withTermsOptions } from '../terms';

interface OutputFlags extends AgentOptions {
  stream?: StreamName;
  offset?: number;
  maxBytes?: number;
  search?: string;
  fields?: string[];
}

export const requestCommands: CommandGroup = (program, cli) => {
  withAgentOptions(
    withTermsOptions(
      program.subcommand('request', 'ask for a grant, wait for the decision, and print its id'),
    ),
  )
    .option('--no-wait', 'exit with 75 at once; `curfew wait` gives the decision')
    .examples(
      "curfew request --task INC-482 --purpose 'Find why checkout fails' --for 30m \\",
      "  --allow 'ops GET /checkout/**' --allow 'worker @triage folder=/var/log' \\",
      "  --ask 'worker systemctl restart checkout'",
      'curfew request --file INC-482.grant.yaml',
    )
    .action(async (options: TermsOptions & AgentOptions & { wait: boolean }) => {
      const [terms, person] = [await termsOf(options), await forPerson(options)];
      const client = await cli.connect();
      const asked = await client.request('grant/request', { ...terms, ...person, wait_ms: 0 });
      if (asked.state !== 'pending' || !options.wait) {
        showDecision(cli, asked);
        return;
      }
      if (!cli.json) cli.note(`Waiting for a person to approve ${asked.grant}…`);
      const answer = await client.request('request/wait', { id: asked.grant, ...person }).catch(stillPending);
      showDecision(cli, answer?.grant ?? asked);
    });

  withAgentOptions(
    withFieldsOption(program.subcommand('wait', 'wait for a grant’s decision or a call’s result')),
  )
    .argument('<id>', 'a grant or a call')
    .option('--timeout <duration>', 'exit with 75 if it is still pending after this long', parseDuration)
    .option('-o, --output <file>', 'save the call’s output')
    .examples('curfew wait $CALL --timeout 45s')
    .action(
      async (
        id: string,
        options: AgentOptions & { timeout?: number; output?: string; fields?: string[] },
      ) => {
        const { timeout: wait_ms, output } = options;
        if (output !== undefined) checkWritable(output);
        const view = fieldsView(options.fields);
        const [person, reading] = [await forPerson(options), view?.reading ?? outputOptions(cli, output)];
        // A stream that had begun would go on past `--timeout`.
        const stream = reading.stream && wait_ms === undefined;
        const client = await cli.connect();
        const { grant, call } = await client.request('request/wait', {
          id,
          wait_ms,
          ...reading,
          stream,
          ...person,
        });
        if (grant) showDecision(cli, grant);
        if (call) await (view?.show ?? showCall)(cli, client, call, { output, ...person });
      },
    );

  withAgentOptions(
    program.subcommand('check', 'say whether a call would be allowed, and why, without sending it'),
  )
    .argument('<action...>', 'TARGET ACTION, as one quoted argument or several')
    .takesCommand()
    .option('--grant <id>', 'the grant to check it against (default: the one that a call would use)')
    .repeatable('-H, --header <header>', 'of an HTTP call: "Name: value"')
    .examples("curfew check 'worker systemctl restart checkout'")
    .action(async (words: string[], options: AgentOptions & { grant?: string; header?: string[] }) => {
      const { grant, header: headers } = options;
      const check = { grant, action: words.join(' '), headers, ...(await forPerson(options)) };
      const answer = await (await cli.connect()).request('call/check', check);
      if (answer.verdict === 'refuse') process.exitCode = exitCodes.refused;
      cli.show(answer, [
        ...keyValues({ verdict: answer.verdict, grant: answer.grant, class: answer.class }),
        ...(answer.rules ?? []).map((rule) => `rule=${rule}`),
        ...refusalLines(answer),
      ]);
    });

  withAgentOptions(
    withFieldsOption(
      program.subcommand('output <call>', 'page or search a call’s kept output, without making it again'),
    ),
  )
    .choice('--stream <name>', 'which output', ['body', 'stdout', 'stderr'])
    .option('--offset <n>', 'start at this byte', wholeNumber)
    .option('--max-bytes <n>', 'the size of a page (default: 65536)', wholeNumber)
    .option('--search <text>', 'only the lines that hold this, each after its offset')
    .examples('curfew output $CALL --search timeout')
    .action(async (call: string, options: OutputFlags) => {
      const { stream, offset, maxBytes: max_bytes, search } = options;
      const output = { call, stream, ...(await forPerson(options)) };
      if (options.fields) {
        await showKeptFields(cli, output, options.fields);
        return;
      }
      const page = await (
        await cli.connect()
      ).request('output/read', { ...output, offset, max_bytes, search });
      if (cli.json) {
        cli.show(page, []);
        return;
      }
      await printRemote(page.text);
      cli.note(keyValues({ next_offset: page.next_offset, running: page.running }));
    });
};

/** A request outlives its broker, so `curfew wait` can take it up again. */
const stillPending = ignoreReasons('broker_unreachable');

/** Standard output has only the id, for `GRANT=$(curfew request …)`. */
function showDecision(cli: Cli, view: GrantView): void {
  const { grant, state, ends_at, note, tracking } = view;
  const { done, pending, refused } = exitCodes;
  process.exitCode = { active: done, pending, denied: refused, ended: refused }[state];
  cli.show(view, grant);
  if (cli.json) return;
  // The approver may have narrowed it, so the agent is told what it has.
  const given = [...keyValues({ ends_at, note }), ...ruleFields(view).flat().flatMap(keyValues)];
  const head = process.exitCode === refused ? { request_id: grant, status: 403, state } : { state };
  const tracked = keyValues({ ends_when_item_closes: tracking?.ends_grant, tracking: tracking?.words });
  cli.note([...keyValues(head), ...(state === 'active' ? given : refusalLines(view)), ...tracked]);
}

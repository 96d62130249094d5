/** Prints how a call went, and sets the exit code. */
import { wasUnanswered } from '../json-rpc/rpc-client';
import type { CallResult, OutputOptions } from '../protocol/call';
import { CurfewError } from '../protocol/errors';
import type { Requester } from '../sdk/client';
import { receiveOutput } from '../sdk/output-stream';
import { quoteWord } from '../words/text';
import { type Cli, exitCodes } from './cli';
import { RemoteOutput } from './remote-output';
import type { Receive, Write } from './save-output.main';

type PrintedRefusal = Pick<
  CallResult,
  'reason' | 'hint' | 'ended_at' | 'superseded_by' | 'nearest_rule' | 'request' | 'can_ask_once'
>;

/** JSON and a terminal get text. A pipe, or a `file` to save in, gets the exact bytes. Only JSON waits for them all. */
export function outputOptions(cli: Cli, file?: string): OutputOptions {
  if (file !== undefined) return { encoding: 'base64', decompress: false, stream: true };
  return cli.json
    ? { encoding: 'text' }
    : { encoding: process.stdout.isTTY ? 'text' : 'base64', stream: true };
}

export function keyValues(fields: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${String(value)}`,
  );
}

export function refusalLines({
  reason,
  ended_at,
  superseded_by,
  hint,
  nearest_rule,
  request,
  can_ask_once,
}: PrintedRefusal) {
  const command = request && requestCommand(request);
  const ask_once = can_ask_once && 'To ask a person for just this call, make it again with --ask-once.';
  return keyValues({ reason, ended_at, superseded_by, hint, nearest_rule, ask_once, request: command });
}

function requestCommand({ duration, ...terms }: NonNullable<PrintedRefusal['request']>) {
  const { task, purpose, supersedes, allow, ask, ...more } = terms;
  const flags = Object.entries({ task, purpose, for: duration, supersedes, allow, ask, ...more });
  const words = flags.flatMap(([name, values]) =>
    [values]
      .flat()
      .flatMap((value?: string | number) =>
        value === undefined ? [] : [`--${name.replace('_', '-')}`, String(value)],
      ),
  );
  return `curfew request ${words.map(quoteWord).join(' ')}`;
}

/** `first` is the answer to a request with `outputOptions(cli, output)`. The rest of the output is read through `client`. */
export async function showCall(
  cli: Cli,
  client: Requester,
  first: CallResult,
  { output: file, person_token }: { output?: string; person_token?: string },
): Promise<CallResult> {
  const receive: Receive = (write) =>
    receiveOutput(client, first, write, { encoding: outputOptions(cli, file).encoding, person_token });
  const printed = { stdout: new RemoteOutput(process.stdout), stderr: new RemoteOutput(process.stderr) };
  const print: Write = (bytes, name) => printed[name === 'stderr' ? name : 'stdout'].write(bytes);
  let result = first;
  let saved: boolean | undefined;
  let lostBroker = false;
  try {
    if (file !== undefined) {
      const { saveCall } = await import('./save-output.main');
      [result, saved] = await saveCall(first, receive, file, cli.json ? undefined : print);
    } else if (!cli.json) result = await receive(print);
  } catch (error) {
    if (!wasUnanswered(error)) throw error;
    lostBroker = true;
  } finally {
    printed.stdout.end();
    printed.stderr.end();
  }
  if (lostBroker) {
    showLostBroker(cli, first.call, file === undefined ? undefined : false);
    return first;
  }

  // After a 304 the file that is there is the right one.
  const fallsShort = result.truncated || (saved === false && result.status !== 304);
  process.exitCode = exitCodeOf(result) || (fallsShort ? exitCodes.failed : exitCodes.done);
  if (cli.json) cli.show({ ...result, warning: first.warning, saved }, []);
  else cli.note(statusLines(result, outputOptions(cli, file), saved));
  return result;
}

function showLostBroker(cli: Cli, call: string, saved: false | undefined): void {
  const error = new CurfewError(
    'broker_unreachable',
    'The connection to the broker closed in the middle of the output, so that is not whole.',
    'The call was made. If it changes anything, check before repeating it.',
  );
  cli.fail(error, { call, outcome: 'unknown', saved });
  if (!cli.json) cli.note(keyValues({ request_id: call, saved }));
}

function statusLines(result: CallResult, { encoding }: OutputOptions, saved?: boolean): string[] {
  const { call, outcome, status, signal, error, remote, waiting_for, retry_after_ms, ends_at } = result;
  const streams = Object.values(result.streams ?? {});
  // The result has this header only if its bytes are still compressed.
  const coding = result.headers?.['content-encoding'];
  const notices = keyValues({
    truncated: result.truncated || undefined,
    redactions: streams.reduce((sum, { redactions = 0 }) => sum + redactions, 0) || undefined,
    body: result.streams?.body?.binary && encoding === 'text' ? 'binary; save it with -o FILE' : undefined,
    saved: saved === false && outcome !== 'denied' && outcome !== 'pending' ? saved : undefined,
    content_encoding: coding && `${coding}; to read it decoded, use --json`,
    ends_at,
  });
  if (outcome === 'ok' || (outcome === 'remote_error' && result.exit_code !== undefined && !error)) {
    const lines = [
      ...keyValues({ status: saved === false ? status : undefined, hint: result.hint }),
      ...notices,
    ];
    return lines.length > 0 ? [`request_id=${call}`, ...lines] : [];
  }
  const head =
    outcome === 'denied' ? { status: 403 } : { outcome, status, signal, error, remote, waiting_for };
  return [
    ...keyValues({ request_id: call, ...head }),
    ...refusalLines(result),
    // The result has a grant only if the broker chose it, and then a refusal speaks of that one.
    ...keyValues({ grant: result.reason && result.grant, retry_after_ms }),
    ...notices,
  ];
}

function exitCodeOf({ outcome, exit_code }: CallResult): number {
  switch (outcome) {
    case 'ok':
      return exitCodes.done;
    case 'remote_error':
      return exit_code || exitCodes.failed;
    case 'denied':
      return exitCodes.refused;
    case 'pending':
      return exitCodes.pending;
    case 'transport_error':
      return exitCodes.unreachable;
    default:
      return exitCodes.failed;
  }
}

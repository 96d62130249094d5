/** Prints how a call went, and sets the exit code. */
import type { CallResult, OutputOptions, StreamName } from '../protocol/call';
import { invalid, messageOf } from '../protocol/errors';
import { visible } from '../words/text';
import type { Cli } from './cli';
import { exitCodes } from './exit-codes';
import { hasContent, writeWhole } from './output-file';
import { quoteWord } from './quote';

type Refusal = Pick<
  CallResult,
  'reason' | 'hint' | 'ended_at' | 'superseded_by' | 'nearest_rule' | 'request'
>;

/** JSON and a terminal get text. A pipe, or a `file` to save in, gets the exact bytes. */
export function outputOptions(cli: Cli, file?: string): OutputOptions {
  if (file !== undefined) return { encoding: 'base64', decompress: false };
  return { encoding: cli.json || process.stdout.isTTY ? 'text' : 'base64' };
}

export function keyValues(fields: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${String(value)}`,
  );
}

export function refusalLines({ reason, ended_at, superseded_by, hint, nearest_rule, request }: Refusal) {
  const command = request && requestCommand(request);
  return keyValues({ reason, ended_at, superseded_by, hint, nearest_rule, request: command });
}

function requestCommand({ duration, ...terms }: NonNullable<Refusal['request']>) {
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

/** `result` was asked for with `outputOptions(cli, file)`. */
export function showCall(cli: Cli, result: CallResult, file?: string): void {
  const saved = file === undefined ? undefined : save(result, file);
  // After a 304 the file that is there is the right one.
  const fallsShort = result.truncated || (saved === false && result.status !== 304);
  process.exitCode = exitCodeOf(result) || (fallsShort ? exitCodes.failed : exitCodes.done);

  const encoding = outputOptions(cli, file).encoding === 'base64' ? 'base64' : 'utf8';
  const main = result.streams?.body ? 'body' : 'stdout';
  // Of what was meant for a file, only an error's own words are worth showing.
  const showsMain = file === undefined || (!saved && result.outcome === 'remote_error');
  const bytesOf = (name: StreamName) =>
    result[name] === undefined || (name === main && !showsMain)
      ? undefined
      : Buffer.from(result[name], encoding);
  if (cli.json) {
    const text = (name: StreamName) =>
      result.streams?.[name]?.binary ? undefined : bytesOf(name)?.toString();
    cli.show({ ...result, [main]: text(main), stderr: text('stderr'), saved }, []);
    return;
  }
  if (process.stdout.isTTY || !isDamaged(result)) writeRemote('stdout', bytesOf(main) ?? '');
  writeRemote('stderr', bytesOf('stderr') ?? '');
  const lines = statusLines(result, saved);
  if (lines.length > 0) cli.note(lines);
}

/** A program that read these bytes would take them for the real ones. */
function isDamaged({ streams }: CallResult): boolean {
  const { cut, corrupted } = streams?.body ?? streams?.stdout ?? {};
  return Boolean(cut ?? corrupted);
}

/** Saves a whole, successful output. An error's output is saved only if it replaces nothing. */
function save(result: CallResult, file: string): boolean {
  const { call, outcome, status = 200, body, stdout } = result;
  const output = body ?? stdout;
  if (output === undefined || isDamaged(result) || (outcome !== 'ok' && outcome !== 'remote_error'))
    return false;
  if (outcome === 'ok' ? status >= 300 : hasContent(file)) return false;
  try {
    writeWhole(file, Buffer.from(output, 'base64'));
    return true;
  } catch (error) {
    const hint = `The call was made. \`curfew wait ${call} -o FILE\` saves its output without repeating it.`;
    throw invalid(`Cannot write ${file}: ${messageOf(error)}`, hint);
  }
}

/** A pipe or a file gets the bytes as they came. A terminal gets no control but line ends and tabs. */
export function writeRemote(name: 'stdout' | 'stderr', output: Buffer | string): void {
  if (output.length === 0) return;
  const stream = process[name];
  stream.write(stream.isTTY ? forTerminal(output.toString()) : output);
}

function forTerminal(text: string): string {
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  const harmless = (line: string) => line.replace(/[^\t]+/g, (part) => visible(part));
  return `${lines.map(harmless).join('\n')}\n`;
}

function statusLines(result: CallResult, saved?: boolean): string[] {
  const { call, outcome, status, signal, error, remote, waiting_for, retry_after_ms, ends_at } = result;
  const streams = Object.values(result.streams ?? {});
  // The result has this header only if its bytes are still compressed.
  const coding = result.headers?.['content-encoding'];
  const notices = keyValues({
    truncated: result.truncated || undefined,
    redactions: streams.reduce((sum, { redactions = 0 }) => sum + redactions, 0) || undefined,
    body: result.streams?.body && result.body === undefined ? 'binary; save it with -o FILE' : undefined,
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
    ...keyValues({ retry_after_ms }),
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

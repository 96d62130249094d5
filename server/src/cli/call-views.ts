/** Ways to show a call other than as its output: some fields of its JSON, or with its head as curl does. */
import { STATUS_CODES } from 'node:http';
import type { CallResult } from '../protocol/call';
import { invalid } from '../protocol/errors';
import {
  type JsonNotes,
  keptText,
  mainStream,
  type OutputOfCall,
  pickResult,
  pickText,
} from '../sdk/fields/output';
import { parsePaths } from '../sdk/fields/paths';
import { receiveOutput } from '../sdk/output-stream';
import { keyValues, showCall } from './call-result';
import type { CallView } from './calls';
import { type Cli, exitCodes } from './cli';
import type { CurlOptions } from './curl';
import { each } from './options';
import type { CurfewCommand } from './program';
import { printRemote } from './remote-output';

export function withFieldsOption(command: CurfewCommand): CurfewCommand {
  const description = 'print only these fields of JSON, such as items[].metadata.name; may be repeated';
  return command.exclusive('--fields <paths>', description, ['output', 'offset', 'maxBytes', 'search'], each);
}

/** Throws at once for a bad path, so that nothing is sent. */
export function fieldsView(fields?: string[]): CallView | undefined {
  const paths = fields && parsePaths(fields);
  return (
    paths && {
      reading: { encoding: 'text' },
      async show(cli, client, first, options) {
        const result = await pickResult(client, first, paths, options.person_token);
        if (cli.json) return showCall(cli, client, result, options);
        const { body, stdout, stderr = '', ...rest } = result;
        // A program that reads the fields must not get other text in their place.
        const text = result.picked || result.outcome === 'remote_error' ? result[mainStream(result)] : '';
        await printRemote(text ?? '');
        await printRemote(stderr, process.stderr);
        await showCall(cli, client, rest, options);
        cli.note(noteLines(result));
        return result;
      },
    }
  );
}

export async function showKeptFields(cli: Cli, output: OutputOfCall, fields: string[]): Promise<void> {
  const paths = parsePaths(fields);
  const kept = await keptText(await cli.connect(), output);
  const picked = pickText(kept, paths);
  if (picked.error) process.exitCode = exitCodes.failed;
  if (cli.json) {
    cli.show({ ...kept, ...picked }, []);
    return;
  }
  await printRemote(picked.text);
  cli.note([...keyValues({ error: picked.error, running: kept.running }), ...noteLines(picked)]);
}

function noteLines({ paging = [], outline = [] }: JsonNotes): string[] {
  return [...paging.map((line) => `paging=${line}`), ...outline.map((line) => `outline=${line}`)];
}

/** What curl's `-w` may name. */
const variables = new Map<string, (result: CallResult) => string | number>([
  ['http_code', ({ status }) => status ?? '000'],
  ['response_code', ({ status }) => status ?? '000'],
  ['content_type', ({ headers }) => headers?.['content-type'] ?? ''],
  ['size_download', ({ streams }) => streams?.body?.size ?? 0],
]);
const escapes: Record<string, string> = { '\\n': '\n', '\\r': '\r', '\\t': '\t', '%%': '%' };

/** Adds curl's `-i`, `-I`, `-f` and `-w` to `inner`. */
export function responseView(cli: Cli, options: CurlOptions, inner?: CallView): CallView {
  const { include, head, fail, writeOut = '', output } = options;
  if (writeOut && cli.json) throw invalid('-w cannot be used with --json.', 'The JSON has the status.');
  const showsHead = (include ?? head) && !cli.json;
  if (showsHead && output !== undefined && output !== '/dev/null')
    throw invalid(
      '-o saves only the body, so it cannot be used with -i or -I.',
      'Redirect the output with >.',
    );
  // An unknown variable is refused before the call is made.
  writtenOut(writeOut, { call: '', outcome: 'ok', truncated: false });
  return {
    reading: inner?.reading,
    async show(_, client, first, saving) {
      if (showsHead && output === undefined) await printRemote(headOf(first));
      let answer = first;
      if (fail && (first.status ?? 0) >= 400) {
        const { streams, ...rest } = await receiveOutput(client, first, () => undefined, saving);
        answer = rest;
      }
      const result = await (inner?.show ?? showCall)(cli, client, answer, saving);
      if (writeOut) await printRemote(writtenOut(writeOut, result));
      return result;
    },
  };
}

function headOf({ status, headers = {} }: CallResult): string {
  if (status === undefined) return '';
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return [`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`, ...lines, '', ''].join('\r\n');
}

function writtenOut(format: string, result: CallResult): string {
  return format.replace(/%%|\\[nrt]|%\{([^}]*)}/g, (whole, name?: string) => {
    const value = escapes[whole] ?? variables.get(name ?? '')?.(result);
    if (value !== undefined) return String(value);
    throw invalid(`-w has no ${whole}.`, `It has ${[...variables.keys()].join(', ')}.`);
  });
}

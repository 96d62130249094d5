/** The work of `http` and `ssh`. Whatever this imports, every call pays for. */
import type { HttpParams } from '../channels/http/schema';
import type { CallResult, OutputOptions } from '../protocol/call';
import type { Requester } from '../sdk/client';
import { outputOptions, showCall } from './call-result';
import type { Cli } from './cli';
import { type AgentOptions, forPerson } from './options';

export interface CallOptions extends AgentOptions {
  grant?: string;
  wait: boolean;
  askOnce?: boolean;
  timeout?: string;
  output?: string;
  stdin?: boolean;
  /** In place of the output as it comes. */
  view?: CallView;
}

export interface CallView {
  reading?: OutputOptions;
  show: typeof showCall;
}

/** `bodyFile` is in place of `body`. */
export type HttpRequest = HttpParams & { bodyFile?: string };

/** What `-d` says: a body, or after `@` its file. */
export const bodyOf = (data?: string) =>
  data?.startsWith('@') ? { bodyFile: data.slice(1) } : { body: data };

export async function httpCall(
  cli: Cli,
  { bodyFile, ...request }: HttpRequest,
  options: CallOptions,
): Promise<void> {
  const { output } = options;
  if (output !== undefined) (await import('./save-output.main')).checkWritable(output);
  const callWithInput = bodyFile === undefined ? undefined : await openInput(bodyFile);
  await send(cli, options, (client, common) => {
    const params = { ...common, ...request };
    return callWithInput ? callWithInput(client, 'call/http', params) : client.request('call/http', params);
  });
}

export async function sshCall(
  cli: Cli,
  target: string,
  command: string,
  options: CallOptions,
): Promise<void> {
  const callWithInput = options.stdin ? await openInput('-') : undefined;
  await send(cli, options, (client, common) => {
    const params = { ...common, target, command };
    return callWithInput ? callWithInput(client, 'call/ssh', params) : client.request('call/ssh', params);
  });
}

/** If the call needs approval, this says so before it waits. */
async function send(
  cli: Cli,
  options: CallOptions,
  submit: (client: Requester, common: { grant?: string }) => Promise<CallResult>,
): Promise<void> {
  const { grant, timeout, output, view, askOnce: ask_once } = options;
  const person = await forPerson(options);
  const reading = { ...(view?.reading ?? outputOptions(cli, output)), cancel_if_unread: true, ...person };
  const common = { grant, timeout, ask_once, wait_for_approval: false, ...reading };
  const client = await cli.connect();
  let answer = await submit(client, common);
  const { warning } = answer;
  if (warning && !cli.json) cli.note(`warning=${warning}`);
  if (answer.outcome === 'pending' && !answer.streaming && options.wait) {
    if (!cli.json) cli.note(`Waiting for a person to approve ${answer.call}…`);
    answer = (await client.request('request/wait', { id: answer.call, ...reading })).call ?? answer;
  }
  await (view?.show ?? showCall)(cli, client, { ...answer, warning }, { output, ...person });
}

const openInput = async (file: string) => (await import('./call-input.main')).openInput(file);

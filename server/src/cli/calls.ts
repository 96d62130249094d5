/** The work of `http` and `ssh`. Whatever this imports, every call pays for. */
import type { CallResult } from '../protocol/call';
import type { Requester } from '../sdk/client';
import { outputOptions, showCall } from './call-result';
import type { Cli } from './cli';
import { type AgentOptions, forPerson } from './options';

export interface CallOptions extends AgentOptions {
  grant?: string;
  wait: boolean;
  timeout?: string;
  header?: string[];
  data?: string;
  output?: string;
  stdin?: boolean;
}

export async function httpCall(cli: Cli, method: string, url: string, options: CallOptions): Promise<void> {
  const { header: headers, data, output } = options;
  if (output !== undefined) (await import('./save-output.main')).checkWritable(output);
  const callWithInput = data?.startsWith('@') ? await openInput(data.slice(1)) : undefined;
  await send(cli, options, (client, common) => {
    const params = { ...common, method, url, headers };
    return callWithInput
      ? callWithInput(client, 'call/http', params)
      : client.request('call/http', { ...params, body: data });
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
  const { grant, timeout, output } = options;
  const person = await forPerson(options);
  const reading = { ...outputOptions(cli, output), cancel_if_unread: true, ...person };
  const common = { grant, timeout, wait_for_approval: false, ...reading };
  const client = await cli.connect();
  let answer = await submit(client, common);
  if (answer.outcome === 'pending' && !answer.streaming && options.wait) {
    if (!cli.json) cli.note(`Waiting for a person to approve ${answer.call}…`);
    answer = (await client.request('request/wait', { id: answer.call, ...reading })).call ?? answer;
  }
  await showCall(cli, client, answer, { output, ...person });
}

const openInput = async (file: string) => (await import('./call-input.main')).openInput(file);

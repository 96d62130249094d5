/** The work of the `http` and `ssh` tools. */
import type { CallResult } from '../../protocol/call';
import { CurfewError } from '../../protocol/errors';
import type { Params } from '../../protocol/methods';
import type { Requester } from '../../sdk/client';
import { notesOnCut, pickResult } from '../../sdk/fields/output';
import { parsePaths } from '../../sdk/fields/paths';
import { withTimeout } from '../../sdk/local';
import { callReply, outputBytes } from './call-reply';
import { typeWarning } from './http-arguments';
import type { ToolReply } from './reply';

interface Showing {
  fields?: string[];
  person_token?: string;
}

const backgroundAfterMs = 1000;
/** After the broker's last moment to answer, there is this long to read kept output. */
const readingMs = 1000;

export async function makeCall<M extends 'call/http' | 'call/ssh'>(
  broker: Requester,
  method: M,
  input: Params<M> & Showing & { no_wait?: boolean; background?: boolean },
  waitMs: number,
): Promise<ToolReply> {
  const { no_wait, background, fields, ...call } = input;
  const replyTo = replier(broker, input, waitMs);
  const wait_ms = background ? Math.min(waitMs, backgroundAfterMs) : waitMs;
  const params = { ...call, wait_ms, wait_for_approval: !no_wait, max_bytes: outputBytes };
  const result: CallResult = await broker.request(method, params as Params<M>);
  return replyTo({
    ...result,
    warning: result.warning ?? typeWarning(input as Params<'call/http'>, result.status),
  });
}

/**
 * Throws at once for a bad path, so that nothing is sent. Otherwise gives a function that shows a result: only its
 * `fields`, or if its JSON is cut, with what the agent needs of the rest.
 */
export function replier(broker: Requester, { fields, person_token }: Showing, waitMs: number) {
  const paths = fields && parsePaths(fields);
  // The call's id and status must reach the agent, however slowly its output comes.
  const readBy = performance.now() + waitMs + readingMs;
  const tooSlow = () =>
    new CurfewError('broker_unreachable', 'There was no time left to read its output.', 'Use read_output.');
  const reader: Requester = {
    request: (method, params) =>
      withTimeout(broker.request(method, params), Math.max(0, readBy - performance.now()), tooSlow),
  };
  return async (result: CallResult): Promise<ToolReply> => {
    const shown = paths ? await pickResult(reader, result, paths, person_token) : result;
    const reply = callReply(shown);
    if ('picked' in shown || !reply.isCut) return reply;
    return callReply({ ...shown, ...(await notesOnCut(reader, result, person_token)) });
  };
}

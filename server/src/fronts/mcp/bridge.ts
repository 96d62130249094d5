import { CurfewError, isCurfewError, messageOf } from '../../protocol/errors';
import type { ConnectOptions, Requester } from '../../sdk/client';
import { withTimeout } from '../../sdk/local';
import { reconnecting, type ReconnectingClient } from '../../sdk/reconnecting';
import { wasUnanswered } from '../../json-rpc/rpc-client';
import { lines, type ToolReply } from './reply';
import type { Tool } from './tool';

/** Under 45 s, and so under every client's own time limit. */
const longestMs = 44_000;
/** The broker is asked to answer this much sooner. */
const soonerMs = 2000;
/** Codex starts a server for each conversation, so this is only a bound for other clients. */
const mostConversations = 32;

class TimedOut extends CurfewError {}

/** Carries tool calls to the broker. Whatever becomes of one, the agent gets a reply in time. */
export class Bridge {
  /** By conversation, with the most recently used last. */
  private readonly clients = new Map<string | undefined, ReconnectingClient>();

  constructor(
    private readonly options: ConnectOptions,
    private readonly patienceMs = longestMs,
    private readonly marginMs = soonerMs,
  ) {}

  /** `name` is what the agent calls itself. Nothing connects, or starts a broker, before the first call. */
  async call(
    tool: Tool,
    input: unknown,
    signal: AbortSignal,
    name: () => string | undefined,
    conversation?: string,
  ): Promise<ToolReply> {
    const answerBy = performance.now() + this.patienceMs - this.marginMs;
    let stage = 'connecting' as 'connecting' | 'sent' | 'abandoned';
    const send = async () => {
      const work = tool.prepare(input);
      const connection = await this.clientFor(conversation, name).connect();
      if (stage === 'abandoned') throw unreached();
      stage = 'sent';
      const broker: Requester = { request: (method, params) => connection.request(method, params, signal) };
      return work(broker, Math.max(0, Math.floor(answerBy - performance.now())));
    };
    try {
      return await withTimeout(send(), this.patienceMs, () =>
        stage === 'sent' ? unanswered() : unreached(),
      );
    } catch (error) {
      const isLost = stage === 'sent' && (wasUnanswered(error) || error instanceof TimedOut);
      stage = 'abandoned';
      return failure(error, isLost && tool.effect !== 'none' ? 'unknown' : 'error');
    }
  }

  close(): void {
    for (const client of this.clients.values()) client.close();
  }

  private clientFor(conversation: string | undefined, name: () => string | undefined): ReconnectingClient {
    const own = { conversation, servesConversation: conversation !== undefined };
    const client =
      this.clients.get(conversation) ??
      reconnecting({ shareRun: true, client: claimOf(name()), ...own, ...this.options });
    this.clients.delete(conversation);
    this.clients.set(conversation, client);
    for (const [oldest, unused] of this.clients) {
      if (this.clients.size <= mostConversations) break;
      unused.close();
      this.clients.delete(oldest);
    }
    return client;
  }
}

function claimOf(given = ''): ConnectOptions['client'] {
  const name = given.trim().slice(0, 200);
  return name ? { name } : undefined;
}

function unreached(): CurfewError {
  const hint =
    'Nothing was sent. It may be reading its ledger after an update, or waiting for the person to unlock the keychain: tell them, then try again.';
  return new CurfewError('broker_unreachable', 'The broker is not answering yet.', hint);
}

function unanswered(): CurfewError {
  const hint = 'The request may have been carried out. Check before repeating it.';
  return new TimedOut('broker_unreachable', 'The broker did not answer in time.', hint);
}

/** The SDK's own hint would have the agent choose the passphrase. */
const setUpHint =
  'Ask the person to set it up, with the Curfew view in VS Code or `curfew init` in their own terminal. Then try again.';

function failure(error: unknown, outcome: 'error' | 'unknown'): ToolReply {
  const { reason, hint } = isCurfewError(error) ? error : { reason: 'internal', hint: undefined };
  const fields = {
    outcome,
    reason,
    error: messageOf(error),
    hint: reason === 'not_set_up' ? setUpHint : hint,
  };
  return { text: lines(fields), failed: true };
}

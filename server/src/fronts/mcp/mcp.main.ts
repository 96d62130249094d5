import {
  CLIENT_INFO_META_KEY,
  McpServer,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { RpcMessage } from '../../json-rpc/messages';
import { isObject } from '../../protocol/json-outline';
import { version } from '../../protocol/version';
import type { ConnectOptions } from '../../sdk/client';
import { Bridge } from './bridge';
import { instructions } from './instructions';
import { fit, replyBytes } from './reply';
import { StdioTransport } from './stdio';
import type { Tool } from './tool';
import { tools } from './tools';

/** A request's `_meta`. From revision 2026-07-28 on, it names the revision and the client. */
type Meta = Record<string, unknown>;

const serverInfo = { name: 'curfew', title: 'Curfew', version };
const toolsByName = new Map<unknown, Tool>(Object.entries(tools));
/** What revision 2026-07-28 adds to each result. */
const resultEnvelope = { resultType: 'complete', _meta: { [SERVER_INFO_META_KEY]: serverInfo } };
/**
 * Gemini CLI gives its model a result with `isError` as JSON inside JSON, which buries the hint and the ready
 * request in backslashes. It gets the same text without the flag: the first line says what happened.
 */
const garblesErrors = 'gemini-cli-mcp-client';

/** Serves MCP on stdin and stdout, by either handshake. Resolves when the client has gone. */
export function serveMcp(options: ConnectOptions = {}): Promise<void> {
  return new Promise((closed) => new ToolServer(new Bridge(options), closed).serve());
}

/**
 * The MCP SDK makes the handshake, lists the tools and answers whatever is unusual. It checks each message
 * against its schemas several times, which costs more than all the rest of a call. So once it has accepted one
 * tool call, later ones of the same revision go straight to the tool.
 */
class ToolServer {
  private readonly transport: StdioTransport;
  /** The calls under way that did not go through the SDK. */
  private readonly running = new Map<unknown, AbortController>();
  private accepted: { revision: unknown } | undefined;
  /** Before revision 2026-07-28, a client names itself only in `initialize`. */
  private initializedName: string | undefined;

  constructor(
    private readonly bridge: Bridge,
    closed: () => void,
  ) {
    this.transport = new StdioTransport(
      (message) => this.intercept(message),
      () => {
        bridge.close();
        closed();
      },
    );
  }

  serve(): void {
    serveStdio(({ era }) => this.sdkServer(era === 'modern'), {
      transport: this.transport,
      onerror: (error) => console.error(`curfew mcp: ${error.name}: ${error.message.slice(0, 200)}`),
    });
  }

  private sdkServer(hasEnvelopes: boolean): McpServer {
    const server = new McpServer(serverInfo, {
      instructions,
      capabilities: { tools: { listChanged: false } },
    });
    for (const [name, tool] of Object.entries(tools)) {
      server.registerTool(name, tool.listing, (input, { mcpReq }) => {
        const meta: Meta = { ...mcpReq._meta, ...mcpReq.envelope };
        const revision = meta[PROTOCOL_VERSION_META_KEY];
        if (revision === (hasEnvelopes ? '2026-07-28' : undefined)) this.accepted = { revision };
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- the only source for the older handshake
        this.initializedName = server.server.getClientVersion()?.name;
        return this.call(tool, input, meta, mcpReq.signal);
      });
    }
    return server;
  }

  private intercept({ id, method, params }: RpcMessage): boolean {
    if (!this.accepted || !isObject(params)) return false;
    if (method === 'notifications/cancelled') this.running.get(params.requestId)?.abort();
    if (method !== 'tools/call' || id === undefined) return false;
    const { name, arguments: input = {}, _meta: meta = {}, ...unusual } = params;
    const tool = toolsByName.get(name);
    if (!tool || !isObject(input) || !isObject(meta) || Object.keys(unusual).length > 0) return false;
    const { revision } = this.accepted;
    if (meta[PROTOCOL_VERSION_META_KEY] !== revision) return false;

    const cancellation = new AbortController();
    this.running.set(id, cancellation);
    void this.call(tool, input, meta, cancellation.signal).then((result) => {
      this.running.delete(id);
      // In MCP, a cancelled request is not answered.
      if (cancellation.signal.aborted) return;
      this.transport.write({
        id,
        result: revision === undefined ? result : { ...result, ...resultEnvelope },
      });
    });
    return true;
  }

  private async call(tool: Tool, input: unknown, meta: Meta, signal: AbortSignal) {
    const clientName = () => {
      const client = meta[CLIENT_INFO_META_KEY];
      return isObject(client) && typeof client.name === 'string' ? client.name : this.initializedName;
    };
    // Codex names the conversation in each call. Its shell commands get the same id as `CODEX_THREAD_ID`.
    const conversation =
      typeof meta.threadId === 'string' && meta.threadId !== '' ? meta.threadId : undefined;
    const { text, failed = false } = await this.bridge.call(tool, input, signal, clientName, conversation);
    const isError = failed && clientName() !== garblesErrors;
    return { content: [{ type: 'text' as const, text: fit(text, replyBytes) }], isError };
  }
}

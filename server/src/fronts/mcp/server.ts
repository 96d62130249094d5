import { CLIENT_INFO_META_KEY, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { version } from '../../protocol/version';
import type { Bridge } from './bridge';
import { fit, replyBytes } from './reply';
import { instructions, tools } from './tools';

export function createServer(bridge: Bridge): McpServer {
  const server = new McpServer(
    { name: 'curfew', title: 'Curfew', version },
    { instructions, capabilities: { tools: { listChanged: false } } },
  );
  /** A client names itself in each request or, before revision 2026-07-28, in `initialize`. */
  const nameOf = ({ mcpReq }: ServerContext) => {
    const envelope = mcpReq.envelope as Record<string, { name: string } | undefined> | undefined;
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- the only source for the older handshake
    return (envelope?.[CLIENT_INFO_META_KEY] ?? server.server.getClientVersion())?.name;
  };
  for (const [name, tool] of Object.entries(tools)) {
    server.registerTool(name, tool.listing, async (input, context) => {
      const { text, failed = false } = await bridge.call(
        tool,
        input,
        context.mcpReq.signal,
        () => nameOf(context),
        conversationOf(context),
      );
      return { content: [{ type: 'text', text: fit(text, replyBytes) }], isError: failed };
    });
  }
  return server;
}

/** Codex names the conversation in each call. Its shell commands get the same id as `CODEX_THREAD_ID`. */
function conversationOf({ mcpReq }: ServerContext): string | undefined {
  const id = mcpReq._meta?.threadId;
  return typeof id === 'string' && id !== '' ? id : undefined;
}

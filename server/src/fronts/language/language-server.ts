/** Runs vscode-languageserver on the broker's own JSON-RPC, for a client that turns out to be an editor. */
import {
  CancellationToken,
  type Connection,
  createConnection,
  type ProtocolConnection,
  type ServerCapabilities,
} from 'vscode-languageserver';
import type { RequestHandler } from '../../json-rpc/rpc-server';
import { CurfewError, invalid } from '../../protocol/errors';
import { version } from '../../protocol/version';
import type { Peer } from '../rpc/service';

/** Registers its handlers on the connection. Returns its capabilities, and what to do when the editor goes. */
export type LanguageFeatures = (lsp: Connection) => { capabilities: ServerCapabilities; close(): void };

type LspHandler = (params: unknown, token: CancellationToken) => unknown;

/** Only an editor sends these. Until one comes, the library is not even loaded. */
const editorMethods = new Set(['initialize', 'initialized', 'shutdown', 'exit']);

/** Answers the Language Server Protocol's messages, and passes every other request to `next`. */
export function withLanguageServer(
  next: RequestHandler,
  peer: Peer,
  features: LanguageFeatures,
): RequestHandler {
  let server: ReturnType<typeof startServer> | undefined;
  const serverFor = (method: string) =>
    editorMethods.has(method) ? (server ??= startServer(peer, features)) : server;
  return {
    request(method, params, cancellation) {
      const handler = serverFor(method)?.requests.get(method);
      if (!handler) return next.request(method, params, cancellation);
      if (method === 'initialize' && !(params as { capabilities?: unknown } | undefined)?.capabilities)
        throw invalid('`initialize` needs `capabilities`.');
      if (params === undefined && method !== 'shutdown') throw invalid(`\`${method}\` needs parameters.`);
      return run(handler, params);
    },
    notification(method, params) {
      const handler = serverFor(method)?.notifications.get(method);
      if (handler) run(handler, params).catch(() => undefined);
    },
    close() {
      next.close();
      server?.close();
    },
  };
}

/** The library does not check parameters, so its errors are the client's as a rule, and are not logged. */
async function run(handler: LspHandler, params: unknown): Promise<unknown> {
  try {
    return await handler(params, CancellationToken.None);
  } catch {
    throw new CurfewError('internal', 'The language server could not do that.', 'Check the parameters.');
  }
}

function startServer(peer: Peer, features: LanguageFeatures) {
  const requests = new Map<string, LspHandler>();
  const notifications = new Map<string, LspHandler>();
  const registerIn =
    (handlers: Map<string, LspHandler>) =>
    ({ method }: { method: string }, handler: LspHandler) => {
      handlers.set(method, handler);
      return { dispose: () => handlers.delete(method) };
    };
  // All that the library needs of a server that sends no requests and reports no progress.
  const rpc = {
    onRequest: registerIn(requests),
    onNotification: registerIn(notifications),
    sendNotification: (type: string | { method: string }, params: unknown) => {
      peer.notify(typeof type === 'string' ? type : type.method, params);
      return Promise.resolve();
    },
  };
  // With the library's own watchdog, one window's `exit` would end the broker that all of them share.
  const watchdog = { shutdownReceived: false, initialize: () => undefined, exit: () => peer.disconnect() };
  const lsp = createConnection(() => rpc as unknown as ProtocolConnection, watchdog);
  const started = features(lsp);
  lsp.onInitialize(() => ({
    // A copy, because the library fills it in for each client.
    capabilities: structuredClone(started.capabilities),
    serverInfo: { name: 'curfew', version },
  }));
  return { requests, notifications, close: () => started.close() };
}

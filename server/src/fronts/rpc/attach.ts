/** Joins a client's link to the service, through vscode-languageserver. */
import {
  type CancellationToken,
  createMessageConnection,
  Disposable,
  type Message,
  type MessageConnection,
  ResponseError,
} from 'vscode-jsonrpc/node';
import { createConnection, type Connection, type ServerCapabilities } from 'vscode-languageserver';
import { invalid, isCurfewError } from '../../protocol/errors';
import type { RequestId } from '../../protocol/json-outline';
import { version } from '../../protocol/version';
import { toRpcError } from '../../json-rpc/messages';
import type { Peer, Service, Session } from './service';
import { refusal, type RpcMessage } from '../../json-rpc/incoming';
import type { Link } from './link';

export type Served = Service & { readonly capabilities?: ServerCapabilities };

/** What a listener serves. Clients may connect while the service is still starting. */
export interface Backend {
  service: Promise<Service>;
  report(error: unknown): void;
}

export type Origin =
  { transport: 'socket'; pid: number | undefined } | { transport: 'ws'; token: string; address: string };

export function refusingSession(error: unknown): Session {
  const request = () => Promise.reject(error instanceof Error ? error : new Error(String(error)));
  return { request, close: () => undefined };
}

export async function attach(link: Link, origin: Origin, backend: Backend): Promise<void> {
  const service = await backend.service;
  if (!link.isOpen) return;
  const { rpc, dispatch } = messageConnection(link);
  const peer: Peer = {
    notify: (method, params) => link.send({ jsonrpc: '2.0', method, params }),
    disconnect: () => link.drop(),
    ...(origin.transport === 'ws' ? origin : { ...origin, lsp: languageConnection(rpc, link, service) }),
  };
  const session = openSession(service, peer);
  const running = new Set<AbortController>();

  rpc.onRequest(async (method: string, params: unknown, token: CancellationToken) => {
    if (!link.isOpen) return null;
    const controller = new AbortController();
    if (token.isCancellationRequested) controller.abort();
    else token.onCancellationRequested(() => controller.abort());
    running.add(controller);
    try {
      return await session.request(method, params, controller.signal);
    } catch (error) {
      if (!isCurfewError(error) && !controller.signal.aborted) backend.report(error);
      const { code, message, data } = toRpcError(error);
      return new ResponseError(code, message, data);
    } finally {
      running.delete(controller);
    }
  });
  rpc.listen();
  link.listen({
    message(message) {
      if (lacksCapabilities(message))
        link.send(refusal(message.id, invalid('`initialize` needs `capabilities`.')));
      else dispatch(message);
    },
    close() {
      for (const controller of running) controller.abort();
      session.close();
    },
  });
}

/** The library would answer this with a TypeError of its own. */
function lacksCapabilities(message: RpcMessage): message is RpcMessage & { id: RequestId } {
  const params = message.params as { capabilities?: unknown } | null | undefined;
  return message.method === 'initialize' && message.id !== undefined && !params?.capabilities;
}

function openSession(service: Service, peer: Peer): Session {
  try {
    return service.connect(peer);
  } catch (error) {
    return refusingSession(error);
  }
}

/**
 * The library's own reader has no size limit, and its writer takes two writes and a turn of the event loop
 * for each message. This connection is never closed, so that a late send is dropped instead of thrown.
 */
function messageConnection(link: Link): { rpc: MessageConnection; dispatch: (message: Message) => void } {
  let deliver: ((message: Message) => void) | undefined;
  const nothing = () => undefined;
  const never = () => Disposable.create(nothing);
  const silent = { onError: never, onClose: never, dispose: nothing };
  const listen = (callback: (message: Message) => void) => {
    deliver = callback;
    return Disposable.create(nothing);
  };
  const write = (message: Message) => {
    link.send(message);
    return Promise.resolve();
  };
  const rpc = createMessageConnection(
    { ...silent, onPartialMessage: never, listen },
    { ...silent, write, end: nothing },
  );
  return { rpc, dispatch: (message) => deliver?.(message) };
}

/** With the library's own watchdog, one window's `exit` would end the broker that all of them share. */
function languageConnection(rpc: MessageConnection, link: Link, { capabilities = {} }: Served): Connection {
  const watchdog = { shutdownReceived: false, initialize: () => undefined, exit: () => link.drop() };
  const lsp = createConnection(() => rpc, watchdog);
  // A copy, because the library fills it in for each client.
  lsp.onInitialize(() => ({
    capabilities: structuredClone(capabilities),
    serverInfo: { name: 'curfew', version },
  }));
  return lsp;
}

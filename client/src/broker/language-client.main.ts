// A bundle of its own, loaded once there is a broker to talk to.
import type { Socket } from 'node:net';
import * as vscode from 'vscode';
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  ResponseError,
  RevealOutputChannelOn,
} from 'vscode-languageclient/node';
import { CurfewError, type ErrorData } from '../../../server/src/protocol/errors';
import type { Notifications } from '../../../server/src/protocol/methods';
import type { Requester } from '../../../server/src/sdk/client';
import { fromRpcError } from '../../../server/src/json-rpc/messages';
import { inEditorWords } from '../ui/hints';

export type Notification = {
  [N in keyof Notifications]: { name: N; params: Notifications[N] };
}[keyof Notifications];

/** The sidebar shows what is wrong, so the library's own notifications go to the log. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Speaks to the broker on `socket`, which also serves grant files. Closing the socket ends it. */
export async function startClient(
  socket: Socket,
  log: vscode.LogOutputChannel,
  notify: (notification: Notification) => void,
): Promise<Requester> {
  const streams = () => Promise.resolve({ reader: socket, writer: socket });
  // Not `curfew`: a setting under the client's id turns on verbose tracing, which would log credentials.
  const client = new QuietClient(crypto.randomUUID(), 'Curfew', streams, {
    documentSelector: [{ pattern: '**/*.grant.{yaml,yml}' }],
    middleware: {
      handleDiagnostics(uri, diagnostics, next) {
        for (const each of diagnostics) each.message = inEditorWords(each.message);
        next(uri, diagnostics);
      },
    },
    outputChannel: log,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
    initializationFailedHandler: () => false,
    errorHandler: {
      error: () => ({ action: ErrorAction.Continue, handled: true }),
      closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
    },
  });
  for (const name of ['overview/changed', 'log/grew', 'grant/ending'] as const) {
    client.onNotification(name, (params: unknown) => notify({ name, params } as Notification));
  }
  socket.once('close', () => client.diagnostics?.dispose());
  await client.start().catch(rethrow);

  return {
    async request(method, params, signal) {
      if (socket.destroyed) throw gone();
      const cancellation = new vscode.CancellationTokenSource();
      signal?.addEventListener('abort', () => cancellation.cancel(), { once: true });
      return (await client.sendRequest(method, params, cancellation.token).catch(rethrow)) as never;
    },
  };
}

function rethrow(error: unknown): never {
  throw error instanceof ResponseError && error.data
    ? fromRpcError(error as ResponseError<ErrorData>)
    : gone();
}

function gone(): CurfewError {
  return new CurfewError('broker_unreachable', 'The broker went away.', 'Run “Curfew: Start Broker”.');
}

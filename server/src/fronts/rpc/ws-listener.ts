import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { CurfewError, invalid, isCurfewError, messageOf } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Client } from '../../sdk/client';
import { openWebSocket } from '../../sdk/web-socket';
import { toRpcError } from '../../json-rpc/messages';
import { isLoopback } from '../../machine/paths';
import { ClientConnection } from './client-connection';
import { ConnectionLimits, listenLimits } from './connection-limits';
import type { WsSettings } from './broker-process';
import type { Backend } from './service';
import type { Listener } from './socket-listener';
import { serveWebSocket } from './ws-connection';

export type WsListener = Listener & {
  url: string;
  port: number;
  /** Connects to it as an agent would. */
  dial(token: string): Promise<Client>;
};

const { connections, handshakeMs } = listenLimits.ws;

/** Serves the same JSON-RPC, one message in each WebSocket message, to clients that show a token. */
export async function listenOnWebSocket(settings: WsSettings, backend: Backend): Promise<WsListener> {
  const server = httpServer(settings);
  const { WebSocketServer } = await import('ws');
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: limits.messageBytes,
  });
  const shared = new ConnectionLimits<ClientConnection>(connections);
  // Those that have yet to show a token count too, for as long as a handshake may take.
  server.maxConnections = 4 * connections;

  server.on('request', (_request, response: http.ServerResponse) => {
    response.writeHead(426, { connection: 'close', upgrade: 'websocket' }).end();
  });
  server.on('upgrade', (request: http.IncomingMessage, raw: Duplex, head: Buffer) => {
    raw.on('error', () => raw.destroy());
    const accept = (token: string) => {
      if (!server.listening) return void raw.destroy();
      sockets.handleUpgrade(request, raw, head, (socket) => {
        const peer = { transport: 'ws', token, address: request.socket.remoteAddress ?? '' } as const;
        serveWebSocket(socket, raw, (stream) => new ClientConnection(peer, stream, shared, backend));
      });
    };
    checkedToken(request, backend).then(accept, (error: unknown) => {
      if (!isCurfewError(error)) backend.report(error);
      refuse(raw, error);
    });
  });

  const bound = await bind(server, settings);
  server.on('error', backend.report);
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  const address = server.address() as AddressInfo;
  return {
    ...bound,
    close,
    connections: () => shared.connections,
    dial: (token) => dial(address, settings, token),
  };
}

/** The certificate is for the name that agents use, so it is pinned in place of checking a name. */
function dial({ address, family, port }: AddressInfo, { tls }: WsSettings, token: string): Promise<Client> {
  const host =
    family === 'IPv6'
      ? `[${address === '::' ? '::1' : address}]`
      : address.replace(/^0\.0\.0\.0$/, '127.0.0.1');
  const pinned = tls && {
    ca: new X509Certificate(tls.cert).toString(),
    allowPartialTrustChain: true,
    rejectUnauthorized: true,
    checkServerIdentity: () => undefined,
  };
  return openWebSocket(new URL(`${tls ? 'wss' : 'ws'}://${host}:${port}`), token, pinned);
}

function httpServer({ host, tls }: WsSettings): http.Server {
  const options = {
    headersTimeout: handshakeMs,
    requestTimeout: handshakeMs,
    connectionsCheckingInterval: handshakeMs,
  };
  if (!tls && isLoopback(host)) return http.createServer(options);
  if (!tls) {
    throw invalid(`WebSocket on ${host} needs TLS.`, 'Give a certificate and key, or listen on 127.0.0.1.');
  }
  try {
    return https.createServer({ ...options, ...tls, handshakeTimeout: handshakeMs });
  } catch (error) {
    const hint = 'Give both as PEM, the key with no passphrase.';
    throw invalid(`The certificate or key cannot be used: ${messageOf(error)}`, hint);
  }
}

async function bind(server: http.Server, { host, port, tls }: WsSettings) {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw invalid(`Cannot listen for WebSocket: ${messageOf(error)}`, 'Choose another address or port.');
  }
  const bound = (server.address() as AddressInfo).port;
  const name = host.includes(':') ? `[${host}]` : host;
  return { url: `${tls ? 'wss' : 'ws'}://${name}:${bound}`, port: bound };
}

/** Returns the client's token. Browsers always send an origin, so no web page gets in. */
async function checkedToken({ headers, socket }: http.IncomingMessage, backend: Backend): Promise<string> {
  if ('origin' in headers || 'sec-websocket-origin' in headers) {
    throw new CurfewError('not_permitted', 'Browsers may not connect.', 'Send no Origin header.');
  }
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (token === undefined) {
    throw new CurfewError('unauthenticated', 'A token is required.', 'Send `Authorization: Bearer TOKEN`.');
  }
  (await backend.service).checkToken(token, socket.remoteAddress ?? '');
  return token;
}

function refuse(raw: Duplex, cause: unknown): void {
  const error = toRpcError(cause);
  const statuses: Partial<Record<string, string>> = {
    unauthenticated: '401 Unauthorized\r\nWWW-Authenticate: Bearer',
    not_permitted: '403 Forbidden',
  };
  const body = JSON.stringify({ error });
  const head = [
    `HTTP/1.1 ${statuses[error.data.reason] ?? '503 Service Unavailable'}`,
    'Connection: close',
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  raw.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => raw.destroy());
}

import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { SecureContextOptions } from 'node:tls';
import { CurfewError, invalid, messageOf } from '../protocol/errors';
import { isLoopback } from '../machine/paths';
import type { ConnectOptions } from './client';
import { RpcClient } from '../json-rpc/rpc-client';
import { fromRpcError, type RpcError } from '../json-rpc/messages';
import { webSocketStream } from '../json-rpc/streams';

const handshakeMs = 10_000;

/** Reads the token afresh, so that a rotated one is picked up on reconnecting. */
export async function dialWebSocket(url: string, { tokenFile, caFile }: ConnectOptions): Promise<RpcClient> {
  const address = checkedAddress(url);
  return openWebSocket(address, readToken(tokenFile), { ca: caFile ? readSetting('CA', caFile) : undefined });
}

export async function openWebSocket(
  address: URL,
  token: string,
  tls?: SecureContextOptions,
): Promise<RpcClient> {
  const headers = { authorization: `Bearer ${token}` };
  const { WebSocket } = await import('ws');
  const socket = new WebSocket(address, { headers, ...tls, handshakeTimeout: handshakeMs, maxPayload: 0 });
  const client = new RpcClient(webSocketStream(socket));
  socket.on('message', (data: Buffer) => client.receive(data));
  socket.on('close', () => client.close());
  return new Promise((resolve, reject) => {
    const hint = 'Check CURFEW_URL, that WebSocket is turned on, and for a private CA, CURFEW_CA_FILE.';
    const unreachable = (cause: string) =>
      new CurfewError('broker_unreachable', `Cannot reach the broker at ${address.origin}: ${cause}`, hint);
    socket.on('open', () => resolve(client));
    socket.on('error', (error) => reject(unreachable(error.message)));
    socket.on('unexpected-response', (_request, response) => {
      void refusalIn(response).then((refusal) => {
        reject(refusal ?? unreachable(`it answered with HTTP status ${response.statusCode ?? 0}`));
        client.close();
      });
    });
  });
}

function checkedAddress(url: string): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (address?.protocol !== 'ws:' && address?.protocol !== 'wss:') {
    throw invalid("The broker's URL must start with ws:// or wss://.", 'Check CURFEW_URL.');
  }
  if (address.protocol === 'ws:' && !isLoopback(address.hostname)) {
    throw invalid(`The token would travel to ${address.host} in the clear.`, 'Use a wss:// URL.');
  }
  return address;
}

export function readToken(file: string | undefined): string {
  const hint = 'Set CURFEW_TOKEN_FILE to a file that holds the token and nothing else.';
  if (!file) throw new CurfewError('unauthenticated', 'Reaching a broker by URL needs a token.', hint);
  const token = readSetting('token', file).trim();
  if (!/^[!-~]+$/.test(token)) throw new CurfewError('unauthenticated', `${file} holds no token.`, hint);
  return token;
}

function readSetting(kind: string, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw invalid(`Cannot read the ${kind} file: ${messageOf(error)}`);
  }
}

/** A broker explains a refused upgrade in the body. A proxy on the way does not. */
async function refusalIn(response: IncomingMessage): Promise<CurfewError | undefined> {
  try {
    const { json } = process.getBuiltinModule('node:stream/consumers');
    const { error } = (await json(response)) as { error: RpcError };
    return error.data && fromRpcError(error);
  } catch {
    return undefined;
  }
}

import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { IncomingBody } from '../../json-rpc/incoming';
import { webSocketStream } from '../../json-rpc/streams';
import { RateLimit } from '../../platform/rate-limit';
import type { ClientConnection, ClientStream } from './client-connection';
import { listenLimits } from './connection-limits';

const { messagesPerSecond, idleMs } = listenLimits.ws;

/**
 * Feeds a WebSocket's messages to the connection that `open` makes, at a limited rate, and drops it once it has
 * been idle. `raw` is the stream beneath `socket`.
 */
export function serveWebSocket(
  socket: WebSocket,
  raw: Duplex,
  open: (stream: ClientStream) => ClientConnection,
): void {
  let partialBytes = 0;
  let wasHeard = true;
  function* messageIn(data: Buffer) {
    partialBytes = 0;
    const body = new IncomingBody(data.length);
    body.add(data);
    yield body.finish();
  }
  const connection = open({
    ...webSocketStream(socket),
    partialBytes: () => partialBytes,
    countMessage: messageCounter(() => performance.now()),
  });
  const idle = setInterval(() => {
    if (!wasHeard && connection.isQuiet) connection.drop();
    wasHeard = false;
  }, idleMs);
  raw.prependListener('data', (chunk: Buffer) => {
    partialBytes += chunk.length;
    connection.countMemory();
  });
  socket.on('message', (data: Buffer) => {
    wasHeard = true;
    connection.receive(messageIn(data));
  });
  // The library has already begun to close, with the code that says why.
  socket.on('error', () => undefined);
  socket.on('close', () => {
    clearInterval(idle);
    connection.drop();
  });
}

/** Lets a second's worth of messages through at once, and the rest at the steady rate. */
export function messageCounter(now: () => number): () => number {
  const rate = new RateLimit(now, 1000);
  return () => rate.charge(1000 / messagesPerSecond);
}

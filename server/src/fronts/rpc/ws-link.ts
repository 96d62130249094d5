import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { ConnectionLimits } from './connection-limits';
import { IncomingBody } from '../../json-rpc/incoming';
import { listenLimits } from './limits';
import { Link } from './link';

const { messagesPerSecond, idleMs } = listenLimits.ws;

/** A link with a rate limit, dropped once it has been idle. `raw` is the stream beneath `socket`. */
export function linkTo(socket: WebSocket, raw: Duplex, token: string, crowd: ConnectionLimits<Link>): Link {
  let partial = 0;
  let heard = true;
  function* messageIn(data: Buffer) {
    partial = 0;
    const body = new IncomingBody(data.length);
    body.add(data);
    yield body.finish();
  }
  const wire = {
    send: (json: string, written: () => void) => socket.send(json, written),
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    destroy: () => socket.terminate(),
    partialBytes: () => partial,
    pace: pacer(() => performance.now()),
  };
  const link = new Link(token, wire, crowd);
  const idle = setInterval(() => {
    if (!heard && link.isQuiet) link.drop();
    heard = false;
  }, idleMs);
  raw.prependListener('data', (chunk: Buffer) => {
    partial += chunk.length;
    link.weigh();
  });
  socket.on('message', (data: Buffer) => {
    heard = true;
    link.receive(messageIn(data));
  });
  // The library has already begun to close, with the code that says why.
  socket.on('error', () => undefined);
  socket.on('close', () => {
    clearInterval(idle);
    link.drop();
  });
  return link;
}

/** Lets a second's worth of messages through at once, and the rest at the steady rate. */
export function pacer(clock: () => number): () => number {
  let paidUntil = 0;
  return () => {
    const now = clock();
    paidUntil = Math.max(paidUntil, now) + 1000 / messagesPerSecond;
    return Math.max(0, paidUntil - now - 1000);
  };
}

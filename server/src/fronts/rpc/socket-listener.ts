import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { Frames } from '../../json-rpc/frames';
import { IncomingBody, unframed } from '../../json-rpc/incoming';
import { socketStream } from '../../json-rpc/streams';
import { peerPid } from '../../platform/native';
import { ClientConnection } from './client-connection';
import { ConnectionLimits, listenLimits } from './connection-limits';
import type { Backend } from './service';

export interface Listener {
  /** Takes no more connections, and leaves the present ones open. */
  close(): void;
  connections(): ClientConnection[];
}

/** The caller holds the store's lock, so whatever is at `path` was left by a broker that died. */
export async function listenOnSocket(path: string, backend: Backend): Promise<Listener> {
  if (process.platform !== 'win32') rmSync(path, { force: true });
  const limits = new ConnectionLimits<ClientConnection>(listenLimits.connections);
  const server = createServer((socket) => {
    let body: IncomingBody | undefined;
    const frames = new Frames((length) => (body = new IncomingBody(length)));
    function* messagesIn(chunk: Buffer) {
      for (const incoming of frames.read(chunk)) yield incoming ?? unframed();
    }
    const stream = { ...socketStream(socket), partialBytes: () => body?.heldBytes ?? 0 };
    const connection = new ClientConnection(
      { transport: 'socket', pid: peerPid(socket) },
      stream,
      limits,
      backend,
    );
    socket.on('data', (chunk: Buffer) => connection.receive(messagesIn(chunk)));
    socket.on('error', () => connection.drop());
    socket.on('close', () => connection.drop());
  });
  await once(server.listen(path), 'listening');
  server.on('error', backend.report);
  return { close: () => server.close(), connections: () => limits.connections };
}

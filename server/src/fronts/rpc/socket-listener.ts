import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { peerPid } from '../../platform/native';
import { gatherWrites } from '../../protocol/gather-writes';
import { frame, Frames } from '../../json-rpc/frames';
import { attach, type Backend } from './attach';
import { ConnectionLimits } from './connection-limits';
import { IncomingBody, unframed } from '../../json-rpc/incoming';
import { listenLimits } from './limits';
import { Link } from './link';

export interface Listener {
  /** Takes no more connections, and leaves the present ones open. */
  close(): void;
  links(): Link[];
}

/** The caller holds the store's lock, so whatever is at `path` was left by a broker that died. */
export async function listenOnSocket(path: string, backend: Backend): Promise<Listener> {
  if (process.platform !== 'win32') rmSync(path, { force: true });
  const crowd = new ConnectionLimits<Link>(listenLimits.connections);
  const server = createServer((socket) => {
    const pid = peerPid(socket);
    void attach(linkTo(socket, pid, crowd), { transport: 'socket', pid }, backend);
  });
  await once(server.listen(path), 'listening');
  server.on('error', (error) => backend.report(error));
  return { close: () => server.close(), links: () => crowd.members };
}

function linkTo(socket: Socket, pid: number | undefined, crowd: ConnectionLimits<Link>): Link {
  let body: IncomingBody | undefined;
  const frames = new Frames((length) => (body = new IncomingBody(length)));
  function* messagesIn(chunk: Buffer) {
    for (const incoming of frames.read(chunk)) yield incoming ?? unframed();
  }
  const wire = {
    send(json: string, written: () => void) {
      gatherWrites(socket);
      socket.write(frame(json), written);
    },
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    destroy: () => socket.destroy(),
    partialBytes: () => body?.heldBytes ?? 0,
  };
  const link = new Link(pid, wire, crowd);
  socket.on('data', (chunk: Buffer) => link.receive(messagesIn(chunk)));
  socket.on('error', () => link.drop());
  socket.on('close', () => link.drop());
  return link;
}

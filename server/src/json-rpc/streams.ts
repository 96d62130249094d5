import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { gatherWrites } from '../protocol/gather-writes';
import { frame } from './frames';

/** A socket or a WebSocket, as either end of a connection writes to it and controls it. */
export interface MessageStream {
  /** Calls `written` when the OS has taken the message, or never will. `raw` is the rest of the message. */
  send(json: string, written?: () => void, raw?: Buffer): void;
  pause(): void;
  resume(): void;
  close(): void;
}

export function socketStream(socket: Socket): MessageStream {
  return {
    send(json, written, raw) {
      gatherWrites(socket);
      if (raw) socket.write(frame(json, raw.length));
      socket.write(raw ?? frame(json), written);
    },
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close() {
      // What was sent in this tick still goes out.
      socket.uncork();
      socket.destroy();
    },
  };
}

export function webSocketStream(socket: WebSocket): MessageStream {
  return {
    send: (json, written, raw) => socket.send(raw ? Buffer.concat([Buffer.from(json), raw]) : json, written),
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close: () => socket.terminate(),
  };
}

import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { gatherWrites } from '../protocol/gather-writes';
import { frame } from './frames';

/** A socket or a WebSocket, as either end of a connection writes to it and controls it. */
export interface MessageStream {
  /** Calls `written` when the OS has taken the message, or never will. */
  send(json: string, written?: () => void): void;
  pause(): void;
  resume(): void;
  close(): void;
}

export function socketStream(socket: Socket): MessageStream {
  return {
    send(json, written) {
      gatherWrites(socket);
      socket.write(frame(json), written);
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
    send: (json, written) => socket.send(json, written),
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close: () => socket.terminate(),
  };
}

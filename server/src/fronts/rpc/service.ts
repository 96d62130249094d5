/** What the listeners and the service behind them know of each other. */
import type { RequestHandler } from '../../json-rpc/rpc-server';

/** The broker as its listeners see it. They move messages; every decision is made behind this. */
export interface Service {
  connect(peer: Peer): RequestHandler;
  /** Throws a CurfewError unless the token of the WebSocket client at `address` is valid now. */
  checkToken(token: string, address: string): void;
  close(): Promise<void>;
}

/** What a listener serves. Clients may connect while the service is still starting. */
export interface Backend {
  service: Promise<Service>;
  /** Notes an unexpected error. */
  report: (error: unknown) => void;
}

/** Where a connection comes from. `pid` is from the kernel, and undefined where the OS does not say. */
export type PeerAddress =
  { transport: 'socket'; pid: number | undefined } | { transport: 'ws'; token: string; address: string };

/** The client at the other end of a connection. */
export type Peer = PeerAddress & { notify(method: string, params: unknown): void; disconnect(): void };

/** Answers everything with `error`. */
export function failedService(error: unknown): Service {
  const fail = () => {
    throw error;
  };
  return {
    connect: () => ({ request: fail, close: () => undefined }),
    checkToken: fail,
    close: () => Promise.resolve(),
  };
}

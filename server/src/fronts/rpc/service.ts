import type { Connection } from 'vscode-languageserver';

/** The broker as its listeners see it. They move messages; every decision is made behind this. */
export interface Service {
  connect(peer: Peer): Session;
  /** Throws a CurfewError unless the token of the WebSocket client at `address` is valid now. */
  checkToken(token: string, address: string): void;
  close(): Promise<void>;
}

export type Peer = { notify(method: string, params: unknown): void; disconnect(): void } & (
  | {
      transport: 'socket';
      /** From the kernel. Undefined where the OS does not say. */
      pid: number | undefined;
      /** For language features. The listener answers `initialize`, `shutdown` and `exit`. */
      lsp: Connection;
    }
  | { transport: 'ws'; token: string; address: string }
);

export interface Session {
  /** Rejects with a CurfewError. `signal` aborts when the client cancels or goes. */
  request(method: string, params: unknown, signal: AbortSignal): Promise<unknown>;
  close(): void;
}

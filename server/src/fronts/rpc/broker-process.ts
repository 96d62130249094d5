import type { Client } from '../../sdk/client';

export interface WsSettings {
  host: string;
  /** Zero picks a free port. */
  port: number;
  /** PEM text. Required unless `host` is loopback. */
  tls?: { cert: string; key: string };
}

/** What the broker's process does for the service that runs in it. */
export interface BrokerProcess {
  /**
   * Returns at once. New requests are then refused, the service is closed, the answers that it still
   * gives are sent, and the process exits.
   */
  stop(): void;
  /**
   * Replaces the WebSocket listener, dropping its clients; `undefined` turns it off. Rejects with a
   * CurfewError if it cannot listen, and the listener that there was is then put back. May be called
   * while the service starts.
   */
  listenWs(settings: WsSettings | undefined): Promise<{ url: string } | undefined>;
  /** A client on the broker's own socket, not yet greeted. It is answered once the service has started. */
  connectToSelf(): Promise<Client>;
  /** The same through the WebSocket listener, once the service has started. Undefined if that is off. */
  connectToOwnWs(token: string): Promise<Client | undefined>;
  /** False once the lock's file has been removed or replaced. Absent where nothing locks the store. */
  holdsLock?: () => boolean;
  /** Shows waiting clients that a long start is getting on. */
  noteProgress?: () => void;
  /** Notes an unexpected error in broker.log. */
  report(error: unknown): void;
}

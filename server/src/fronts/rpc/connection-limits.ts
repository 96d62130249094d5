import { RateLimit } from '../../platform/rate-limit';

const MiB = 2 ** 20;

/** What one client may cost the broker. Listed for users in docs/protocol.md. */
export const listenLimits = {
  /** Past any of these three, a connection is not read until it has caught up. */
  requestsInFlight: 256,
  bytesInFlight: 32 * MiB,
  bytesUnread: MiB,
  /** For all the clients of one listener together. Past these, the client that takes the most is dropped. */
  bytesInAll: 128 * MiB,
  connections: 512,
  ws: { connections: 128, messagesPerSecond: 500, handshakeMs: 10_000, idleMs: 120_000 },
} as const;

/** A timer cannot wait much less than this. */
const shortestWaitMs = 2;

interface Limited {
  /** The process or token behind the connection. */
  readonly client: unknown;
  drop(): void;
}

/**
 * The connections of one listener, which share its limits. At a limit it drops whichever takes the most, never
 * the newcomer, so that no client can keep out someone who has come to revoke.
 */
export class ConnectionLimits<C extends Limited = Limited> {
  private readonly bytesHeld = new Map<C, number>();
  private bytesInAll = 0;
  private readonly largeMessages = new RateLimit(() => performance.now(), shortestWaitMs);

  constructor(private readonly mostConnections: number) {}

  get connections(): C[] {
    return [...this.bytesHeld.keys()];
  }

  add(connection: C): void {
    if (this.bytesHeld.size >= this.mostConnections) this.drop(this.ofBusiestClient());
    this.bytesHeld.set(connection, 0);
  }

  remove(connection: C): void {
    this.bytesInAll -= this.bytesHeld.get(connection) ?? 0;
    this.bytesHeld.delete(connection);
  }

  /** Notes how much memory a connection now takes, which may drop it or another. */
  setBytesHeld(connection: C, bytes: number): void {
    const before = this.bytesHeld.get(connection);
    if (before === undefined) return;
    this.bytesHeld.set(connection, bytes);
    this.bytesInAll += bytes - before;
    while (this.bytesInAll > listenLimits.bytesInAll) this.drop(lastWithMost(this.bytesHeld));
  }

  /**
   * Keeps the reading of large messages, on all connections together, to about half of the broker's time.
   * Returns how long to wait: what `read` returns, or if it was not run, the time until it may be.
   */
  readLarge(read: () => number): number {
    const { waitMs } = this.largeMessages;
    if (waitMs > 0) return waitMs;
    const started = performance.now();
    const nextMs = read();
    this.largeMessages.charge(2 * (performance.now() - started), started);
    return nextMs;
  }

  /** The latest connection of the client that has the most, so long-standing ones such as editors stay. */
  private ofBusiestClient(): C | undefined {
    const counts = new Map<unknown, number>();
    const places = this.connections.map((connection) => {
      const count = (counts.get(connection.client) ?? 0) + 1;
      counts.set(connection.client, count);
      return [connection, count] as const;
    });
    return lastWithMost(places);
  }

  private drop(connection: C | undefined): void {
    if (!connection) return;
    this.remove(connection);
    connection.drop();
  }
}

function lastWithMost<T>(scores: Iterable<readonly [T, number]>): T | undefined {
  let best: readonly [T, number] | undefined;
  for (const entry of scores) if (!best || entry[1] >= best[1]) best = entry;
  return best?.[0];
}

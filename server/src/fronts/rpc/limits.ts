const MiB = 2 ** 20;

/** What one client may cost the broker. Listed for users in docs/protocol.md. */
export const listenLimits = {
  /** Past any of these three, a connection is not read until it has caught up. */
  requestsInFlight: 256,
  bytesInFlight: 32 * MiB,
  bytesUnread: MiB,
  /** For all the clients of one listener together. Past these, the greediest is dropped. */
  bytesInAll: 128 * MiB,
  connections: 512,
  ws: { connections: 128, messagesPerSecond: 500, handshakeMs: 10_000, idleMs: 120_000 },
} as const;

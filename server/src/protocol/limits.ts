const KiB = 1024;
const MiB = 1024 * KiB;
const GiB = 1024 * MiB;
const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;

/** Listed for users in docs/limits.md. */
export const limits = {
  messageBytes: 16 * MiB,
  /** The most input that may come inside a call's own message. More is an upload. */
  bodyBytes: 8 * MiB,
  uploadBytes: GiB,
  uploadPieceBytes: { least: 64 * KiB, most: MiB },
  uploadsPerRun: { count: 8, bytes: 4 * GiB },
  uploadsInAll: { count: 32, bytes: 16 * GiB },
  uploadIdleMs: 10 * minute,
  /** Of the store's disk, what uploads leave for the ledger. */
  bytesKeptFree: 256 * MiB,
  capturedBytes: MiB,
  commandBytes: 64 * KiB,
  outputBytesPerCall: 16 * MiB,
  keptOfLongStream: 2 * MiB,
  streamPieceBytes: 512 * KiB,
  decodedBytes: 256 * MiB,
  outputBytesUnderWay: 128 * MiB,
  outputBytesInAll: 256 * MiB,
  outputsKept: 1000,
  callsInFilter: 1000,
  rulesPerGrant: 200,
  ruleBytesPerGrant: 256 * KiB,
  rulesBeforeWarning: 20,
  pendingPerRun: 20,
  conversationsPerProcess: 256,
  refusalsBeforeSlowing: 1000,
  defaultGrantMs: 8 * hour,
  defaultLapseMs: 10 * minute,
  lapseMs: { least: minute, most: 8 * hour },
  defaultCallMs: minute,
  longestCallMs: hour,
  finishGraceMs: 30 * second,
  endWarningMs: 5 * minute,
  longestTokenMs: 400 * 24 * hour,
  longestDelegationMs: 24 * hour,
} as const;

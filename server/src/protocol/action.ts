/**
 * A call, parsed once. Rules match it, the card shows it and a channel sends it, so nothing
 * downstream may decode, normalize or quote it again. Each channel adds its own members.
 */
export interface Action {
  channel: string;
  target: string;
  input?: Input;
}

/** The bytes that a call sends, such as a request's body or a command's stdin. They never change. */
export interface Input {
  readonly size: number;
  /** In hex. */
  readonly sha256: string;
  /** The part that is in memory. It is the whole input only if its length is `size`. */
  readonly start: Buffer;
  /** Every byte: `start` with no wait, then the rest. Throws before it would yield a byte that has changed. */
  read(): Iterable<Buffer> | AsyncIterable<Buffer>;
}

/**
 * A call, parsed once. Rules match it, the card shows it and a channel sends it, so nothing
 * downstream may decode, normalize or quote it again.
 */
export type Action = HttpAction | SshAction;

export interface HttpAction {
  channel: 'http';
  target: string;
  /** Upper case. */
  method: string;
  /** The request target as it goes on the wire: base path, path and query. */
  path: string;
  /** The target's origin followed by `path`. */
  url: string;
  headers: [name: string, value: string][];
  input?: Input;
}

export interface SshAction {
  channel: 'ssh';
  target: string;
  /** What the remote runs, as bash reads it. */
  command: string;
  /** The target has no POSIX shell, so it gets the command byte for byte. */
  asWritten?: true;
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

/** Where a sender writes what a target answers. `output/` implements it. */
import type { Scrubber } from '../output/scrub';
import type { StreamInfo, StreamName } from '../protocol/call';

/**
 * One call's output. Each stream is decoded, scrubbed and hashed, its head and tail are kept, and every byte is
 * passed to a client that asked for the stream. No byte is shown or passed on before it has been scanned.
 */
export interface Output {
  /** Says what the target answered ahead of its output. A client that streams is told this first. */
  begin(head: OutputHead): void;
  /** Call once for each name, after the action has been sent. */
  open(name: StreamName, options: StreamOptions): OutputStream;
  /** The call is being stopped. A slow client pauses no source from now on, and misses the rest instead. */
  stopWaitingForClient(): void;
}

export interface OutputHead {
  status?: number;
  headers?: Record<string, string>;
  /** Another call's result may stand for this one's, as after a redirect, so its output is not streamed. */
  mayBeReplaced?: boolean;
}

export interface OutputStream {
  write(chunk: Buffer): void;
  /**
   * Says that the target sent no more, and resolves once all of it has been scanned. A sender that gives up
   * returns without this: what could not be scanned by then is withheld.
   */
  end(): Promise<void>;
}

export interface StreamOptions {
  scrubber: Scrubber;
  /** Paused while a client or a decoder is behind. */
  source: Source;
  /** `declared`: the target says that it is text. `assumed`: it is shown as text, whatever it holds. */
  text?: 'declared' | 'assumed';
  compression?: Compression;
}

export interface Source {
  pause(): unknown;
  resume(): unknown;
}

export interface Compression {
  /** Such as `gzip`, in the order in which they were applied. */
  codings: string[];
  /** Set if the compressed bytes may be a stored object, which a client can ask to have unchanged. */
  stored?: Omit<KeptCompressed, 'stream'>;
  /** The rest cannot be decoded, and so cannot be scanned. The sender should stop. */
  failed(problem: CallProblem): void;
}

export interface CallProblem {
  /** A short fixed word, such as `tls`, `dns`, `host_key` or `auth`. */
  class: string;
  message: string;
  hint?: string;
}

export interface KeptStream extends StreamInfo {
  /** All of the stream, or its head and tail around a marked cut. */
  bytes: Buffer;
  compressed?: KeptCompressed;
}

/** A stream as the target sent it. */
export interface KeptCompressed {
  /** Its Content-Encoding. */
  coding: string;
  /** The request asked for compression, so it may be for the transfer only. */
  negotiated: boolean;
  /** Missing if either form held a secret. */
  stream?: KeptStream;
}

export type KeptStreams = Partial<Record<StreamName, KeptStream>>;

export function entriesOf<T>(streams: Partial<Record<StreamName, T>>): [StreamName, T][] {
  return Object.entries(streams) as [StreamName, T][];
}

/** The memory that a call's output takes. */
export function bytesHeld(streams: KeptStreams): number {
  const sizeOf = ({ bytes, compressed }: KeptStream) =>
    bytes.length + (compressed?.stream?.bytes.length ?? 0);
  return entriesOf(streams).reduce((sum, [, stream]) => sum + sizeOf(stream), 0);
}

import type { Source } from '../core/output';
import type { OutputOptions, StreamName } from '../protocol/call';
import { limits } from '../protocol/limits';
import type { StreamReceiver } from './scanned-stream';

/** One piece can fill while another is on its way to the client. */
const mostUnread = 2 * limits.streamPieceBytes;
/** By all readers together. It has its own bound, because bytes stay unread when a call no longer keeps them. */
let unreadInAll = 0;
const nothing = Buffer.alloc(0);

/** The output that one client has still to read, in the order in which it came. */
export class OutputReader {
  /** How many bytes the client has been given, of each stream and of all. */
  readonly taken: Partial<Record<StreamName, number>> = {};
  offset = 0;
  unread = 0;
  /** The client has been told that the output streams. */
  hasStarted = false;
  private queue: { stream: StreamName; bytes: Buffer }[] = [];
  private readonly paused = new Set<Source>();
  private mayPause = true;
  private isMissingBytes = false;
  /** The output has paused, so the client should have what there is, however little. */
  private isDue = false;
  private readonly waiting: (() => void)[] = [];

  constructor(readonly options: OutputOptions) {}

  receiverFor(stream: StreamName): StreamReceiver {
    return {
      isExact: this.options.encoding === 'base64',
      isBehind: () => this.paused.size > 0,
      receive: (bytes, { source, kept }) => this.receive(stream, bytes, source, kept),
    };
  }

  /** Calls `wake` once, when the client should be answered. */
  whenDue(wake: () => void): void {
    this.waiting.push(wake);
    if (this.isDue || this.unread >= limits.streamPieceBytes) this.setDue();
  }

  setDue(): void {
    this.isDue = true;
    for (const wake of this.waiting.splice(0)) wake();
  }

  /** One piece at most, and the streams that its bytes belong to. */
  take(): { bytes: Buffer; parts: { stream: StreamName; size: number }[] } {
    const piece = Buffer.allocUnsafe(Math.min(this.unread, limits.streamPieceBytes));
    const parts: { stream: StreamName; size: number }[] = [];
    for (let at = 0, next; at < piece.length && (next = this.queue[0]);) {
      const { stream, bytes } = next;
      const size = bytes.copy(piece, at);
      // V8 may put entries straight into the old heap, where a used one would keep its bytes until a full collection.
      next.bytes = size < bytes.length ? bytes.subarray(size) : nothing;
      if (next.bytes === nothing) this.queue.shift();
      const last = parts.at(-1);
      if (last?.stream === stream) last.size += size;
      else parts.push({ stream, size });
      this.taken[stream] = (this.taken[stream] ?? 0) + size;
      at += size;
    }
    this.offset += piece.length;
    this.addUnread(-piece.length);
    if (this.unread === 0) this.isDue = false;
    if (this.unread < mostUnread) this.resumeSources();
    return { bytes: piece, parts };
  }

  /** From now on, what would have paused a source is dropped. */
  stopPausing(): void {
    this.mayPause = false;
    this.resumeSources();
  }

  /** The client gets no more. */
  discard(): void {
    this.isMissingBytes = true;
    this.queue = [];
    this.addUnread(-this.unread);
    this.stopPausing();
  }

  private receive(stream: StreamName, bytes: Buffer, source: Source, kept: boolean): void {
    const mayRunAhead = kept && unreadInAll < limits.outputBytesUnderWay;
    const isFull = !mayRunAhead && this.unread >= mostUnread;
    if (isFull && !this.mayPause) this.isMissingBytes = true;
    if (this.isMissingBytes) return;
    this.queue.push({ stream, bytes });
    this.addUnread(bytes.length);
    if (isFull && !this.paused.has(source)) {
      this.paused.add(source);
      source.pause();
    }
    if (this.unread >= limits.streamPieceBytes) this.setDue();
  }

  private addUnread(bytes: number): void {
    this.unread += bytes;
    unreadInAll += bytes;
  }

  /** In a later turn, because a source may write as soon as it is resumed. */
  private resumeSources(): void {
    for (const source of this.paused) setImmediate(() => source.resume());
    this.paused.clear();
  }
}

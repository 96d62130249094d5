import type {
  KeptStream,
  KeptStreams,
  Output,
  OutputHead,
  OutputStream,
  StreamOptions,
} from '../core/output';
import type { Sent } from '../core/sender';
import type { OutputOptions, StreamName } from '../protocol/call';
import { limits } from '../protocol/limits';
import { wantsCompressed } from './present';
import { OutputReader } from './reader';
import type { ScannedStream } from './scanned-stream';
import { TargetStream } from './target-stream';

/** A line reaches a client that streams after one or two of these. A call that is over sooner is not streamed. */
const flushMs = 15;

/** One call's output: a sender writes it, the gate finishes it, and one client may read it as it comes. */
export class CallOutput {
  private readonly streams = new Map<StreamName, TargetStream>();
  /** Of every stream, plain and compressed. */
  private forms: ScannedStream[] = [];
  private head: OutputHead = {};
  private reader: OutputReader | undefined;
  private timer: NodeJS.Timeout | undefined;
  private hasNews = false;
  private isFinished = false;

  /** A call that is `captured` keeps enough of each stream for the capture, however short of room the broker is. */
  forSender(captured = false): Output {
    return {
      begin: (head) => (this.head = head),
      open: (name, options) => this.open(name, options, captured ? limits.capturedBytes : undefined),
      stopWaitingForClient: () => this.reader?.stopPausing(),
    };
  }

  /** Takes what the sender returned. A call whose output has to be withheld is not `ok`. */
  finish(returned: Sent): { sent: Sent; streams: KeptStreams } {
    const sent = { ...returned };
    const streams: KeptStreams = {};
    for (const [name, stream] of this.streams) {
      const [kept, { problem }] = [stream.keep(), stream.plain];
      if (!problem) streams[name] = kept;
      else if (sent.outcome === 'ok') sent.outcome = 'partial';
      if (problem) sent.error ??= problem;
    }
    this.passCleared();
    this.streams.clear();
    this.forms = [];
    this.isFinished = true;
    clearTimeout(this.timer);
    return { sent, streams };
  }

  /** What a running call has given. A gzip file is left out until all of it has been checked. */
  soFar(): Partial<Record<StreamName, Pick<KeptStream, 'bytes' | 'binary' | 'cut'>>> {
    const shown = [...this.streams].filter(([, { plain }]) => !plain.problem && !this.head.mayBeReplaced);
    return Object.fromEntries(
      shown.map(([name, { plain }]) => {
        // The first flush leaves the newest bytes.
        plain.flush();
        plain.flush();
        return [name, plain.soFar()];
      }),
    );
  }

  /** Starts passing every byte on, from the first. Undefined if it is too late, or another client reads. */
  startReader(options: OutputOptions): OutputReader | undefined {
    const isWhole = [...this.streams.values()].every((stream) => formFor(stream, options).isWhole);
    if (this.reader || this.isFinished || !isWhole) return undefined;
    this.reader = new OutputReader(options);
    for (const [name, stream] of this.streams) this.connect(name, stream);
    return this.reader;
  }

  stopReader(): void {
    this.reader?.discard();
    this.reader = undefined;
    for (const form of this.forms) form.passTo(undefined);
  }

  /** What the reader is told before any byte. Undefined if there is no need to stream. */
  headForReader(): OutputHead | undefined {
    const { reader, head } = this;
    const streams = [...this.streams.values()];
    const isComplete = streams.every((stream) => stream.isComplete);
    if (!reader || this.isFinished || (isComplete && reader.unread < limits.streamPieceBytes))
      return undefined;
    const stored = streams.map(({ options }) => options.compression?.stored).find(Boolean);
    if (!stored || !wantsCompressed(stored, reader.options)) return head;
    return { ...head, headers: { ...head.headers, 'content-encoding': stored.coding } };
  }

  private open(name: StreamName, options: StreamOptions, leastHead?: number): OutputStream {
    const events = {
      progressed: () => this.progressed(),
      // For a client that takes every byte, the call's time limit is the only bound.
      mostBytes: () => (this.reader && !this.head.mayBeReplaced ? Infinity : limits.decodedBytes),
    };
    const stream = new TargetStream(options, { events, leastHead });
    this.streams.set(name, stream);
    this.forms.push(stream.plain, ...(stream.stored ? [stream.stored] : []));
    this.connect(name, stream);
    return stream;
  }

  private connect(name: StreamName, stream: TargetStream): void {
    const { reader } = this;
    if (!reader || this.head.mayBeReplaced) return;
    formFor(stream, reader.options).passTo(reader.receiverFor(name));
    this.progressed();
  }

  private progressed(): void {
    if (!this.reader || this.isFinished || this.head.mayBeReplaced) return;
    this.passCleared();
    this.hasNews = true;
    this.timer ??= setTimeout(() => this.flush(), flushMs);
  }

  private flush(): void {
    const { reader } = this;
    for (const form of this.forms) form.flush();
    this.passCleared();
    const hasSomething =
      reader && (reader.unread > 0 || (!reader.hasStarted && this.head.status !== undefined));
    if (hasSomething) reader.setDue();
    // Nothing is flushed for a reader that is behind, so that is still to be done.
    const isBehind = Boolean(reader?.unread);
    this.timer = reader && (this.hasNews || isBehind) ? this.timer?.refresh() : undefined;
    this.hasNews = isBehind;
  }

  private passCleared(): void {
    for (const form of this.forms) form.passCleared();
  }
}

function formFor({ plain, stored, options }: TargetStream, wanted: OutputOptions): ScannedStream {
  return stored && wantsCompressed(options.compression?.stored, wanted) ? stored : plain;
}

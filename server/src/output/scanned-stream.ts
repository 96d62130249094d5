import type { CallProblem, KeptStream, Source, StreamOptions } from '../core/output';
import { limits } from '../protocol/limits';
import { type Excerpt, OutputCollector, withCutMarked } from './collector';
import type { DecoderEvents, ScanStep } from './decoder';
import { checkGzipFile, type GzipCheck, gzipMagic } from './gzip-files';

export interface ScanOptions extends Pick<StreamOptions, 'scrubber' | 'text'> {
  events: Omit<DecoderEvents, 'failed'>;
  leastHead?: number;
  /** For compressed bytes: the steps that scan their decoded copy. */
  decodedCopy?: ScanStep;
}

/** A client's end of one stream. */
export interface StreamReceiver {
  /** It wants the exact bytes, and not text to show. */
  isExact: boolean;
  isBehind(): boolean;
  /** Bytes that are `kept` anyway take no memory of their own while they wait. */
  receive(bytes: Buffer, from: { source: Source; kept: boolean }): void;
}

/** One form of a stream, plain or compressed. It keeps the head and tail, and passes on what has been cleared. */
export class ScannedStream implements ScanStep {
  private readonly collector: OutputCollector;
  /** The first bytes, while they are too few to tell whether it is a gzip file. */
  private start: Buffer | undefined;
  private gzipCheck: GzipCheck | undefined;
  private ended: (Excerpt & { sha256: string }) | undefined;
  private sourceHasEnded = false;
  private newBytes = 0;
  private receiver: StreamReceiver | undefined;
  /** Scrubbed bytes whose decoded copy is still to be cleared. */
  private waiting: Buffer[] = [];
  private passed = 0;

  constructor(
    private readonly source: Source,
    private readonly options: ScanOptions,
  ) {
    const { scrubber, leastHead, decodedCopy } = options;
    const passOn = (bytes: Buffer) => this.receiver && this.waiting.push(bytes);
    const roomOnceCut = () => (this.receiver ? limits.keptOfLongStream : Infinity);
    this.collector = new OutputCollector(scrubber, undefined, { leastHead, passOn, roomOnceCut });
    if (!scrubber.isEmpty && !decodedCopy) this.start = Buffer.alloc(0);
  }

  get cleared(): number {
    if (this.collector.redactions > 0) return 0;
    return Math.min(
      this.sourceHasEnded ? Infinity : this.collector.size,
      this.gzipCheck?.step.cleared ?? Infinity,
    );
  }

  /** Why none of it may be shown. A gzip file has one until all of it has been checked. */
  get problem(): CallProblem | undefined {
    return this.gzipCheck?.problem();
  }

  get isWhole(): boolean {
    return this.collector.isWhole;
  }

  write(given: Buffer): void {
    if (this.ended) return;
    const chunk = this.start?.length ? Buffer.concat([this.start, given]) : given;
    if (this.start && gzipMagic.subarray(0, chunk.length).equals(chunk.subarray(0, gzipMagic.length))) {
      this.start = chunk;
      if (chunk.length < gzipMagic.length) return;
      this.gzipCheck = checkGzipFile(this.options.scrubber, this.source, this.options.events);
    }
    this.start = undefined;
    this.newBytes += chunk.length;
    this.gzipCheck?.step.write(chunk);
    this.collector.write(chunk);
    this.options.events.progressed();
  }

  /** Bytes wait for a second flush, so that a stream in full flow is scanned with what follows them. */
  flush(): void {
    if (this.ended || this.receiver?.isBehind()) return;
    this.collector.flush(this.newBytes);
    this.newBytes = 0;
  }

  async end(): Promise<void> {
    if (this.ended) return;
    this.sourceHasEnded = true;
    this.endCollector();
    await this.gzipCheck?.step.end();
  }

  destroy(): void {
    this.gzipCheck?.step.destroy();
  }

  /** Starts from the first byte, so the stream must still be whole. */
  passTo(receiver: StreamReceiver | undefined): void {
    this.receiver = receiver;
    this.passed = 0;
    this.waiting = receiver && this.collector.size > 0 ? [this.excerpt().head] : [];
  }

  passCleared(): void {
    const { receiver, collector, waiting } = this;
    if (!receiver || waiting.length === 0) return;
    const { binary, corrupted } = this.kind();
    const check = this.options.decodedCopy ?? this.gzipCheck?.step;
    const isRefused = (receiver.isExact ? corrupted : binary) || (check && collector.redactions > 0);
    const cleared = isRefused ? 0 : (check?.cleared ?? Infinity);
    for (let bytes; (bytes = waiting[0]) && this.passed + bytes.length <= cleared; waiting.shift()) {
      this.passed += bytes.length;
      receiver.receive(bytes, { source: this.source, kept: collector.isWhole });
    }
    // The client then has fewer bytes than the result counts, which fails the call.
    if (isRefused || collector.size - this.passed > limits.outputBytesPerCall) this.passTo(undefined);
  }

  soFar(): Pick<KeptStream, 'bytes' | 'binary' | 'cut'> {
    const excerpt = this.excerpt();
    return { bytes: withCutMarked(excerpt), binary: this.kind().binary, cut: excerpt.cut || undefined };
  }

  /** Ends it, if the source has not. */
  keep(): KeptStream {
    const ended = this.endCollector();
    const { size, redactions, isUtf8 } = this.collector;
    const { binary, corrupted } = this.kind();
    const kept: KeptStream = {
      bytes: unpooled(withCutMarked(ended)),
      size,
      sha256: ended.sha256,
      binary,
      lossy: !binary && !isUtf8,
    };
    if (ended.cut > 0) kept.cut = ended.cut;
    if (redactions > 0) kept.redactions = redactions;
    if (corrupted) kept.corrupted = true;
    return kept;
  }

  private excerpt(): Excerpt {
    return this.ended ?? this.collector.soFar();
  }

  private endCollector() {
    if (this.ended) return this.ended;
    if (this.start) this.collector.write(this.start);
    return (this.ended = this.collector.end({ isCutShort: !this.sourceHasEnded }));
  }

  private kind(): { binary: boolean; corrupted: boolean } {
    const { isUtf8, hasNul, redactions } = this.collector;
    const isText = this.options.text === 'declared' || (isUtf8 && !hasNul);
    return { binary: !isText && this.options.text !== 'assumed', corrupted: !isText && redactions > 0 };
  }
}

/** A small buffer is a slice of one of 8 KiB, all of which would stay in memory while the output is kept. */
function unpooled(bytes: Buffer): Buffer {
  if (bytes.length === bytes.buffer.byteLength) return bytes;
  const own = Buffer.allocUnsafeSlow(bytes.length);
  bytes.copy(own);
  return own;
}

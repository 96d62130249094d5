import { isUtf8 } from 'node:buffer';
import { createHash, type Hash, hash } from 'node:crypto';
import { limits } from '../protocol/limits';
import type { Scrubber, ScrubStream } from './scrub';

/** For a head, and for a tail, however little room is left. */
const leastRoom = 64 * 1024;
const nothing = Buffer.alloc(0);
/** Held by all the collectors that have not ended. */
let heldInAll = 0;

/** `head` is everything, unless `cut` bytes were dropped before `tail`. */
export interface Excerpt {
  head: Buffer;
  tail: Buffer;
  cut: number;
}

interface CollectorOptions {
  /** The head keeps this much, even when all collectors together are short of room. */
  leastHead?: number;
  /** Asked when the stream outgrows its room. A client that gets every byte needs less of it kept. */
  roomOnceCut?: () => number;
  /** Gets every byte, once it has been scrubbed. */
  passOn?: (bytes: Buffer) => void;
}

/** Scrubs and hashes one stream, and keeps its head and tail: at most `room` bytes, however much is written. */
export class OutputCollector {
  /** After scrubbing. */
  size = 0;
  isUtf8 = true;
  hasNul = false;
  private readonly scrub: ScrubStream;
  /** Not for a stream of one small chunk, which is cheaper to hash in one step. */
  private runningHash: Hash | undefined;
  /** All that has come, until the stream outgrows its room. */
  private chunks: Buffer[] = [];
  /** After that. `tail` is a ring, whose oldest byte is at `next`, so that a long stream allocates nothing. */
  private ends: { head: Buffer; tail: Buffer; next: number } | undefined;
  private held = 0;
  private unfinishedCharacter: Buffer = nothing;

  constructor(
    scrubber: Scrubber,
    private room: number = limits.outputBytesPerCall,
    private readonly options: CollectorOptions = {},
  ) {
    this.scrub = scrubber.stream();
  }

  get redactions(): number {
    return this.scrub.redactions;
  }

  get isWhole(): boolean {
    return !this.ends;
  }

  write(chunk: Buffer): void {
    this.keep(this.scrub.write(chunk));
  }

  /** Takes in what the scrubber need not hold back, apart from the last `newBytes` that were written. */
  flush(newBytes: number): void {
    this.keep(this.scrub.flush(newBytes));
  }

  soFar(): Excerpt {
    if (!this.ends) return { head: Buffer.concat(this.chunks), tail: nothing, cut: 0 };
    const { head, tail, next } = this.ends;
    return excerpt(head, Buffer.concat([tail.subarray(next), tail.subarray(0, next)]), this.size);
  }

  /** Call once, after the last write. */
  end({ isCutShort = false } = {}): Excerpt & { sha256: string } {
    this.keep(isCutShort ? this.scrub.endEarly() : this.scrub.end());
    if (this.unfinishedCharacter.length > 0) this.isUtf8 = false;
    const kept = this.soFar();
    this.setHeld(0);
    return { sha256: this.runningHash?.digest('hex') ?? hash('sha256', kept.head), ...kept };
  }

  private keep(chunk: Buffer): void {
    if (chunk.length === 0) return;
    if (this.size > 0 || chunk.length > Math.min(this.room, leastRoom))
      (this.runningHash ??= createHash('sha256').update(this.chunks[0] ?? nothing)).update(chunk);
    this.size += chunk.length;
    if (this.isUtf8) this.checkText(chunk);
    this.hold(chunk);
    this.options.passOn?.(chunk);
  }

  private checkText(chunk: Buffer): void {
    const bytes =
      this.unfinishedCharacter.length > 0 ? Buffer.concat([this.unfinishedCharacter, chunk]) : chunk;
    const whole = withoutSplitEnd(bytes);
    this.unfinishedCharacter = bytes.subarray(whole.length);
    this.isUtf8 = isUtf8(whole);
    this.hasNul ||= chunk.includes(0);
  }

  private hold(chunk: Buffer): void {
    if (this.ends) {
      const { tail, next } = this.ends;
      const last = chunk.subarray(Math.max(0, chunk.length - tail.length));
      last.copy(tail, 0, last.copy(tail, next));
      this.ends.next = (next + last.length) % tail.length;
      return;
    }
    const { leastHead = leastRoom, roomOnceCut } = this.options;
    if (heldInAll >= limits.outputBytesUnderWay)
      this.room = Math.min(this.room, Math.max(this.held, 2 * leastHead));
    this.chunks.push(chunk);
    this.setHeld(this.size);
    if (this.size <= this.room) return;

    const half = Math.floor(Math.min(this.room, roomOnceCut?.() ?? Infinity) / 2);
    const head = Buffer.concat(this.chunks, half);
    const tail = Buffer.allocUnsafe(half);
    for (let missing = half, each; missing > 0 && (each = this.chunks.pop()); missing -= each.length)
      each.copy(tail, Math.max(0, missing - each.length), Math.max(0, each.length - missing));
    this.ends = { head, tail, next: 0 };
    this.chunks = [];
    this.setHeld(2 * half);
  }

  private setHeld(bytes: number): void {
    heldInAll += bytes - this.held;
    this.held = bytes;
  }
}

/** The two ends of `size` bytes. A cut through a UTF-8 character would spoil the text, so the whole character goes. */
export function excerpt(start: Buffer, end: Buffer, size: number): Excerpt {
  const head = withoutSplitEnd(start);
  const tail = end.subarray(/^[\x80-\xbf]*/.exec(end.toString('latin1', 0, 3))?.[0].length);
  return { head, tail, cut: size - head.length - tail.length };
}

export function withCutMarked({ head, tail, cut }: Excerpt): Buffer {
  return cut === 0 ? head : Buffer.concat([head, Buffer.from(`\n[… ${cut} bytes cut …]\n`), tail]);
}

/** Without the first bytes of a character whose last ones are missing. */
export function withoutSplitEnd(bytes: Buffer): Buffer {
  if ((bytes.at(-1) ?? 0) < 0x80) return bytes;
  const split = /(?:[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})$/.exec(
    bytes.subarray(-3).toString('latin1'),
  );
  return bytes.subarray(0, bytes.length - (split?.[0].length ?? 0));
}

import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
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
  /** Gets every byte, once it has been scrubbed. */
  passOn?: (bytes: Buffer) => void;
}

/** Scrubs and hashes one stream, and keeps its head and tail: at most `limitBytes`, however much is written. */
export class OutputCollector {
  /** After scrubbing. */
  size = 0;
  isUtf8 = true;
  hasNul = false;
  private readonly scrub: ScrubStream;
  private readonly hash = createHash('sha256');
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private headBytes = 0;
  private tailBytes = 0;
  private headRoom: number;
  private tailRoom: number;
  private unfinishedCharacter: Buffer = nothing;

  constructor(
    scrubber: Scrubber,
    limitBytes: number = limits.outputBytesPerCall,
    private readonly options: CollectorOptions = {},
  ) {
    this.scrub = scrubber.stream();
    this.tailRoom = Math.floor(limitBytes / 2);
    this.headRoom = limitBytes - this.tailRoom;
  }

  get redactions(): number {
    return this.scrub.redactions;
  }

  get isWhole(): boolean {
    return this.size <= this.headRoom + this.tailRoom;
  }

  write(chunk: Buffer): void {
    this.keep(this.scrub.write(chunk));
  }

  /** Takes in what the scrubber need not hold back, apart from the last `newBytes` that were written. */
  flush(newBytes: number): void {
    this.keep(this.scrub.flush(newBytes));
  }

  soFar(): Excerpt {
    const { head, tail, size, tailBytes, tailRoom } = this;
    if (this.isWhole) return { head: Buffer.concat([...head, ...tail]), tail: nothing, cut: 0 };
    return excerpt(Buffer.concat(head), Buffer.concat(tail).subarray(tailBytes - tailRoom), size);
  }

  /** Call once, after the last write. */
  end(): Excerpt & { sha256: string } {
    this.keep(this.scrub.end());
    if (this.unfinishedCharacter.length > 0) this.isUtf8 = false;
    const kept = this.soFar();
    heldInAll -= this.held;
    this.head.length = this.tail.length = 0;
    return { ...kept, sha256: this.hash.digest('hex') };
  }

  private get held(): number {
    return this.headBytes + this.tailBytes;
  }

  private keep(chunk: Buffer): void {
    if (chunk.length === 0) return;
    if (heldInAll >= limits.outputBytesUnderWay) this.stopGrowing();
    this.hash.update(chunk);
    this.size += chunk.length;
    if (this.isUtf8) this.checkText(chunk);
    const before = this.held;
    this.hold(chunk);
    heldInAll += this.held - before;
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

  private stopGrowing(): void {
    this.headRoom = Math.min(this.headRoom, Math.max(this.headBytes, this.options.leastHead ?? leastRoom));
    this.tailRoom = Math.min(this.tailRoom, Math.max(this.tailBytes, leastRoom));
  }

  private hold(chunk: Buffer): void {
    const forHead = Math.min(chunk.length, this.headRoom - this.headBytes);
    if (forHead > 0) this.head.push(chunk.subarray(0, forHead));
    this.headBytes += forHead;
    if (forHead === chunk.length) return;

    this.tail.push(chunk.subarray(forHead));
    this.tailBytes += chunk.length - forHead;
    while (this.tail[0] && this.tailBytes - this.tail[0].length >= this.tailRoom) {
      this.tailBytes -= this.tail[0].length;
      this.tail.shift();
    }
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

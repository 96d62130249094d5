import { createHash } from 'node:crypto';
import { limits } from '../protocol/limits';
import type { Output } from '../core/sender';
import type { Scrubber, ScrubStream } from './scrub';

/** For a head, and for a tail, however little room is left. */
const leastRoom = 64 * 1024;
/** Held by all the collectors that have not ended. */
let heldInAll = 0;

/** Scrubs one stream, then keeps its head and tail: at most `limitBytes` in all, however much is written. */
export class OutputCollector {
  private readonly scrub: ScrubStream;
  private readonly hash = createHash('sha256');
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private headBytes = 0;
  private tailBytes = 0;
  private bytes = 0;
  private headRoom: number;
  private tailRoom: number;

  constructor(scrubber: Scrubber, limitBytes: number = limits.outputBytesPerCall) {
    this.scrub = scrubber.stream();
    this.tailRoom = Math.floor(limitBytes / 2);
    this.headRoom = limitBytes - this.tailRoom;
  }

  write(chunk: Buffer): void {
    this.keep(this.scrub.write(chunk));
  }

  /** Call once, after the last write. */
  end(): Output {
    this.keep(this.scrub.end());
    heldInAll -= this.held;
    const whole = { sha256: this.hash.digest('hex'), redactions: this.scrub.redactions };
    if (this.bytes <= this.headRoom + this.tailRoom) {
      return { head: Buffer.concat([...this.head, ...this.tail]), tail: Buffer.alloc(0), cut: 0, ...whole };
    }
    const head = withoutSplitEnd(Buffer.concat(this.head));
    const tail = withoutSplitStart(Buffer.concat(this.tail).subarray(this.tailBytes - this.tailRoom));
    return { head, tail, cut: this.bytes - head.length - tail.length, ...whole };
  }

  private get held(): number {
    return this.headBytes + this.tailBytes;
  }

  private keep(chunk: Buffer): void {
    if (heldInAll >= limits.outputBytesUnderWay) this.stopGrowing();
    this.hash.update(chunk);
    this.bytes += chunk.length;
    const before = this.held;
    this.hold(chunk);
    heldInAll += this.held - before;
  }

  private stopGrowing(): void {
    this.headRoom = Math.min(this.headRoom, Math.max(this.headBytes, leastRoom));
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

// A cut through a UTF-8 character would make text look binary, so the whole character goes.

function withoutSplitEnd(head: Buffer): Buffer {
  const split = /(?:[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})$/.exec(
    head.subarray(-3).toString('latin1'),
  );
  return head.subarray(0, head.length - (split?.[0].length ?? 0));
}

function withoutSplitStart(tail: Buffer): Buffer {
  return tail.subarray(/^[\x80-\xbf]*/.exec(tail.toString('latin1', 0, 3))?.[0].length);
}

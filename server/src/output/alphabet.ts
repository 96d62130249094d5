import type { Span } from './escapes';
import type { Needles } from './needles';

/** What most tokens, base64 and hex are made of, then the escapes of escapes.ts, then what it drops. */
const commonByte = /[\w+/=.~%&#;\\{}\r\n\0-]/;
const common = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(commonByte.test(String.fromCharCode(byte))),
);
const [space, backslash] = [0x20, 0x5c];
/** A CSS escape is a backslash, up to six digits and a space. */
const cssEscapeBytes = 7;
/** A stretch longer than this is probably much longer, so it is extended in big steps. */
const longStretch = 256;
const bigStep = 4096;

/**
 * The bytes that can be part of any spelling of some secrets. Any other byte ends a secret, so only long
 * stretches of these need a search. Binary data and prose have few, which is what makes them quick to scrub.
 * Skipping by anything finer, such as a secret's first bytes, would let an agent time its guesses at those.
 */
export class Alphabet {
  /** The secrets add no byte to those that every alphabet has. */
  readonly isCommon: boolean;
  private readonly members = common.slice();
  private readonly membersOrSpace: Uint8Array;
  private readonly shortest: number;
  /** The top bit of each of four bytes, if every member is ASCII. */
  private readonly unusedBits: number;

  constructor(all: Needles[]) {
    for (const { bytes } of all) for (const byte of bytes) this.members[byte] = 1;
    this.membersOrSpace = this.members.with(space, 1);
    this.unusedBits = this.members.includes(1, 0x80) ? 0 : ~0x7f7f7f7f;
    this.isCommon = Buffer.compare(this.members, common) === 0;
    // An escape may be shorter than its meaning: the five bytes of `&nGt;` stand for six.
    this.shortest = Math.max(1, Math.floor((Math.min(...all.map(({ shortest }) => shortest)) * 5) / 6));
  }

  /** False for most short texts, such as headers, which then need not be encoded. */
  mayOccurIn(text: string): boolean {
    return Buffer.byteLength(text) >= this.shortest;
  }

  /** Every stretch that is long enough to hold a secret, with the byte on each side of it. */
  stretchesIn(bytes: Buffer): Span[] {
    const { shortest } = this;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const hasEscapes = bytes.includes(backslash);
    const stretches: Span[] = [];
    for (let start = 0; (start = this.skip(view, start)) + shortest <= bytes.length;) {
      // Backwards, so that one byte that is no member rules out all that come before it.
      let at = start + shortest - 1;
      while (at >= start && this.has(bytes, at, hasEscapes)) at--;
      if (at < start) {
        at = start + shortest;
        while (at < bytes.length && this.has(bytes, at, hasEscapes))
          at += at - start > longStretch ? bigStep : 1;
        stretches.push({ start: Math.max(0, start - 1), end: Math.min(bytes.length, at + 1) });
      }
      start = at + 1;
    }
    return stretches;
  }

  /** Where the stretch that reaches the end of `bytes` starts. */
  lastStretchIn(bytes: Buffer): number {
    let start = bytes.length;
    while (start > 0 && this.has(bytes, start - 1, true)) start--;
    return start;
  }

  /** Passes the places where the shortest secret would end in bytes that are not all members. */
  private skip(view: DataView, from: number): number {
    const { shortest, unusedBits, membersOrSpace } = this;
    if (shortest < 4) return from;
    const isPossible = (byte: number) => membersOrSpace[byte & 0xff] ?? 0;
    const last = view.byteLength - 4;
    let at = from + shortest - 4;
    for (; at <= last; at += shortest - 3) {
      // Four at once, since in binary data a test of each is a branch that the processor cannot predict.
      const four = view.getInt32(at, true);
      if (four & unusedBits) continue;
      if (isPossible(four) & isPossible(four >> 8) & isPossible(four >> 16) & isPossible(four >> 24)) break;
    }
    return at - shortest + 4;
  }

  private has(bytes: Buffer, at: number, hasEscapes: boolean): boolean {
    const byte = bytes[at] ?? 0;
    return this.members[byte] === 1 || (hasEscapes && byte === space && followsBackslash(bytes, at));
  }
}

function followsBackslash(bytes: Buffer, at: number): boolean {
  for (let back = 1; back <= cssEscapeBytes && back <= at; back++)
    if (bytes[at - back] === backslash) return true;
  return false;
}

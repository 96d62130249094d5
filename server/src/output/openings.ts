import { mixed } from './escapes';
import type { Needles } from './needles';

const gramBytes = 4;
const filterBits = 14;
const slotOf = (gram: number) => Math.imul(gram, 0x9e3779b1) >>> (32 - filterBits);
/** Line breaks and NULs, which a search drops, and the `=` of quoted-printable, which is too common to stop at. */
const unsure = new Uint8Array(256);
for (const byte of Buffer.from('\r\n\0=')) unsure[byte] = 1;
const leads = mixed.leads.map((lead) => lead.charCodeAt(0));

/**
 * The first bytes of every needle. Up to its first escape, any spelling of a secret is a needle as it stands. So four
 * bytes that are in no opening rule out a dozen places where one could start, which makes logs and base64 quick to scrub.
 */
export class Openings {
  private readonly length: number;
  private readonly grams = new Uint8Array(2 ** filterBits);

  constructor(all: Needles[]) {
    this.length = Math.min(...all.map(({ shortest }) => shortest));
    for (const text of all.flatMap(({ texts }) => texts)) {
      const opening = Buffer.from(text.slice(0, this.length), 'latin1');
      for (let at = 0; at + gramBytes <= opening.length; at++)
        this.grams[slotOf(opening.readInt32LE(at))] = 1;
    }
  }

  /** The result gives the first place from `start` on where a secret could start. `start` must never go back. */
  searchIn(bytes: Buffer): (start: number) => number {
    if (this.length < gramBytes) return (start) => start;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const escapes = leads.map((lead) => ({ lead, at: -1 }));
    return (start) => {
      let end = bytes.length;
      for (const next of escapes) {
        // Unsigned, so that "none" lies past the end.
        if (next.at < start) next.at = bytes.indexOf(next.lead, start) >>> 0;
        if (next.at < end) end = next.at;
      }
      const first = this.skip(view, start, end);
      return end === bytes.length && first + this.length > end ? end : first;
    };
  }

  /** Stops where an opening could be, or would reach past `end`. */
  private skip(view: DataView, from: number, end: number): number {
    const { grams } = this;
    const lastGram = this.length - gramBytes;
    let start = from;
    for (let at = start + lastGram; at >= start && at + gramBytes <= end;) {
      if (at < 2 || grams[slotOf(view.getInt32(at, true))] === 1 || isUnsure(view, at)) at--;
      else {
        start = at + 1;
        at = start + lastGram;
      }
    }
    return start;
  }
}

/** The gram at `at` may stand for other bytes. The two before it count, since it may start inside `=41`. */
function isUnsure(view: DataView, at: number): boolean {
  return (
    ((unsure[view.getUint8(at - 2)] ?? 0) |
      (unsure[view.getUint8(at - 1)] ?? 0) |
      (unsure[view.getUint8(at)] ?? 0) |
      (unsure[view.getUint8(at + 1)] ?? 0) |
      (unsure[view.getUint8(at + 2)] ?? 0) |
      (unsure[view.getUint8(at + 3)] ?? 0)) ===
    1
  );
}

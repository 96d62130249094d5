import { mixed } from './escapes';
import type { Needles } from './needles';

const gramBytes = 4;
const filterBits = 14;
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
    const [reach, last] = [this.length - gramBytes, end - gramBytes];
    let start = from;
    // Backwards from the end of each place, until a gram rules it out.
    for (let at = start + reach; at >= start && at >= 2 && at <= last; at--) {
      const gram = view.getInt32(at, true);
      if (grams[slotOf(gram)] === 1 || mayBeAltered(gram, view.getInt32(at - 2, true))) continue;
      start = at + 1;
      at = start + reach + 1;
    }
    return start;
  }
}

function slotOf(gram: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - filterBits);
}

/**
 * Line breaks, NULs and the `=` of quoted-printable are too common to stop at, so a gram with one just rules nothing out.
 * Nor does one that starts inside `=41`, which `twoEarlier` shows.
 */
function mayBeAltered(gram: number, twoEarlier: number): boolean {
  const equalsSigns = 0x3d3d3d3d;
  return (
    (bytesUnder(0x0e, gram) | bytesUnder(1, gram ^ equalsSigns) | bytesUnder(1, twoEarlier ^ equalsSigns)) !==
    0
  );
}

/** Zero unless one of the four bytes is under `limit`. Testing them at once halves the cost of a search. */
function bytesUnder(limit: number, four: number): number {
  return (four - limit * 0x01010101) & ~four & 0x80808080;
}

/**
 * Finds text in output, in either case and in linear time. An agent chooses the text, and with a
 * regular expression or `indexOf` a repetitive one could keep the broker from answering a revoke.
 */

/** The lower case of each character of up to two UTF-8 bytes, where that is as long. */
const lowerCase = Uint16Array.from({ length: 0x800 }, (_, code) => {
  const lower = String.fromCharCode(code).toLowerCase();
  const same = lower.length === 1 && lower < '\u0800' && lower < '\x80' === code < 0x80;
  return same ? lower.charCodeAt(0) : code;
});

/** Returns a function that gives the offset of the first match from a place on, or -1. Knuth-Morris-Pratt. */
export function finder(bytes: Buffer, text: string): (from: number) => number {
  const [haystack, needle] = [folded(bytes), folded(Buffer.from(text))];
  /** For each length matched, how much of it still counts after a mismatch. */
  const fallback = new Uint32Array(needle.length + 1);
  const step = (matched: number, byte: number | undefined) => {
    let length = matched;
    while (length > 0 && needle[length] !== byte) length = fallback[length] ?? 0;
    return needle[length] === byte ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback[at + 1] = step(fallback[at] ?? 0, needle[at]);

  return (from) => {
    for (let at = from, matched = 0; at < haystack.length; at++) {
      matched = step(matched, haystack[at]);
      if (matched === needle.length) return at + 1 - matched;
    }
    return -1;
  };
}

/** A copy in lower case, with every byte in its place. */
function folded(bytes: Buffer): Buffer {
  const copy = Buffer.from(bytes);
  for (let at = 0; at < copy.length; at++) {
    const byte = copy[at] ?? 0;
    if (byte < 0x80) copy[at] = lowerCase[byte] ?? 0;
    else if (byte >= 0xc2 && byte < 0xe0 && ((copy[at + 1] ?? 0) & 0xc0) === 0x80) {
      const lower = lowerCase[((byte & 0x1f) << 6) | ((copy[at + 1] ?? 0) & 0x3f)] ?? 0;
      copy[at] = 0xc0 | (lower >> 6);
      copy[++at] = 0x80 | (lower & 0x3f);
    }
  }
  return copy;
}

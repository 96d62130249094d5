// Every string here but a secret holds one byte in each character (`latin1`).
import { randomFillSync, timingSafeEqual } from 'node:crypto';
import { bytesOf, mixed, type Span } from './escapes';

/** One spelling of a piece of a secret. `before` and `after` count neighbours that hold some of its bits. */
interface Needle {
  text: string;
  before: number;
  after: number;
}

const pieceBytes = 16;
const shortestLine = 8;
/** Shorter encodings would turn up by chance. */
const shortestEncoding = 6;
const slotsPerNeedle = 256;
const mostSlots = 2 ** 18;

/** A multi-line secret may come back a line at a time. PEM's BEGIN and END lines are no secret. */
function linesOf(secret: string): string[] {
  const lines = secret
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line.length >= shortestLine && !/^-----[A-Z\d ]+-----$/.test(line));
  return secret.includes('\n') && lines.length > 0 ? lines : [secret];
}

/** UTF-8, and what a server makes of other characters when it reads them as Latin-1 or writes `\xe9`. */
function encodingsOf(line: string): string[] {
  const utf8 = bytesOf(line);
  return utf8 === line ? [utf8] : [utf8, bytesOf(utf8), line.replace(/[^\0-\xff]+/g, bytesOf)];
}

/**
 * A long secret is found piece by piece, so that a shortened echo is caught too. Pieces never overlap:
 * with a sliding window, an agent that knew a token's prefix could have guesses echoed, and learn the
 * next character from which guess was redacted.
 */
function split(bytes: string): string[] {
  const count = Math.max(1, Math.floor(bytes.length / pieceBytes));
  const edge = (index: number) => Math.floor((index * bytes.length) / count);
  return Array.from({ length: count }, (_, index) => bytes.slice(edge(index), edge(index + 1)));
}

export function piecesOf(secrets: string[]): string[] {
  return [...new Set(secrets.filter(Boolean).flatMap(linesOf).flatMap(encodingsOf).flatMap(split))];
}

/** The base64 characters that depend on `piece` alone, when it starts `shift` bytes into a group of three. */
function base64Of(piece: string, shift: number, alphabet: 'base64' | 'base64url'): Needle {
  const encoded = Buffer.from('\0'.repeat(shift) + piece, 'latin1').toString(alphabet);
  const bytes = shift + piece.length;
  return {
    text: encoded.slice(Math.ceil((shift * 4) / 3), Math.floor((bytes * 4) / 3)),
    before: shift === 0 ? 0 : 1,
    after: bytes % 3 === 0 ? 0 : 1,
  };
}

function spellingsOf(piece: string): Needle[] {
  const exactly = (text: string) => ({ text, before: 0, after: 0 });
  const hex = Buffer.from(piece, 'latin1').toString('hex');
  const encodings = [
    ...[mixed.undo(piece), hex, hex.toUpperCase()].map(exactly),
    ...[0, 1, 2].flatMap((shift) => [base64Of(piece, shift, 'base64'), base64Of(piece, shift, 'base64url')]),
  ];
  // As a form, CSV, SQL and a shell write it.
  const quoted = [
    piece.replaceAll(' ', '+'),
    piece.replaceAll('"', '""'),
    piece.replaceAll("'", "''"),
    piece.replaceAll("'", "'\\''"),
  ];
  // Host and header names lose their case. A short password in another case could be an ordinary word.
  const recased = piece.length < pieceBytes ? [] : [piece.toLowerCase(), piece.toUpperCase()];
  return [
    ...[piece, ...quoted, ...recased].map(exactly),
    ...encodings.filter(({ text }) => text.length >= shortestEncoding),
  ];
}

/** Random, so that nobody can tell which texts have the same hash. */
const byteHashes = randomFillSync(new Int32Array(256));

/** Each step pushes the earlier bytes up by `factor`, until they leave the hash. */
function rolled(hash: number, factor: number, byte: number): number {
  return (Math.imul(hash, factor) + (byteHashes[byte] ?? 0)) | 0;
}

/** With this factor, a hash holds the last 16 bytes of a long needle, and most or all of a shorter one. */
function factorFor({ text }: Needle): number {
  return (2 ** Math.max(2, Math.ceil(32 / text.length))) | 0;
}

/**
 * Finds pieces of secrets, raw or in base64 or hex, at a cost that hardly depends on their number or length.
 *
 * Text that has a few bytes of a needle must cost no more than other text, so `indexOf` will not do. With that, an agent
 * could have a guess echoed a million times, and learn the secret a character at a time from which guess was slower.
 */
export class Needles {
  /** Every byte that some needle has. */
  readonly bytes: Set<number>;
  readonly shortest: number = Infinity;
  private readonly factors = new Set<number>();
  private readonly byHash = new Map<number, Needle[]>();
  /** Has a 1 at the top bits of each hash. It rules out most others more quickly than the map would. */
  private readonly filter: Uint8Array;
  private readonly lowBits: number;

  constructor(readonly pieces: string[]) {
    const needles = pieces.flatMap(spellingsOf);
    this.bytes = new Set(Buffer.from(needles.map(({ text }) => text).join(''), 'latin1'));
    const distinct = new Map(needles.map((each) => [`${each.before}${each.after}${each.text}`, each]));
    this.lowBits = Math.clz32(Math.min(mostSlots, slotsPerNeedle * (distinct.size + 1)) - 1);
    this.filter = new Uint8Array(2 ** (32 - this.lowBits));
    for (const needle of distinct.values()) {
      this.shortest = Math.min(this.shortest, needle.text.length);
      const factor = factorFor(needle);
      const hash = Buffer.from(needle.text, 'latin1').reduce((sum, byte) => rolled(sum, factor, byte), 0);
      this.factors.add(factor);
      this.filter[hash >>> this.lowBits] = 1;
      this.byHash.set(hash, [...(this.byHash.get(hash) ?? []), needle]);
    }
  }

  find(text: string): Span[] {
    const bytes = Buffer.from(text, 'latin1');
    const spans: Span[] = [];
    for (const factor of this.factors) {
      for (const { end, hash } of this.candidatesIn(bytes, factor)) {
        for (const needle of this.byHash.get(hash) ?? []) {
          const start = end - needle.text.length;
          if (start >= 0 && timingSafeEqual(bytes.subarray(start, end), Buffer.from(needle.text, 'latin1')))
            spans.push({
              start: Math.max(0, start - needle.before),
              end: Math.min(text.length, end + needle.after),
            });
        }
      }
    }
    return spans;
  }

  /** The places where a needle may end. */
  private candidatesIn(bytes: Buffer, factor: number): { end: number; hash: number }[] {
    const { filter, lowBits, byHash } = this;
    const candidates = [];
    for (let at = 0, hash = 0, { length } = bytes; at < length; at++) {
      hash = rolled(hash, factor, bytes[at] ?? 0);
      if (filter[hash >>> lowBits] === 1 && byHash.has(hash)) candidates.push({ end: at + 1, hash });
    }
    return candidates;
  }
}

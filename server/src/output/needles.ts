// Every string here but a secret holds one byte in each character (`latin1`).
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
const gramBytes = 4;
const stride = 8;
const filterBits = 13;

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

/** Hashes four bytes to a small integer. */
function gramAt(text: string, at: number): number {
  return (
    (text.charCodeAt(at) << 21) ^
    (text.charCodeAt(at + 1) << 14) ^
    (text.charCodeAt(at + 2) << 7) ^
    text.charCodeAt(at + 3)
  );
}

const filterSlot = (gram: number) => Math.imul(gram, 0x9e3779b1) >>> (32 - filterBits);

/** Finds pieces of secrets, raw or in base64 or hex, at a cost that hardly depends on their number or length. */
export class Needles {
  readonly texts: string[];
  /** Every byte that some needle has. */
  readonly bytes: Set<number>;
  readonly shortest: number = Infinity;
  private readonly short: Needle[] = [];
  /** A long needle is listed under each of its first `stride` grams, so a search need try only every `stride`th. */
  private readonly long = new Map<number, { needle: Needle; offset: number }[]>();
  /** Rules out most grams, more quickly than the map would. */
  private readonly filter = new Uint8Array(2 ** filterBits);

  constructor(readonly pieces: string[]) {
    const needles = pieces.flatMap(spellingsOf);
    this.texts = [...new Set(needles.map(({ text }) => text))];
    this.bytes = new Set(Buffer.from(this.texts.join(''), 'latin1'));
    const distinct = new Map(needles.map((each) => [`${each.before}${each.after}${each.text}`, each]));
    for (const needle of distinct.values()) {
      this.shortest = Math.min(this.shortest, needle.text.length);
      if (needle.text.length < stride + gramBytes) this.short.push(needle);
      else for (let offset = 0; offset < stride; offset++) this.list(needle, offset);
    }
  }

  find(text: string): Span[] {
    const spans: Span[] = [];
    const found = (needle: Needle, at: number) =>
      spans.push({
        start: Math.max(0, at - needle.before),
        end: Math.min(text.length, at + needle.text.length + needle.after),
      });
    for (const needle of this.short) {
      for (let at = text.indexOf(needle.text); at >= 0; at = text.indexOf(needle.text, at + 1))
        found(needle, at);
    }
    for (let at = 0; at + gramBytes <= text.length; at += stride) {
      const gram = gramAt(text, at);
      const candidates = this.filter[filterSlot(gram)] && this.long.get(gram);
      if (!candidates) continue;
      for (const { needle, offset } of candidates) {
        if (offset <= at && text.startsWith(needle.text, at - offset)) found(needle, at - offset);
      }
    }
    return spans;
  }

  private list(needle: Needle, offset: number): void {
    const gram = gramAt(needle.text, offset);
    this.filter[filterSlot(gram)] = 1;
    const listed = this.long.get(gram);
    if (listed) listed.push({ needle, offset });
    else this.long.set(gram, [{ needle, offset }]);
  }
}

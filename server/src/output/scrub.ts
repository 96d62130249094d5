import { Alphabet } from './alphabet';
import { mixed, separateEscapings, type Span } from './escapes';
import { Needles, piecesOf } from './needles';

const mark = Buffer.from('[redacted]');
const nothing = Buffer.alloc(0);
/** As in a URL inside JSON inside JSON. */
const layersOfEscapes = 3;
/** Well over the longest spelling of one piece of a secret. */
const heldBackBytes = 8 * 1024;
const batchBytes = 64 * 1024;
/** A line that ends with this much of a piece, or up to `pieceReach` bytes later, may go on in the next line. */
const pieceStartBytes = 8;
const pieceReach = 128;
/** A line of base64 or hex, at the width where base64, openssl or xxd wraps. */
const wrappedLine = /(?<=^|\n)(?:[\w+/-]{76}|[\w+/-]{64}|[\da-f]{60})\r?\n?$/;

/**
 * Replaces secrets with `[redacted]`, whether raw, in base64 or hex, or under the escapes of escapes.ts.
 * Building one is the costly part, so keep it for as long as its secrets.
 */
export class Scrubber {
  private readonly needles: Needles[];
  private readonly alphabet: Alphabet;
  private pieceStarts: Needles[] | undefined;

  /** `base` adds another scrubber's secrets at no cost. */
  constructor(secrets: string[], base?: Scrubber) {
    this.needles = [
      ...(base?.needles ?? []),
      ...(secrets.length > 0 ? [new Needles(piecesOf(secrets))] : []),
    ];
    this.alphabet = new Alphabet(this.needles);
  }

  get isEmpty(): boolean {
    return this.needles.length === 0;
  }

  text(text: string): string {
    if (!this.alphabet.mayOccurIn(text)) return text;
    const bytes = Buffer.from(text);
    const scrubbed = this.bytes(bytes);
    return scrubbed === bytes ? text : scrubbed.toString();
  }

  bytes(bytes: Buffer): Buffer {
    return redact(bytes, this.find(bytes));
  }

  stream(): ScrubStream {
    return new ScrubStream(this);
  }

  /** Where the secrets are, in order. */
  find(bytes: Buffer): Span[] {
    const stretches = this.alphabet.stretchesIn(bytes);
    if (stretches.length === 0) return stretches;
    const whole = bytes.toString('latin1');
    const joined = stretches.map(({ start, end }) => whole.slice(start, end)).join('');
    return merged(inWhole(merged(findUnderEscapes(joined, this.needles)), stretches));
  }

  /**
   * How much of `bytes` can be shown although more may follow: whole lines, and the last line up to its last word.
   *
   * This must not be "all but what begins a secret". An agent could then have guesses echoed, and learn the secret
   * a character at a time from which guess was delayed. It depends on the secret only through `pieceStartBytes`.
   */
  safeLength(bytes: Buffer, found: Span[]): number {
    const lineStart = Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;
    const stretchStart = this.alphabet.lastStretchIn(bytes);
    // With an unusual alphabet the whole last line waits, or the delay would tell which characters are in it.
    if (stretchStart >= lineStart && this.alphabet.isCommon) return stretchStart;

    // A secret may be wrapped across the line's end.
    const from = Math.max(0, lineStart - pieceReach);
    const wrapped = wrappedLine.exec(bytes.toString('latin1', from, lineStart));
    this.pieceStarts ??= this.needles.map(({ pieces }) => new Needles(startsOf(pieces)));
    const near = Math.max(from, stretchStart);
    const unfinished = findUnderEscapes(bytes.toString('latin1', near), this.pieceStarts)
      .filter(({ start, end }) => !found.some((span) => span.start < near + end && near + start < span.end))
      .map(({ start }) => near + start);
    return Math.min(wrapped ? from + wrapped.index : lineStart, ...unfinished);
  }
}

/** Scrubs one stream. It holds some bytes back, so what `end` returns completes the output. */
export class ScrubStream {
  /** How many secrets it has replaced. */
  redactions = 0;
  /** The bytes that a secret which is still to be found could reach back into. */
  private recent: Buffer[] = [];
  private recentBytes = 0;
  /** How many of those have been returned already. */
  private returned = 0;
  /** Secrets that began before `recent`. */
  private carried: Span[] = [];
  private isInSecret = false;

  constructor(private readonly scrubber: Scrubber) {}

  write(chunk: Buffer): Buffer {
    if (this.scrubber.isEmpty) return chunk;
    this.recent.push(chunk);
    this.recentBytes += chunk.length;
    return this.recentBytes < batchBytes ? nothing : this.release((bytes) => bytes.length - heldBackBytes);
  }

  /** Returns what can be shown without waiting for more, apart from the last `newBytes` that were written. */
  flush(newBytes = 0): Buffer {
    return this.release((bytes, found) => Math.min(this.safeLength(bytes, found), bytes.length - newBytes));
  }

  end(): Buffer {
    return this.release((bytes) => bytes.length);
  }

  /**
   * In place of `end`, for a stream that was cut short. What is held back is left out, unless it is very short:
   * an agent can choose where a stream is cut, by stalling it or by its time limit, and so can cut a secret.
   */
  endEarly(): Buffer {
    return this.release((bytes, found) => {
      const safe = this.safeLength(bytes, found);
      return bytes.length - safe < pieceStartBytes ? bytes.length : safe;
    });
  }

  private safeLength(bytes: Buffer, found: Span[]): number {
    return Math.max(this.scrubber.safeLength(bytes, found), bytes.length - heldBackBytes);
  }

  private release(upTo: (bytes: Buffer, found: Span[]) => number): Buffer {
    const from = this.returned;
    if (from === this.recentBytes) return nothing;
    const bytes = Buffer.concat(this.recent);
    const found = merged([...this.carried, ...this.scrubber.find(bytes)]);
    const to = Math.max(from, upTo(bytes, found));
    const spans = shifted(found, from).filter(({ start }) => start < to - from && to > from);
    const continues = this.isInSecret && (spans[0]?.start ?? 1) <= 0;
    this.redactions += spans.length - Number(continues);
    if (to > from) this.isInSecret = (spans.at(-1)?.end ?? 0) >= to - from;

    const dropped = Math.max(0, Math.min(to, bytes.length - heldBackBytes));
    this.recent = [bytes.subarray(dropped)];
    this.recentBytes = bytes.length - dropped;
    this.returned = to - dropped;
    this.carried = shifted(found, dropped);
    const scrubbed = redact(bytes.subarray(from, to), spans).subarray(continues ? mark.length : 0);
    // A line that is kept must not keep all of `bytes` in memory with it.
    return scrubbed.length < bytes.length / 2 ? Buffer.from(scrubbed) : scrubbed;
  }
}

function startsOf(pieces: string[]): string[] {
  return pieces.flatMap((piece) => (piece.length > pieceStartBytes ? piece.slice(0, pieceStartBytes) : []));
}

/** The whole search. `Scrubber.find` only spares it the bytes that cannot hold a secret. */
export function findUnderEscapes(text: string, needles: Needles[]): Span[] {
  const underOneKind = separateEscapings(text).flatMap((escaping) =>
    escaping.origins(text, findUnderLayers(escaping.undo(text), needles, 0)),
  );
  return findUnderLayers(text, needles, layersOfEscapes).concat(underOneKind);
}

function findUnderLayers(text: string, needles: Needles[], layers: number): Span[] {
  const spans = needles.flatMap((each) => each.find(text));
  const inner = layers === 0 ? text : mixed.undo(text);
  if (inner === text) return spans;
  return spans.concat(mixed.origins(text, findUnderLayers(inner, needles, layers - 1)));
}

/** Where spans of the joined stretches lie in the bytes that those were taken from. Both are in order. */
function inWhole(spans: Span[], stretches: Span[]): Span[] {
  const placed: Span[] = [];
  let [offset, next] = [0, 0];
  for (const { start, end } of stretches) {
    const [shift, limit] = [start - offset, offset + end - start];
    for (let span = spans[next]; span && span.start < limit; span = spans[++next]) {
      placed.push({ start: Math.max(start, span.start + shift), end: Math.min(end, span.end + shift) });
      if (span.end > limit) break;
    }
    offset = limit;
  }
  return placed;
}

/** The spans that reach past `origin`, measured from there. */
function shifted(spans: Span[], origin: number): Span[] {
  return spans.flatMap(({ start, end }) =>
    end > origin ? { start: start - origin, end: end - origin } : [],
  );
}

/** In order, with those that touch joined. */
function merged(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && span.start <= last.end) last.end = Math.max(last.end, span.end);
    else joined.push(span);
  }
  return joined;
}

function redact(bytes: Buffer, spans: Span[]): Buffer {
  if (spans.length === 0) return bytes;
  const before = spans.flatMap(({ start }, index) => [
    bytes.subarray(spans[index - 1]?.end ?? 0, Math.max(0, start)),
    mark,
  ]);
  return Buffer.concat([...before, bytes.subarray(spans.at(-1)?.end)]);
}

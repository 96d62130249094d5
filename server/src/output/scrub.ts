import { bytesOf, mixed, separateEscapings, type Span } from './escapes';
import { Needles } from './needles';

const mark = '[redacted]';
/** As in a URL inside JSON inside JSON. */
const layersOfEscapes = 3;
/** Well over the longest spelling of one piece of a secret. */
const heldBackBytes = 8 * 1024;
const batchBytes = 64 * 1024;

/** Scrubs one stream. It holds some bytes back, so what `end` returns completes the output. */
export interface ScrubStream {
  write(chunk: Buffer): Buffer;
  end(): Buffer;
  /** How many secrets it has replaced. */
  readonly redactions: number;
}

/**
 * Replaces secrets with `[redacted]`, whether raw, in base64 or hex, or under the escapes of escapes.ts.
 * Building one is the costly part, so keep it for as long as its secrets.
 */
export class Scrubber {
  private readonly needles: Needles[];

  /** `base` adds another scrubber's secrets at no cost. */
  constructor(secrets: string[], base?: Scrubber) {
    this.needles = [...(base?.needles ?? []), ...(secrets.length > 0 ? [new Needles(secrets)] : [])];
  }

  get isEmpty(): boolean {
    return this.needles.length === 0;
  }

  text(text: string): string {
    const bytes = bytesOf(text);
    const spans = merged(this.find(bytes));
    return spans.length === 0 ? text : redact(bytes, spans).toString();
  }

  bytes(bytes: Buffer): Buffer {
    const text = bytes.toString('latin1');
    return redact(text, merged(this.find(text)));
  }

  stream(): ScrubStream {
    let held = '';
    let carried: Span[] = [];
    let redactions = 0;
    const release = (count: number) => {
      const spans = merged([...carried, ...this.find(held)]);
      const released = redact(held.slice(0, count), spans);
      redactions += spans.filter(({ start }) => start >= 0 && start < count).length;
      carried = spans
        .filter(({ end }) => end > count)
        .map(({ start, end }) => ({ start: start - count, end: end - count }));
      held = held.slice(count);
      return released;
    };
    return {
      write(chunk) {
        held += chunk.toString('latin1');
        return held.length < batchBytes ? Buffer.alloc(0) : release(held.length - heldBackBytes);
      },
      end: () => release(held.length),
      get redactions() {
        return redactions;
      },
    };
  }

  private find(bytes: string): Span[] {
    if (this.isEmpty) return [];
    const underOneKind = separateEscapings(bytes).flatMap((escaping) =>
      escaping.origins(bytes, this.findUnderLayers(escaping.undo(bytes), 0)),
    );
    return this.findUnderLayers(bytes, layersOfEscapes).concat(underOneKind);
  }

  private findUnderLayers(bytes: string, layers: number): Span[] {
    const spans = this.needles.flatMap((needles) => needles.find(bytes));
    const inner = layers === 0 ? bytes : mixed.undo(bytes);
    if (inner === bytes) return spans;
    return spans.concat(mixed.origins(bytes, this.findUnderLayers(inner, layers - 1)));
  }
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

/** A span that starts before `bytes` has had its mark already. */
function redact(bytes: string, spans: Span[]): Buffer {
  let kept = '';
  let at = 0;
  for (const { start, end } of spans) {
    if (start >= bytes.length) break;
    if (start >= 0) kept += bytes.slice(at, start) + mark;
    at = end;
  }
  return Buffer.from(kept + bytes.slice(at), 'latin1');
}

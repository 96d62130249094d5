/** A call's output as it is kept, shown and searched. Pure. */
import { isUtf8 } from 'node:buffer';
import type { Compressed, Output, Sent } from '../core/sender';
import type { CallResult, OutputOptions, StreamInfo, StreamName } from '../protocol/call';
import { CurfewError, invalid } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { Params, Result } from '../protocol/methods';
import { finder } from './find';

/** `bytes` has a marked cut if the stream was over the limit. */
export interface Stream extends StreamInfo {
  bytes: Buffer;
  /** The body as the target sent it. It has no `stream` if that held a secret. */
  compressed?: Omit<Compressed, 'output'> & { stream?: Stream };
}
export type Streams = Partial<Record<StreamName, Stream>>;

const textType = /^text\/|json|xml|yaml|javascript|urlencoded/i;
const pageBytes = 64 * 1024;
const lineBytes = 500;

export function entriesOf<T>(streams: Partial<Record<StreamName, T>>): [StreamName, T][] {
  return Object.entries(streams) as [StreamName, T][];
}

export function streamsOf({ output, headers }: Sent): Streams {
  const saysText = textType.test(headers?.['content-type'] ?? '');
  const kept = entriesOf(output).map(([name, stream]) => [name, keep(stream, name, saysText)] as const);
  return Object.fromEntries(kept);
}

function keep(output: Output, name: StreamName, saysText: boolean): Stream {
  const { head, tail, cut, sha256, redactions, compressed } = output;
  const size = head.length + cut + tail.length;
  const bytes = cut > 0 ? joined(head, tail, size) : tail.length > 0 ? Buffer.concat([head, tail]) : head;
  const valid = isUtf8(bytes);
  const isText = saysText || (valid && !bytes.includes(0));
  // A command's output has no type, so it is always shown as text.
  const binary = name === 'body' && !isText;
  const stream: Stream = { bytes, size, sha256, binary, lossy: !binary && !valid };
  if (cut > 0) stream.cut = cut;
  if (redactions > 0) stream.redactions = redactions;
  if (redactions > 0 && !isText) stream.corrupted = true;
  if (compressed) {
    const { output: original, ...how } = compressed;
    const isClean = redactions + original.redactions === 0;
    stream.compressed = { ...how, stream: isClean ? keep(original, name, false) : undefined };
  }
  return stream;
}

/** The memory that a call's output takes. */
export function bytesHeld(streams: Streams): number {
  const sizeOf = ({ bytes, compressed }: Stream) => bytes.length + (compressed?.stream?.bytes.length ?? 0);
  return entriesOf(streams).reduce((sum, [, stream]) => sum + sizeOf(stream), 0);
}

/** The nearest place to `index`, going by `step`, that does not split a UTF-8 character. */
function boundary(bytes: Buffer, index: number, step = -1): number {
  let at = index;
  while (Math.abs(at - index) < 3 && ((bytes[at] ?? 0) & 0xc0) === 0x80) at += step;
  return Math.max(0, at);
}

/** Head and tail around a marked cut, each less the character that the cut may have split. */
function joined(head: Buffer, tail: Buffer, size: number): Buffer {
  const start = head.subarray(0, (head.at(-1) ?? 0) < 0x80 ? head.length : boundary(head, head.length - 1));
  const end = tail.subarray(boundary(tail, 0, 1));
  return Buffer.concat([start, Buffer.from(`\n[… ${size - start.length - end.length} bytes cut …]\n`), end]);
}

type Bare = Omit<CallResult, 'call' | 'truncated'>;

const overLimit = {
  error_class: 'too_large',
  error: `The call was made, but the middle of its output is missing: a call keeps ${limits.outputBytesPerCall / 2 ** 20} MiB at most.`,
  hint: 'Ask the target for less. `curfew output CALL` pages through the head and tail.',
};
const notExact = {
  error_class: 'redacted',
  error: 'The call was made, but its output holds a credential, so its exact bytes cannot be given.',
  hint: 'If it is text, `curfew output CALL` shows it with the credential redacted.',
};

/** A result with its output, in the form that the caller asked for. If it falls short of that, it is not `ok`. */
export function present(result: Bare, kept: Streams, options: OutputOptions): Omit<CallResult, 'call'> {
  const exact = options.encoding === 'base64';
  const compressed = kept.body?.compressed;
  const wanted =
    exact && compressed && !(options.decompress ?? compressed.negotiated) ? compressed : undefined;
  const streams = wanted?.stream ? { body: wanted.stream } : kept;
  const shown = { ...result, ...fit(streams, options) };
  if (wanted?.stream) shown.headers = { ...result.headers, 'content-encoding': wanted.coding };
  if (result.outcome !== 'ok') return shown;

  const all = entriesOf(streams).map(([, stream]) => stream);
  if ((wanted && !wanted.stream) || (exact && all.some(({ corrupted }) => corrupted)))
    return { ...shown, outcome: 'partial', ...notExact };
  if (shown.truncated && options.max_bytes === undefined)
    return { ...shown, outcome: 'partial', ...overLimit };
  return shown;
}

/** The output members of a result. A short stream leaves its share of `max_bytes` to a longer one. */
function fit(streams: Streams, { max_bytes = Infinity, encoding }: OutputOptions) {
  const shown: Pick<CallResult, StreamName | 'truncated' | 'streams'> = { truncated: false };
  const shortestFirst = entriesOf(streams).sort(([, a], [, b]) => a.bytes.length - b.bytes.length);
  let budget = max_bytes;
  shortestFirst.forEach(([name, { bytes, compressed, ...info }], index) => {
    (shown.streams ??= {})[name] = info;
    if (info.cut) shown.truncated = true;
    if (info.binary && encoding !== 'base64') return;
    const half = Math.floor(budget / (shortestFirst.length - index) / 2);
    const fits = bytes.length <= 2 * half;
    const fitted = fits
      ? bytes
      : joined(bytes.subarray(0, half), bytes.subarray(bytes.length - half), info.size);
    budget -= Math.min(2 * half, bytes.length);
    shown[name] = fitted.toString(encoding === 'base64' ? 'base64' : 'utf8');
    shown.truncated ||= !fits;
  });
  return shown;
}

export function readOutput(streams: Streams, request: Params<'output/read'>): Result<'output/read'> {
  const { stream = streams.body ? 'body' : 'stdout', offset = 0, max_bytes = pageBytes, search } = request;
  const kept = streams[stream];
  if (!kept)
    throw new CurfewError(
      'not_found',
      `The call has no ${stream}.`,
      'HTTP calls have a body; commands have stdout and stderr.',
    );
  if (kept.binary) throw invalid('That output is not text.', 'Save it with: curfew http -o FILE');
  const { bytes } = kept;
  const start = boundary(bytes, Math.min(offset, bytes.length));
  const [text, next] =
    search === undefined ? page(bytes, start, max_bytes) : matches(bytes, start, max_bytes, search);
  return {
    stream,
    text,
    size: bytes.length,
    offset: start,
    next_offset: next < bytes.length ? next : undefined,
  };
}

function page(bytes: Buffer, start: number, room: number): [string, number] {
  const end = boundary(bytes, Math.min(start + room, bytes.length));
  return [bytes.toString('utf8', start, end), end];
}

/** Each matching line after its byte offset. A very long line gives just the stretch around the match. */
function matches(bytes: Buffer, start: number, room: number, search: string): [string, number] {
  const find = finder(bytes, search);
  const reach = Math.floor(Math.min(lineBytes, room - 16) / 2);
  let text = '';
  for (let at = find(start); at >= 0;) {
    const before = Math.max(0, at - reach);
    const from = boundary(bytes, before + bytes.subarray(before, at).lastIndexOf('\n') + 1);
    const rest = bytes.subarray(at, at + reach);
    const to = boundary(bytes, at + (rest.includes('\n') ? rest.indexOf('\n') : rest.length));
    const line = `${from}: ${bytes.toString('utf8', from, to)}\n`;
    room -= Buffer.byteLength(line);
    if (text && room < 0) return [text, at];
    text += line;
    at = find(Math.max(to, at + 1));
  }
  return [text, bytes.length];
}

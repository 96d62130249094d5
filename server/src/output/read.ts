/** Pages and searches a call's kept output. Pure. */
import { entriesOf, type KeptStream } from '../core/output';
import type { StreamName } from '../protocol/call';
import { CurfewError, invalid } from '../protocol/errors';
import type { Params, Result } from '../protocol/methods';
import { withoutSplitEnd } from './collector';
import { finder } from './find';

const pageBytes = 64 * 1024;
const lineBytes = 500;

/** While a call is `running`, there is always a `next_offset` to come back to. */
export function readOutput(
  streams: Partial<Record<StreamName, Pick<KeptStream, 'bytes' | 'binary' | 'cut'>>>,
  request: Params<'output/read'>,
  running?: true,
): Result<'output/read'> {
  const names = entriesOf(streams).map(([name]) => name);
  const { stream = names[0], offset = 0, max_bytes = pageBytes, search } = request;
  const kept = stream && streams[stream];
  if (!kept) {
    const hint = names.length > 0 ? `It has ${names.join(' and ')}.` : 'Its result says why.';
    throw new CurfewError('not_found', `The call has no ${stream ?? 'output'}.`, hint);
  }
  if (kept.binary) throw invalid('That output is not text.', 'Save it with: curfew http -o FILE');
  const bytes = running ? withoutSplitEnd(kept.bytes) : kept.bytes;
  const start = boundary(bytes, Math.min(offset, bytes.length));
  const [text, next] =
    search === undefined ? page(bytes, start, max_bytes) : matches(bytes, start, max_bytes, search);
  const next_offset = running || next < bytes.length ? next : undefined;
  return { stream, text, size: bytes.length, offset: start, next_offset, cut: kept.cut, running };
}

/** The nearest place at or before `index` that does not split a UTF-8 character. */
function boundary(bytes: Buffer, index: number): number {
  let at = index;
  while (index - at < 3 && ((bytes[at] ?? 0) & 0xc0) === 0x80) at--;
  return Math.max(0, at);
}

function page(bytes: Buffer, start: number, room: number): [string, number] {
  const end = boundary(bytes, Math.min(start + room, bytes.length));
  return [bytes.toString('utf8', start, end), end];
}

/** Each matching line after its byte offset. A very long line gives just the stretch around the match, and `…` if it goes on. */
function matches(bytes: Buffer, start: number, room: number, search: string): [string, number] {
  const find = finder(bytes, search);
  const reach = Math.floor(Math.min(lineBytes, room - 20) / 2);
  let text = '';
  for (let at = find(start); at >= 0;) {
    const before = Math.max(0, at - reach);
    const from = boundary(bytes, before + bytes.subarray(before, at).lastIndexOf('\n') + 1);
    const rest = bytes.subarray(at, at + reach);
    const to = boundary(bytes, at + (rest.includes('\n') ? rest.indexOf('\n') : rest.length));
    const goesOn = to < bytes.length && bytes[to] !== 0x0a;
    const line = `${from}: ${bytes.toString('utf8', from, to)}${goesOn ? '…' : ''}\n`;
    room -= Buffer.byteLength(line);
    if (text && room < 0) return [text, at];
    text += line;
    at = find(Math.max(to, at + 1));
  }
  return [text, bytes.length];
}

/** What an agent reads of a call's kept output. */
import type { StreamName } from '../../protocol/call';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Result } from '../../protocol/methods';
import type { Requester } from '../../sdk/client';
import { keptText, type PickedText, pickText } from '../../sdk/fields/output';
import { parsePaths } from '../../sdk/fields/paths';
import { asData, inert, lines, type ToolReply, replyBytes, sizeOf } from './reply';

interface Reading {
  call: string;
  stream?: StreamName | 'headers';
  fields?: string[];
  offset?: number;
  search?: string;
  person_token?: string;
}

type Page = Omit<Result<'output/read'>, 'stream'> & Omit<PickedText, 'text'> & { stream: string };

/** For the status and the tags. */
const marginBytes = 500;

export async function outputReply(
  broker: Requester,
  { fields, stream, ...reading }: Reading,
): Promise<ToolReply> {
  const { call, person_token } = reading;
  if (stream === 'headers') {
    if (fields) throw invalid('Headers are not JSON.', 'Leave out fields, and use search.');
    return ownPage({ stream, text: await headersOf(broker, reading) }, reading);
  }
  if (fields) {
    const paths = parsePaths(fields);
    const kept = await keptText(broker, { call, stream, person_token });
    return ownPage({ ...kept, ...pickText(kept, paths) }, reading);
  }
  // Spelling out controls can swell a page. A cut would lose text, so the broker is asked for a smaller one.
  for (let max_bytes = replyBytes - marginBytes; ; max_bytes = Math.floor(max_bytes / 2)) {
    const page = await broker.request('output/read', { ...reading, stream, max_bytes });
    const reply = pageReply(reading.search === undefined ? endingWell(page) : page);
    if (sizeOf(reply.text) <= replyBytes) return reply;
  }
}

async function headersOf(broker: Requester, { call: id, person_token }: Reading): Promise<string> {
  const { call } = await broker.request('request/wait', { id, wait_ms: 0, max_bytes: 256, person_token });
  if (!call?.headers) {
    const hint = 'An HTTP call has them from when it has finished until its grant ends.';
    throw new CurfewError('not_found', 'No headers are kept for that call.', hint);
  }
  return Object.entries(call.headers)
    .map(([name, value]) => `${name}: ${value}\n`)
    .join('');
}

/** A page of text that was made here. Offsets count in that text, or with `search` in its lines that match. */
function ownPage(whole: Omit<Page, 'size' | 'offset'>, { offset: from = 0, search }: Reading): ToolReply {
  const matches = (line: string) => line.toLowerCase().includes(search?.toLowerCase() ?? '');
  const bytes = Buffer.from(
    whole.text
      .split(/(?<=\n)/)
      .filter(matches)
      .join(''),
  );
  const offset = Math.min(from, bytes.length);
  const page = { ...whole, size: bytes.length, offset, ...(offset > 0 && { paging: undefined }) };
  const room = replyBytes - marginBytes - sizeOf(pageReply({ ...page, text: '' }).text);
  const text = startOf(bytes.toString('utf8', offset), room);
  const end = offset + sizeOf(text);
  return pageReply({ ...page, text, next_offset: whole.running || end < bytes.length ? end : undefined });
}

function pageReply({
  stream,
  size,
  offset,
  next_offset,
  text,
  cut,
  running,
  error,
  paging,
  outline,
}: Page): ToolReply {
  const outcome = error ? 'partial' : 'ok';
  const found = text ? undefined : 'nothing';
  const status = lines({ outcome, error, stream, size, offset, next_offset, cut, running, found }, 500);
  const parts: [string, string][] = [
    ['paging', noteLines(paging, 4500)],
    ['outline', noteLines(outline, 1000)],
    [stream, inert(text)],
  ];
  return { text: status + asData(parts.filter(([, words]) => words)), failed: error !== undefined };
}

/** Whole lines, the shortest first if they do not all fit. One that is left out is named. */
export function noteLines(notes: string[] = [], bytes: number): string {
  const all = notes.map((note) => inert(`${note}\n`));
  if (sizeOf(all.join('')) <= bytes) return all.join('');
  let text = '';
  for (const line of all.sort((a, b) => a.length - b.length)) {
    const named = `${line.slice(0, 200).split(': ', 1).join()}: [… too long to show; pick it with fields …]\n`;
    text += [line, named].find((form) => sizeOf(text + form) <= bytes) ?? '';
  }
  return text;
}

/** As much of the start of `text` as takes `bytes` in a reply. */
export function startOf(text: string, bytes: number): string {
  for (let length = Math.max(bytes, 0); ; length = Math.floor(length * 0.9)) {
    const start = text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
    if (start === '' || sizeOf(inert(start)) <= bytes) return start === text ? text : toLastBreak(start);
  }
}

/** A page that goes on ends between lines or words, so that no id or token is split over two. */
function endingWell(page: Page): Page {
  const { text, offset, next_offset, size } = page;
  // Bytes that are not UTF-8 have another length as text.
  if (next_offset === undefined || next_offset >= size || text.includes('\ufffd')) return page;
  const start = toLastBreak(text);
  return { ...page, text: start, next_offset: offset + sizeOf(start) };
}

function toLastBreak(text: string): string {
  const lineEnd = text.lastIndexOf('\n') + 1;
  if (lineEnd > text.length / 2) return text.slice(0, lineEnd);
  const wordEnd = Math.max(lineEnd, ...[',', ' ', '>'].map((mark) => text.lastIndexOf(mark) + 1));
  return text.slice(0, wordEnd || undefined);
}

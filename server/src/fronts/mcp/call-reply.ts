/** What an agent reads of a call. */
import type { CallResult, StreamName } from '../../protocol/call';
import type { Result } from '../../protocol/methods';
import { asData, fit, inert, lines, type ToolReply, replyBytes, sizeOf } from './reply';

/** How much output to ask the broker for. The rest of a reply is for status, headers and tags. */
export const outputBytes = 6000;
const headerBytes = 1000;
const tagBytes = 300;
const requestBytes = 4000;

/** Outside the tags there is room for a type, and none for a sentence. */
const mediaType = /^[\w.+-]+\/[\w.+-]+/;
const streamNames: StreamName[] = ['body', 'stdout', 'stderr'];
const pagingHint =
  'The middle is cut. read_output pages and searches it all, without calling the target again.';
const overLimitHint =
  'The middle is cut. read_output pages and searches the head and tail that were kept; the rest is gone.';

export function callReply(result: CallResult): ToolReply {
  const { outcome } = result;
  const status = statusOf(result) + refusalLines(result) + streamLines(result);
  const parts: [string, string][] = [];
  let room = replyBytes - sizeOf(status) - tagBytes - sizeOf(pagingLines(result, true));

  const headers = headerLines(result.headers ?? {});
  if (headers) parts.push(['headers', headers]);
  room -= sizeOf(headers);

  // Spelling out controls can swell a stream past what the broker measured.
  const streams = streamNames.flatMap((name) => (result[name] ? [{ name, text: inert(result[name]) }] : []));
  let { truncated } = result;
  for (const [index, { name, text }] of streams.entries()) {
    const later = streams[index + 1]?.text ?? '';
    const fitted = fit(text, room - Math.min(sizeOf(later), Math.floor(room / 2)));
    truncated ||= fitted !== text;
    room -= sizeOf(fitted);
    parts.push([name, fitted]);
  }
  return {
    text: status + pagingLines(result, truncated) + asData(parts),
    failed: outcome !== 'ok' && outcome !== 'pending',
  };
}

function statusOf(result: CallResult): string {
  const { outcome, status, exit_code, signal, reason, call, grant, waiting_for, error, remote, ends_at } =
    result;
  const head = { outcome, status, exit_code, signal, reason, call, grant, waiting_for, error, remote };
  return lines(head, 500) + lines({ retry_after_ms: result.retry_after_ms, grant_ends_at: ends_at });
}

type RefusalFields = Pick<CallResult, 'hint' | 'ended_at' | 'superseded_by' | 'nearest_rule' | 'request'>;

/** `request_access` holds that tool's arguments, ready to pass on. Half of them would be of no use. */
function refusalLines({ hint, ended_at, superseded_by, nearest_rule, request }: RefusalFields): string {
  const why = lines({ ended_at, superseded_by, hint, nearest_rule });
  if (!request) return why;
  const ready = lines({ request_access: JSON.stringify(request) }, Infinity);
  if (sizeOf(ready) <= requestBytes) return why + ready;
  return why + lines({ next: 'Call request_access for a second grant, with a rule for this call.' });
}

function streamLines({ streams = {}, headers, truncated }: CallResult): string {
  let text = '';
  for (const name of streamNames) {
    const stream = streams[name];
    if (stream?.binary) {
      const type = mediaType.exec(headers?.['content-type'] ?? '')?.[0] ?? 'application/octet-stream';
      const facts = { [name]: 'binary, not shown', type, size: stream.size, sha256: stream.sha256 };
      text += lines(facts, 100);
    } else if (stream?.size) {
      if (truncated) text += lines({ [`${name}_size`]: stream.size });
      if (stream.lossy)
        text += lines({ lossy: `${name} has bytes that are not UTF-8, each shown as \ufffd` });
    }
  }
  return text;
}

function pagingLines({ streams }: CallResult, truncated: boolean): string {
  if (!truncated) return '';
  const hint = streamNames.some((name) => streams?.[name]?.cut) ? overLimitHint : pagingHint;
  return lines({ truncated, next: streams && hint });
}

/** What an agent needs to go on, which a long security policy must not crowd out. */
const guidesNextCall = /^(content-type|location|link|retry-after|etag|www-authenticate)$/;

function headerLines(headers: Record<string, string>): string {
  const all = Object.entries(headers).map(([name, value]) => ({ name, line: inert(`${name}: ${value}\n`) }));
  const rank = ({ name, line }: (typeof all)[number]) => (guidesNextCall.test(name) ? 0 : line.length);
  let text = '';
  let left = 0;
  for (const { line } of all.sort((a, b) => rank(a) - rank(b))) {
    if (sizeOf(text + line) <= headerBytes) text += line;
    else left++;
  }
  return left > 0 ? `${text}[… ${left} more cut …]\n` : text;
}

export function checkReply({
  verdict,
  grant,
  reason,
  rules,
  class: kind,
  ...refusal
}: Result<'call/check'>): ToolReply {
  return {
    text: lines({ verdict, grant, reason, class: kind, rules: rules?.join('; ') }) + refusalLines(refusal),
  };
}

/** It may be too long for a reply. A cut would lose text, so the caller asks for a smaller page. */
export function pageText({
  stream,
  size,
  offset,
  next_offset,
  text,
  cut,
  running,
}: Result<'output/read'>): string {
  const status = lines({
    outcome: 'ok',
    stream,
    size,
    offset,
    next_offset,
    cut,
    running,
    found: text ? undefined : 'nothing',
  });
  return status + asData(text ? [[stream, inert(text)]] : []);
}

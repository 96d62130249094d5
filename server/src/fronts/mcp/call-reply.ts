/** What an agent reads of a call. */
import type { CallResult, StreamName } from '../../protocol/call';
import type { Result } from '../../protocol/methods';
import type { PickedResult } from '../../sdk/fields/output';
import { noteLines, startOf } from './output-reply';
import { readyArguments } from './ready-requests';
import { asData, fit, inert, lines, type ToolReply, replyBytes, sizeOf } from './reply';

/** How much output to ask the broker for. The rest of a reply is for status, headers and tags. */
export const outputBytes = 6000;
const headerBytes = 1000;
const tagBytes = 330;
const cutLinesBytes = 230;
const leastOutputBytes = 500;

/** Outside the tags there is room for a type, and none for a sentence. */
const mediaType = /^[\w.+-]+\/[\w.+-]+/;
const streamNames: StreamName[] = ['body', 'stdout', 'stderr'];
const pagingHint =
  'The middle is cut. read_output pages and searches it all, without calling the target again.';
const fieldsHint =
  'The middle is cut. It is JSON: give read_output the fields that you need (see outline), or page or search it. The target is not called again.';
const moreFieldsHint = 'There is more. Call read_output with the same fields, and next_offset as offset.';
const overLimitHint =
  'The middle is cut. read_output pages and searches the head and tail that were kept; the rest is gone.';

/** What the next call needs comes first: the status, then headers and members that page. Output gets the rest. */
export function callReply(result: PickedResult): ToolReply & { isCut: boolean } {
  const { outcome, picked } = result;
  const status = statusOf(result) + refusalLines(result) + streamLines(result);
  const parts: [string, string][] = [];
  let room = replyBytes - sizeOf(status) - tagBytes - cutLinesBytes;
  const add = (name: string, text: string) => {
    if (text) parts.push([name, text]);
    room -= sizeOf(text);
  };
  add('headers', headerLines(result.headers ?? {}, room - leastOutputBytes));
  add('paging', noteLines(result.paging, room - leastOutputBytes));
  add('outline', noteLines(result.outline, room - leastOutputBytes));

  // Spelling out controls can swell a stream past what the broker measured.
  const streams = streamNames.flatMap((name) => (result[name] ? [{ name, text: result[name] }] : []));
  let { truncated } = result;
  let nextOffset: number | undefined;
  for (const [index, { name, text }] of streams.entries()) {
    const later = inert(streams[index + 1]?.text ?? '');
    const share = room - Math.min(sizeOf(later), Math.floor(room / 2));
    if (picked && name !== 'stderr') {
      const start = startOf(text, share);
      if (start !== text) nextOffset = sizeOf(start);
      add(name, inert(start));
    } else {
      truncated ||= sizeOf(inert(text)) > share;
      add(name, fit(inert(text), share));
    }
  }
  return {
    text: status + cutLines(result, truncated, nextOffset) + asData(parts),
    failed: outcome !== 'ok' && outcome !== 'pending',
    isCut: truncated,
  };
}

function statusOf(result: CallResult): string {
  const { outcome, status, exit_code, signal, reason, call, grant, waiting_for, error, remote, ends_at } =
    result;
  const head = { outcome, status, exit_code, signal, reason, call, grant, waiting_for, error, remote };
  const { retry_after_ms, warning } = result;
  return lines(head, 500) + lines({ retry_after_ms, grant_ends_at: ends_at, warning });
}

type RefusalFields = Pick<
  CallResult,
  'hint' | 'ended_at' | 'superseded_by' | 'nearest_rule' | 'request' | 'can_ask_once'
>;

/** `request_access` holds that tool's arguments, ready to pass on. A hint may hold an approver's whole note. */
function refusalLines(refusal: RefusalFields): string {
  const { hint, ended_at, superseded_by, nearest_rule, request, can_ask_once } = refusal;
  const ask_once = can_ask_once && 'To ask a person for just this call, make it again with ask_once: true.';
  return (
    lines({ ended_at, superseded_by }) +
    lines({ hint }, request || nearest_rule ? undefined : 4500) +
    lines({ nearest_rule, ask_once }) +
    lines({ request_access: request && readyArguments(request) }, Infinity)
  );
}

function streamLines({ streams = {}, headers, truncated, picked }: PickedResult): string {
  let text = '';
  for (const name of streamNames) {
    const stream = streams[name];
    if (stream?.binary) {
      const type = mediaType.exec(headers?.['content-type'] ?? '')?.[0] ?? 'application/octet-stream';
      const facts = { [name]: 'binary, not shown', type, size: stream.size, sha256: stream.sha256 };
      text += lines(facts, 100);
    } else if (stream?.size) {
      if (truncated || picked) text += lines({ [`${name}_size`]: stream.size });
      if (stream.lossy)
        text += lines({ lossy: `${name} has bytes that are not UTF-8, each shown as \ufffd` });
    }
  }
  return text;
}

/** `next_offset` is where the fields that were picked go on. */
function cutLines(
  { streams, outline, picked }: PickedResult,
  truncated: boolean,
  next_offset?: number,
): string {
  if (next_offset !== undefined) return lines({ truncated: true, next_offset, next: moreFieldsHint });
  if (!truncated) return '';
  const isGone = streamNames.some((name) => streams?.[name]?.cut);
  const hint = isGone ? overLimitHint : outline?.length && !picked ? fieldsHint : pagingHint;
  return lines({ truncated, next: streams && hint });
}

/** What an agent needs to go on, which a long security policy must not crowd out. */
const guidesNextCall =
  /^(content-(type|range)|etag|www-authenticate|retry-after)$|(^|-)(link|location|next|cursor|continuation|marker|pages?|total|asyncoperation)(-|$)|next(page|token|link|partitionkey|rowkey)|ratelimit-(remaining|reset)$/;

/** Those that guide the next call may take all of `bytes`. The others get what is left of `headerBytes`. */
function headerLines(headers: Record<string, string>, bytes: number): string {
  const all = Object.entries(headers).map(([name, value]) => ({
    line: inert(`${name}: ${value}\n`),
    guides: guidesNextCall.test(name),
  }));
  const mark = (count: number) =>
    `[… ${count} more cut. read_output has them all, as the stream headers …]\n`;
  const room = bytes - sizeOf(mark(all.length));
  let text = '';
  let left = 0;
  all.sort((a, b) => Number(b.guides) - Number(a.guides) || a.line.length - b.line.length);
  for (const { line, guides } of all) {
    if (sizeOf(text + line) <= (guides ? room : Math.min(room, headerBytes))) text += line;
    else left++;
  }
  return left > 0 ? text + mark(left) : text;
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
    text:
      lines({ verdict, grant, reason, class: kind, rules: rules?.join('; ') }, 7000) + refusalLines(refusal),
  };
}

/**
 * Picks fields from a call's output. This runs in the client, on text that the broker has scrubbed, so the broker
 * never parses what a target says, and no path can keep it from a revoke.
 */
import type { CallResult, StreamName } from '../../protocol/call';
import { CurfewError, isCurfewError, messageOf } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import type { Requester } from '../client';
import { readJson } from './json';
import { outline, pagingLines } from './notes';
import type { FieldPath } from './paths';
import { pick } from './pick';

const pageBytes = 2 ** 20;

export type OutputOfCall = Pick<Params<'output/read'>, 'call' | 'stream' | 'person_token'>;
export type KeptText = Pick<Result<'output/read'>, 'stream' | 'text' | 'cut' | 'running'>;

/** Both are the target's own text. See notes.ts. */
export interface JsonNotes {
  paging?: string[];
  outline?: string[];
}

export interface PickedText extends JsonNotes {
  text: string;
  /** Set if a path found nothing. */
  error?: string;
}

/** All that the broker keeps of a stream, or has so far. */
export async function keptText(client: Requester, output: OutputOfCall): Promise<KeptText> {
  let text = '';
  for (let offset = 0; ;) {
    const page = await client.request('output/read', { ...output, offset, max_bytes: pageBytes });
    text += page.text;
    const { stream, next_offset = page.size, size, cut, running } = page;
    if (cut || next_offset >= size) return { stream, text, cut, running };
    offset = next_offset;
  }
}

/** Throws a CurfewError unless the text is whole JSON. */
export function pickText({ text, cut, running }: Omit<KeptText, 'stream'>, paths: FieldPath[]): PickedText {
  if (cut) {
    throw new CurfewError('too_large', 'The middle of the output was not kept.', 'Ask the target for less.');
  }
  const values = readJson(text, { mayGoOn: running });
  const picked = pick(values, paths);
  const found = { text: picked.text, paging: pagingLines(values) };
  if (picked.unmatched.length === 0) return found;
  const missed = picked.unmatched.map(({ path }) => path.text).join(', ');
  const starts = picked.unmatched.map(({ reached }) => reached);
  // The step before a miss may have led to a string or a number, which has no names to show.
  const near = outline(values, starts);
  return { ...found, error: `Nothing matches ${missed}.`, outline: near.length > 0 ? near : outline(values) };
}

export const mainStream = ({ streams }: CallResult): StreamName => (streams?.body ? 'body' : 'stdout');

export type PickedResult = CallResult &
  JsonNotes & { /** Its main stream holds only the fields. */ picked?: true };

/**
 * A successful call's result with only those fields in its main stream. If they cannot all be given, the outcome is
 * `partial`. Any other result is left as it is, since an error has none of the fields.
 */
export async function pickResult(
  client: Requester,
  result: CallResult,
  paths: FieldPath[],
  person_token?: string,
): Promise<PickedResult> {
  if (result.outcome !== 'ok') return result;
  const stream = mainStream(result);
  const partial = (error: string, hint?: string) =>
    ({ outcome: 'partial', error_class: 'fields', error: `The call was made. ${error}`, hint }) as const;
  try {
    const { text, error, ...notes } = pickText(await wholeText(client, result, person_token), paths);
    const hint = 'Its output is kept: pick other fields from it with read_output, or `curfew output`.';
    const { stderr = '', streams } = result;
    const truncated = result.truncated && Buffer.byteLength(stderr) !== (streams?.stderr?.size ?? 0);
    return {
      ...result,
      [stream]: text,
      truncated,
      picked: true,
      ...notes,
      ...(error && partial(error, hint)),
    };
  } catch (error) {
    const why = `No fields were picked. ${messageOf(error)}`;
    return { ...result, ...partial(why, isCurfewError(error) ? error.hint : undefined) };
  }
}

/** For a result whose JSON was cut. It is only an aid, so output that cannot be read as JSON has none. */
export async function notesOnCut(
  client: Requester,
  result: CallResult,
  person_token?: string,
): Promise<JsonNotes> {
  const stream = mainStream(result);
  if (result.streams?.[stream]?.cut || !/^\s*[[{]/.test(result[stream] ?? '')) return {};
  try {
    const values = readJson((await wholeText(client, result, person_token)).text);
    return { paging: pagingLines(values), outline: outline(values) };
  } catch {
    return {};
  }
}

async function wholeText(client: Requester, result: CallResult, person_token?: string) {
  const stream = mainStream(result);
  if (!result.truncated && !result.streams?.[stream]?.binary) return { text: result[stream] ?? '' };
  return keptText(client, { call: result.call, stream, person_token });
}

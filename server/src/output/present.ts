/** A call's result with its output, in the form that the caller asked for. Pure. */
import { entriesOf, type KeptCompressed, type KeptStreams } from '../core/output';
import type { CallResult, OutputOptions, StreamName } from '../protocol/call';
import { limits } from '../protocol/limits';
import { excerpt, withCutMarked } from './collector';

type OutputMembers = Pick<CallResult, StreamName | 'truncated' | 'streams'>;
type ByteCounts = Partial<Record<StreamName, number>>;

const overLimit = {
  error_class: 'too_large',
  error: `The call was made, but the middle of its output is missing: a call keeps ${limits.outputBytesPerCall / 2 ** 20} MiB at most.`,
  hint: '`curfew http -o` and pipes get every byte as it arrives. If it is text, `curfew output CALL` pages through the head and tail.',
};
const notExact = {
  error_class: 'redacted',
  error: 'The call was made, but its output holds a credential, so its exact bytes cannot be given.',
  hint: 'If it is text, `curfew output CALL` shows it with the credential redacted.',
};
const notAllStreamed = {
  error_class: 'encoding',
  error:
    'The call was made, but only the start of its output was passed on: the rest is not text, or could not be checked.',
  hint: 'Save it with: curfew http -o FILE',
};

export function wantsCompressed(
  how: KeptCompressed | undefined,
  { encoding, decompress }: OutputOptions,
): boolean {
  return how !== undefined && encoding === 'base64' && !(decompress ?? how.negotiated);
}

/** If the output falls short of what was asked for, the outcome is not `ok`. `streamed` is what the caller has had. */
export function present(
  result: Omit<CallResult, 'call' | 'truncated'>,
  kept: KeptStreams,
  options: OutputOptions,
  streamed?: ByteCounts,
): Omit<CallResult, 'call'> {
  const wanted = wantsCompressed(kept.body?.compressed, options) ? kept.body?.compressed : undefined;
  const streams = wanted?.stream ? { body: wanted.stream } : kept;
  const shown = Object.assign(
    {},
    result,
    streamed ? count(streams, options, streamed) : fit(streams, options),
  );
  if (wanted?.stream) shown.headers = { ...result.headers, 'content-encoding': wanted.coding };
  const isCorrupted =
    options.encoding === 'base64' && entriesOf(streams).some(([, { corrupted }]) => corrupted);
  // A target's error keeps its outcome, so only this tells a client that streams that bytes are missing.
  const isWithheld = isCorrupted || ['redacted', 'encoding'].includes(result.error_class ?? '');
  if (options.stream && result.outcome === 'remote_error' && isWithheld) shown.truncated = true;
  if (result.outcome !== 'ok') return shown;

  if ((wanted && !wanted.stream) || isCorrupted) return { ...shown, outcome: 'partial', ...notExact };
  if (shown.truncated && options.max_bytes === undefined)
    return { ...shown, outcome: 'partial', ...(streamed ? notAllStreamed : overLimit) };
  return shown;
}

/** For output that the caller has had already. */
function count(streams: KeptStreams, { encoding }: OutputOptions, streamed: ByteCounts): OutputMembers {
  const shown: OutputMembers = { truncated: false };
  for (const [name, { bytes, compressed, cut, ...info }] of entriesOf(streams)) {
    (shown.streams ??= {})[name] = info;
    const had = streamed[name] ?? 0;
    const isLeftOut = info.binary && encoding !== 'base64' && had === 0;
    if (had !== info.size && !isLeftOut) shown.truncated = true;
  }
  return shown;
}

/** A short stream leaves its share of `max_bytes` to a longer one. */
function fit(streams: KeptStreams, { max_bytes = Infinity, encoding }: OutputOptions): OutputMembers {
  const shown: OutputMembers = { truncated: false };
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
      : withCutMarked(excerpt(bytes.subarray(0, half), bytes.subarray(bytes.length - half), info.size));
    budget -= Math.min(2 * half, bytes.length);
    shown[name] = fitted.toString(encoding === 'base64' ? 'base64' : 'utf8');
    shown.truncated ||= !fits;
  });
  return shown;
}

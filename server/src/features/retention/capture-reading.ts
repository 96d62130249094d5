/** Who may read a call's captured content, and how much of it there is. */
import { eventOf } from '../../core/recorder';
import { redact } from '../../core/rules/redact';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { CurfewError } from '../../protocol/errors';
import type { CapturedPart } from '../../protocol/events/calls';
import { limits } from '../../protocol/limits';
import type { Entry, Fields } from '../../store/ledger';
import type { Handlers } from '../feature';
import type { RetentionState } from './feature';

type Sizes = Partial<Record<CapturedPart, number>>;

export function captureReader(
  { shown, recorder, clock }: BrokerParts,
  { captures, holds }: RetentionState,
): Handlers['capture/read'] {
  return async ({ call, ledger: named, reason }, { person: by }) => {
    const ledger = named ?? (await shown.ledgerOf({ call }));
    const records = shown.of(ledger);
    const known = ledger === undefined ? captures : await captures.numberedAsIn(records);
    const sizes: Sizes = {};
    for await (const entry of records.read({ call })) {
      Object.assign(sizes, sizesIn(entry));
      const { seq, capture: content } = entry;
      if (!content) continue;
      const isHeld = holds.casesOf(entry).length > 0;
      const readable = isHeld ? known.of(entry) : known.activeOf(entry, clock.now());
      if (readable.length === 0) break;
      const name = readable.find(({ readers }) => readers.includes(by))?.case;
      if (name === undefined) {
        const hint = 'See who is with: curfew capture list --all';
        throw new CurfewError('not_permitted', 'You are not a named reader of that capture.', hint);
      }
      const read = { case: name, ledger };
      await recorder.record({
        kind: 'capture_read',
        by,
        ...read,
        seqs: [seq],
        reason: reason && redact(reason),
      });
      return { seq, ...read, content, cut: cutParts(content, sizes) };
    }
    throw new CurfewError(
      'not_found',
      'That call has no captured content, or its capture is over.',
      'A refused call has none. One that was captured has `captured_for` in: curfew log',
    );
  };
}

/** The whole sizes, which a call's records give with their digests. */
function sizesIn(entry: Entry): Sizes {
  const event = eventOf(entry);
  if (event.kind === 'call_intent') return { input: event.input?.size ?? 0 };
  if (event.kind !== 'call_result') return {};
  return { body: event.body?.size ?? 0, stdout: event.stdout?.size ?? 0, stderr: event.stderr?.size ?? 0 };
}

/** An input's size is from before scrubbing, so a different length alone does not mean a cut. */
function cutParts(content: Fields, sizes: Sizes): Sizes | undefined {
  const cut = Object.entries(sizes).filter(([part, size]) => {
    const base64 = content[part];
    const kept = typeof base64 === 'string' ? Buffer.byteLength(base64, 'base64') : 0;
    return size > limits.capturedBytes || (kept !== size && [0, limits.capturedBytes].includes(kept));
  });
  return cut.length > 0 ? Object.fromEntries(cut) : undefined;
}

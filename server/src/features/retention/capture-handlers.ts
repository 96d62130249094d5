import { isoTime } from '../../platform/clock';
import { CurfewError, invalid } from '../../protocol/errors';
import type { captureMethods } from './protocol/methods';
import type { Selector } from './protocol/schema';
import { parseFuture } from '../../words/time';
import type { Books } from './books';
import { captureView, isActive } from './captures';
import { fixTimes } from './selector';
import { redact } from '../../core/rules';
import type { Handlers } from '../feature';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';

export function captureHandlers(
  parts: BrokerParts,
  { captures, holds, policy }: Books,
): Handlers<typeof captureMethods> {
  const { ledger, recorder, clock, state, changes } = parts;

  function expectReaders(readers: string[]): void {
    const auditors = state.approvers.list().filter(({ duties }) => duties.includes('audit'));
    const stranger = readers.find((reader) => !auditors.some(({ person }) => person === reader));
    if (stranger !== undefined) {
      throw invalid(`${stranger} has no enrolled key with the audit duty.`, 'See: curfew approver list');
    }
  }

  function expiryOf(text: string, now: number): string {
    const expires = parseFuture(text, now);
    if (expires - now <= policy.periodMs('capture')) return isoTime(expires);
    throw invalid(
      `The policy lets a capture last ${policy.current.classes.capture.period} at most.`,
      'Give an earlier expiry. A hold keeps captured content for longer.',
    );
  }

  return {
    'capture/approve': ({ case: name, selector, readers, reason, expires, review }, { person: by }) =>
      changes.take(async () => {
        const now = clock.now();
        if (captures.active(now).some((capture) => capture.case === name)) {
          const hint = 'End it first, or name another case.';
          throw new CurfewError('already_exists', 'That case has an active capture.', hint);
        }
        expectReaders(readers);
        await recorder.record({
          ...{ kind: 'capture_approved', by, case: name, readers, reason: redact(reason) },
          selector: narrowSelector(selector, now),
          expires_at: expiryOf(expires, now),
          review_at: isoTime(parseFuture(review, now)),
        });
        return captureView(captures.require(name, now), now);
      }),
    'capture/review': ({ case: name, review, note }, { person: by }) =>
      changes.take(async () => {
        const now = clock.now();
        const capture = captures.require(name, now);
        const review_at = isoTime(parseFuture(review, now));
        await recorder.record({
          kind: 'capture_reviewed',
          by,
          case: name,
          review_at,
          note: note && redact(note),
        });
        return captureView(capture, now);
      }),
    'capture/end': ({ case: name, reason }, { person: by }) =>
      changes.take(async () => {
        const capture = captures.require(name, clock.now());
        await recorder.record({ kind: 'capture_ended', by, case: name, reason: redact(reason) });
        return captureView(capture, clock.now());
      }),
    'capture/list'({ all }) {
      const now = clock.now();
      return {
        captures: (all ? captures.all() : captures.active(now)).map((each) => captureView(each, now)),
      };
    },

    async 'capture/read'({ call, reason }, { person: by }) {
      for await (const entry of ledger.read({ call, holding: 'capture' })) {
        const { seq, capture: content = {} } = entry;
        const isHeld = holds.casesOf(entry).length > 0;
        const standing = captures.of(entry).filter((capture) => isHeld || isActive(capture, clock.now()));
        if (standing.length === 0) break;
        const name = standing.find(({ readers }) => readers.includes(by))?.case;
        if (name === undefined) {
          const hint = 'See who is with: curfew capture list --all';
          throw new CurfewError('not_permitted', 'You are not a named reader of that capture.', hint);
        }
        await recorder.record({
          kind: 'capture_read',
          by,
          case: name,
          seqs: [seq],
          reason: reason && redact(reason),
        });
        return { seq, case: name, content };
      }
      throw new CurfewError(
        'not_found',
        'That call has no captured content, or its capture is over.',
        'A call that was captured has `captured_for` in: curfew log',
      );
    },
  };
}

/** A capture says what it is for, and is of calls still to come. */
function narrowSelector(selector: Selector, now: number): Selector {
  const { since, until, ...named } = selector;
  if (Object.keys(named).length === 0) {
    throw invalid('A capture cannot cover every call.', 'Name a grant, run, task, target or subject.');
  }
  return fixTimes({ ...selector, until: until && isoTime(parseFuture(until, now)) }, now);
}

import { eventOf } from '../../core/recorder';
import { redact } from '../../core/rules/redact';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { isoTime } from '../../platform/clock';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { CallFacts } from '../../protocol/events/calls';
import type { Entry, Projection, Query, Records } from '../../store/ledger';
import { parseFuture } from '../../words/time';
import type { Handlers } from '../feature';
import { captureReader } from './capture-reading';
import type { captureMethods } from './protocol/capture-methods';
import type { CaptureView, Selector } from './protocol/schema';
import { selects, fixTimes } from './selector';
import type { RetentionState } from './feature';
import { transcriptHandlers } from './transcripts';

interface Capture extends Omit<CaptureView, 'overdue' | 'state'> {
  /** The record of its approval. */
  seq: number;
  ended?: true;
}

export function isActive({ ended, expires_at }: Capture, now: number): boolean {
  return !ended && now < Date.parse(expires_at);
}

function captureView(capture: Capture, now: number): CaptureView {
  const { seq, ended, ...view } = capture;
  const active = isActive(capture, now);
  const state = active ? 'active' : ended ? 'ended' : 'expired';
  return { ...view, state, overdue: active && now >= Date.parse(view.review_at) };
}

/** Every capture that was ever approved. A case has at most one that is active. */
export class Captures implements Projection {
  readonly name = 'captures/1';
  readonly takes = ['capture_approved', 'capture_reviewed', 'capture_ended'] as const;
  readonly forgetsErased = true;
  private captures: Capture[] = [];

  all(): Capture[] {
    return this.captures;
  }

  active(now: number): Capture[] {
    return this.captures.filter((capture) => isActive(capture, now) && capture === this.latest(capture.case));
  }

  views(now: number): CaptureView[] {
    return this.active(now).map((capture) => captureView(capture, now));
  }

  require(name: string, now: number): Capture {
    const capture = this.latest(name);
    if (capture && isActive(capture, now)) return capture;
    throw new CurfewError('not_found', 'That case has no active capture.', 'See: curfew capture list');
  }

  /** The cases under which a call's content is to be kept. */
  casesFor(facts: CallFacts, now: number): string[] {
    return this.active(now)
      .filter(({ selector }) => selects(selector, facts, now))
      .map((capture) => capture.case);
  }

  /** The captures under which a record's content was kept. A later capture for the same case is not one of them. */
  of(entry: Entry): Capture[] {
    const event = eventOf(entry);
    if (event.kind !== 'call_result') return [];
    return (event.captured_for ?? []).flatMap((name) => this.latest(name, entry.seq) ?? []);
  }

  activeOf(entry: Entry, now: number): Capture[] {
    return this.of(entry).filter((capture) => isActive(capture, now));
  }

  /** The captures as they stand now, with the numbers that their approvals have in an earlier ledger. */
  async numberedAsIn(ledger: Pick<Records, 'read'>): Promise<Captures> {
    const earlier = new Captures();
    for await (const { seq, time, event } of ledger.read({ kind: ['capture_approved'] })) {
      const capture = this.captures.find((each) => each.case === event?.case && each.approved_at === time);
      if (capture) earlier.captures.push({ ...capture, seq });
    }
    return earlier;
  }

  /** Finds the records whose content was kept under the capture. */
  recordsOf({ case: name, seq }: Capture): Query {
    const next = this.captures.find((capture) => capture.case === name && capture.seq > seq);
    return { holding: 'capture', captured_for: name, after: seq, before: next?.seq };
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'capture_approved') {
      const { kind, ...terms } = event;
      this.captures.push({ ...terms, seq: entry.seq, approved_at: entry.time });
    } else if (event.kind === 'capture_reviewed') {
      Object.assign(this.latest(event.case) ?? {}, { review_at: event.review_at });
    } else if (event.kind === 'capture_ended') {
      Object.assign(this.latest(event.case) ?? {}, { ended: true, expires_at: entry.time });
    }
  }

  save() {
    return this.captures;
  }

  load(saved: Capture[]): void {
    this.captures = saved;
  }

  private latest(name: string, before = Infinity): Capture | undefined {
    return this.captures.findLast((capture) => capture.case === name && capture.seq < before);
  }
}

export function captureHandlers(
  parts: BrokerParts,
  retention: RetentionState,
): Handlers<typeof captureMethods> {
  const { captures, policy } = retention;
  const { recorder, clock, state, changes } = parts;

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

  /** Records `event` about the case's active capture, and gives the capture as it is then. */
  const change = (event: Event<'capture_reviewed' | 'capture_ended'>) =>
    changes.take(async () => {
      const capture = captures.require(event.case, clock.now());
      await recorder.record(event);
      return captureView(capture, clock.now());
    });

  return {
    ...transcriptHandlers(parts, retention),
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
    'capture/review'({ case: name, review, note }, { person: by }) {
      const review_at = isoTime(parseFuture(review, clock.now()));
      return change({ kind: 'capture_reviewed', by, case: name, review_at, note: note && redact(note) });
    },
    'capture/end': ({ case: name, reason }, { person: by }) =>
      change({ kind: 'capture_ended', by, case: name, reason: redact(reason) }),
    'capture/list'({ all }) {
      const now = clock.now();
      return { captures: all ? captures.all().map((each) => captureView(each, now)) : captures.views(now) };
    },
    'capture/read': captureReader(parts, retention),
  };
}

/** A capture must name what it covers. It is for future calls, so `until` is counted forward from now. */
function narrowSelector(selector: Selector, now: number): Selector {
  const { since, until, ...named } = selector;
  if (Object.keys(named).length === 0) {
    throw invalid('A capture cannot cover every call.', 'Name a grant, run, task, target or subject.');
  }
  return fixTimes({ ...selector, until: until && isoTime(parseFuture(until, now)) }, now);
}

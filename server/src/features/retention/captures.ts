import type { Entry, Projection, Query } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import { CurfewError } from '../../protocol/errors';
import type { CallFacts } from '../../protocol/events/calls';
import type { CaptureView } from './protocol/schema';
import { selects } from './selector';

export interface Capture extends Omit<CaptureView, 'overdue' | 'state'> {
  /** Of its approval. */
  seq: number;
  ended?: true;
}

export function isActive({ ended, expires_at }: Capture, now: number): boolean {
  return !ended && now < Date.parse(expires_at);
}

export function captureView(capture: Capture, now: number): CaptureView {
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

  /** The captures under which a record's content was kept. A case's later capture has no say over it. */
  of(entry: Entry): Capture[] {
    const event = eventOf(entry);
    if (event.kind !== 'call_result') return [];
    return (event.captured_for ?? []).flatMap((name) => this.latest(name, entry.seq) ?? []);
  }

  /** The converse of `of`. */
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

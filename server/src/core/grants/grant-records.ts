/** How a grant's own records build it up: as they are written, and when it is read back from the ledger. */
import type { Event } from '../../protocol/events';
import { limits } from '../../protocol/limits';
import type { Entry } from '../../store/ledger';
import type { Grant } from './grant';

export type GrantChange = Event<'grant_approved' | 'grant_denied' | 'grant_ended' | 'grant_closed'>;

export function requestedGrant(event: Event<'grant_requested'>, { seq, time }: Entry): Grant {
  return {
    id: event.grant,
    seq,
    run: event.run,
    actor: event.actor,
    terms: event.terms,
    requestedAt: time,
    lapses: event.lapses,
    lapseMs: event.lapse_ms ?? limits.defaultLapseMs,
    proposedBy: event.proposed_by,
    linksAnyWord: event.links_any_word,
    callsUsed: 0,
    recentCalls: [],
  };
}

export function applyChange(grant: Grant, event: GrantChange, { seq, time }: Entry): void {
  switch (event.kind) {
    case 'grant_approved':
      grant.terms = event.terms;
      grant.note = event.note;
      grant.approval = { approver: event.approver, at: time, seq, ends: event.ends, role: event.role };
      break;
    case 'grant_denied':
      grant.deniedBy = event.approver;
      grant.note = event.note;
      break;
    case 'grant_ended': {
      const { ended_at: at, source, by, via, reason, tracker_closed_at } = event;
      // On replay, the cause's record has set an end already. This one has its true time.
      grant.end = { at, source, by, via, reason, tracker_closed_at };
      grant.endSeq = seq;
      break;
    }
    case 'grant_closed':
      grant.closure = event.closure;
      grant.recentCalls = [];
  }
}

/**
 * When its access began. `at` is its approval, or its request while it has none. No grant outlives a boot, so
 * `requestedUptime` holds whatever the wall clock has been set to since.
 */
export function startOf({ continues, lapses, lapseMs, approval, requestedAt }: Grant) {
  return continues?.start ?? { requestedUptime: lapses.uptime_ms - lapseMs, at: approval?.at ?? requestedAt };
}

/** A widened grant has only what its predecessor had left, also of the calls made while the person decided. */
export function carryOver(from: Grant, to: Grant): void {
  to.continues = { ids: [...(from.continues?.ids ?? []), from.id], start: startOf(from) };
  const left = (from.terms.max_calls ?? Infinity) - from.callsUsed;
  to.callsUsed = Math.max(0, (to.terms.max_calls ?? 0) - left);
  to.recentCalls = from.recentCalls;
}

/** A call counts from its intent, and stops counting if its outcome says that nothing was sent. */
export function countCall(
  grant: Pick<Grant, 'callsUsed'>,
  event: Event<'call_intent' | 'call_result' | 'call_refused'>,
): void {
  if (event.kind === 'call_intent') grant.callsUsed++;
  // The intent may have been erased before this record.
  else if (event.uncounted) grant.callsUsed = Math.max(0, grant.callsUsed - 1);
}

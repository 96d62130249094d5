import { EventEmitter } from 'node:events';
import { erasedBy, type Gone } from '../../store/erased';
import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import { consequenceOf } from './consequences';
import { type End, type Grant, stateOf } from './grant';
import { isLateAttempt } from './refusals';

export const rateWindowMs = 60_000;

/** Every grant that the ledger knows. */
export class Grants implements Projection {
  readonly name = 'grants/3';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  /** `ended` fires in the same tick as the end; `changed` also at a decision and a closure. */
  readonly events = new EventEmitter<{ ended: [Grant]; changed: [Grant] }>().setMaxListeners(0);
  private grants = new Map<string, Grant>();
  private opened = new Set<Grant>();

  get(id: string): Grant | undefined {
    return this.grants.get(id);
  }

  require(id: string): Grant {
    const grant = this.grants.get(id);
    if (!grant)
      throw new CurfewError(
        'grant_unknown',
        'There is no such grant.',
        'Check the id with: curfew grant list',
      );
    return grant;
  }

  /** Those that are pending or active. */
  open(): Grant[] {
    return [...this.opened];
  }

  /** The grants of a run that has not exited, ended ones included, oldest first. */
  ofRun(run: string): readonly Grant[] {
    return [...this.grants.values()].filter((grant) => grant.run === run);
  }

  newestFirst(): Grant[] {
    return [...this.grants.values()].reverse();
  }

  /** Takes effect at once. A grant keeps its first end. */
  end(grant: Grant, end: End): void {
    if (!this.opened.delete(grant)) return;
    grant.end = end;
    this.events.emit('ended', grant);
    this.events.emit('changed', grant);
  }

  /** Ends the grants that `cause` ends, and returns them. */
  follow(cause: Event, at: string): Grant[] {
    const consequence = consequenceOf(cause);
    if (!consequence) return [];
    const { source, by, via, reason, tracker_closed_at } = consequence;
    const reached = this.open().filter((grant) => consequence.reaches(grant));
    for (const grant of reached) this.end(grant, { at, source, by, via, reason, tracker_closed_at });
    return reached;
  }

  /** A grant's own records are erased together, so its first stands for them all. */
  private forget(gone: Gone): void {
    for (const grant of this.grants.values()) {
      if (!gone(grant.seq)) continue;
      this.grants.delete(grant.id);
      this.opened.delete(grant);
    }
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) this.forget(gone);
    const event = eventOf(entry);
    if (event.kind === 'genesis' || event.kind === 'succession' || event.kind === 'erased') return;
    if (event.kind === 'grant_requested') this.add(requested(event, entry));
    const grant =
      'grant' in event && typeof event.grant === 'string' ? this.grants.get(event.grant) : undefined;
    if (grant) {
      grant.lastSeq = entry.seq;
      this.update(grant, event, entry);
    }
    this.follow(event, entry.time);
  }

  /** A grant's members are replaced and never changed, so a shallow copy is enough. */
  save() {
    return Array.from(this.grants.values(), (grant) => ({ ...grant }));
  }

  load(saved: Grant[]): void {
    this.grants = new Map();
    this.opened = new Set();
    for (const grant of saved) this.add(grant);
  }

  private add(grant: Grant): void {
    this.grants.set(grant.id, grant);
    if (['pending', 'active'].includes(stateOf(grant))) this.opened.add(grant);
  }

  private update(grant: Grant, event: Event, { seq, time }: Entry): void {
    switch (event.kind) {
      case 'call_intent':
        count(grant, event);
        return;
      case 'call_refused':
        if (isLateAttempt(event)) grant.attemptsAfterEnd++;
        uncount(grant, event);
        return;
      case 'call_result':
        uncount(grant, event);
        return;
      case 'token_refused':
        grant.attemptsAfterEnd += event.attempts;
        return;
      case 'grant_approved': {
        grant.terms = event.terms;
        grant.note = event.note;
        grant.approval = { approver: event.approver, at: time, seq, ends: event.ends, role: event.role };
        const old = this.grants.get(event.terms.supersedes ?? '');
        if (old) old.supersededBy ??= grant.id;
        break;
      }
      case 'grant_denied':
        grant.deniedBy = event.approver;
        grant.note = event.note;
        this.opened.delete(grant);
        break;
      case 'grant_ended': {
        const { ended_at: at, source, by, via, reason, tracker_closed_at } = event;
        // On replay, the cause's record has set an end already. This one has its true time.
        grant.end = { at, source, by, via, reason, tracker_closed_at };
        grant.endRecorded = true;
        grant.endSeq = seq;
        this.opened.delete(grant);
        break;
      }
      case 'grant_closed':
        grant.closure = event.closure;
        grant.recentCalls = [];
        break;
      default:
        return;
    }
    this.events.emit('changed', grant);
  }
}

function requested(event: Event<'grant_requested'>, { seq, time }: Entry): Grant {
  const { grant: id, run, actor, terms, lapses, proposed_by: proposedBy } = event;
  const unused = { callsUsed: 0, recentCalls: [], usedRules: [], attemptsAfterEnd: 0 };
  return {
    id,
    seq,
    lastSeq: seq,
    run,
    actor,
    terms,
    requestedAt: time,
    lapses,
    proposedBy,
    linksAnyWord: event.links_any_word,
    endRecorded: false,
    ...unused,
  };
}

function count(grant: Grant, { rules, uptime_ms }: Event<'call_intent'>): void {
  grant.callsUsed++;
  grant.usedRules = [...new Set([...grant.usedRules, ...rules])];
  if (grant.terms.rate_per_min === undefined) return;
  grant.recentCalls = [...grant.recentCalls.filter((at) => at > uptime_ms - rateWindowMs), uptime_ms];
}

/** The attempt still counts towards the rate, which also limits failed connections and logins. */
function uncount(grant: Grant, { uncounted }: Event<'call_result' | 'call_refused'>): void {
  // The intent may have been erased before this record.
  if (uncounted) grant.callsUsed = Math.max(0, grant.callsUsed - 1);
}

import type { Caller } from '../identity/caller';
import type { Closure, EndSource } from '../../protocol/closure';
import type { Author, Deadline } from '../../protocol/events/grants';
import type { GrantState, Tracking } from '../../protocol/grant';
import type { Terms } from '../../protocol/terms';

export interface End extends Author {
  at: string;
  source: EndSource;
  reason?: string;
  tracker_closed_at?: string;
}

/** A grant as the ledger tells it. Plain JSON, so that a snapshot can hold it. */
export interface Grant {
  id: string;
  /** Of its first record. */
  seq: number;
  run: string;
  actor: string;
  terms: Terms;
  requestedAt: string;
  lapses: Deadline;
  lapseMs: number;
  proposedBy?: string;
  /** Without it, only the first word of its task can link it to a tracker's item. */
  linksAnyWord?: true;
  /** `role` is set if that role let the subject take it with nobody present. */
  approval?: { approver: string; at: string; seq: number; ends: Deadline; role?: string };
  deniedBy?: string;
  note?: string;
  /** Set in memory first, and never cleared or changed. */
  end?: End;
  /** Of its `grant_ended` record, once that is on disk. */
  endSeq?: number;
  /** Calls must name it, because a grant on another task that ended since its approval has left memory. */
  mustBeNamed?: true;
  supersededBy?: string;
  /** If it only added rules to earlier grants: their ids, and when the first began. What would end them ends it. */
  continues?: { ids: string[]; start: { requestedUptime: number; at: string } };
  closure?: Closure;
  /** What counts against `max_calls`. */
  callsUsed: number;
  /** The uptime of each call in the last minute, kept only under a rate limit. */
  recentCalls: number[];
}

export function stateOf(grant: Grant): GrantState {
  if (grant.deniedBy !== undefined && !grant.end) return 'denied';
  if (grant.end) return 'ended';
  return grant.approval ? 'active' : 'pending';
}

/** Pending or active. */
export function isOpen({ end, deniedBy }: Grant): boolean {
  return !end && deniedBy === undefined;
}

/** It is over, and the ledger has its denial, or its end and, if it was approved, its closure. */
export function isSettled({ end, endSeq, deniedBy, approval, closure }: Grant): boolean {
  if (!end) return deniedBy !== undefined;
  return endSeq !== undefined && (!approval || closure !== undefined);
}

/** Whether `other` ended after `grant` was approved. The ledger's order decides, since the clock can be set. */
export function endedSince(other: Grant, { approval }: Grant): boolean {
  return other.end !== undefined && approval !== undefined && (other.endSeq ?? Infinity) > approval.seq;
}

/** Only the run and the subject that a grant is for may use it, or learn what it is about. */
export function isOwn(grant: Grant, { run, subject }: Caller): boolean {
  return grant.run === run.run && grant.terms.subject === subject;
}

/** The fields that every record of a grant's life has. */
export function about({ id, terms, run, actor }: Grant) {
  return { grant: id, task: terms.task, run, subject: terms.subject, actor };
}

/** The author of the ends that time and the machine bring about. */
export const byBroker: Author = { by: 'system:curfew' };

/** What cards and the gate need to know of trackers. The trackers' feature supplies it. */
export interface TaskTracking {
  /** Whether closing the task's item ends the grant. Undefined once the grant has ended or was denied. */
  describe(grant: Grant): Tracking | undefined;
  /**
   * Undefined if the grant's calls need not wait. Otherwise it settles within seconds, and the grant has
   * ended by then if its item was found closed. If it rejects, the call must not be sent.
   */
  waitUntilFresh(grant: Grant): Promise<void> | undefined;
}

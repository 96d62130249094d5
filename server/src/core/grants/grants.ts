import { EventEmitter } from 'node:events';
import { BoundedMap } from '../../platform/bounded-map';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import { erasedBy, type Gone, type Entry, type Projection } from '../../store/ledger';
import type { Caller } from '../identity/caller';
import type { Runs } from '../identity/runs';
import { eventOf } from '../recorder';
import { endCauseOf } from './end-causes';
import { type End, endedSince, type Grant, isOpen, isOwn, isSettled } from './grant';
import { sameTask } from '../../words/grant';
import { applyChange, carryOver, countCall, type GrantChange, requestedGrant } from './grant-records';

export const rateWindowMs = 60_000;
/** A live run keeps this many settled grants, for its calls that name no grant. */
export const settledPerRun = 100;
/** This many other settled grants stay too, so that showing recent work reads no record. */
export const settledCached = 100;

export function noSuchGrant(): CurfewError {
  return new CurfewError('grant_unknown', 'There is no such grant.', 'Check the id with: curfew grant list');
}

/**
 * The grants in memory: all that are not settled, and a bounded number that are. `findGrant` reads any
 * other from the ledger.
 */
export class Grants implements Projection {
  readonly name = 'grants/5';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  /** `ended` fires in the same tick as the end; `changed` also at a decision and a closure. */
  readonly events = new EventEmitter<{ ended: [Grant]; changed: [Grant] }>().setMaxListeners(0);
  private readonly byId = new Map<string, Grant>();
  private readonly opened = new Set<Grant>();
  private readonly byLiveRun = new Map<string, Grant[]>();
  /** Settled, and not kept for a live run. The first leaves memory next. */
  private readonly cached = new BoundedMap<string, Grant>(settledCached, ({ id }) => this.byId.delete(id));

  constructor(private readonly runs: Runs) {}

  get(id: string): Grant | undefined {
    return this.byId.get(id);
  }

  /** For a grant that is known not to be settled. */
  require(id: string): Grant {
    const grant = this.byId.get(id);
    if (!grant) throw noSuchGrant();
    return grant;
  }

  /** Those that are pending or active. */
  open(): Grant[] {
    return [...this.opened];
  }

  /** The open grant that took this one's place when rules were added, or else this one. */
  continuing(grant: Grant): Grant {
    return (grant.end && this.open().find(({ continues }) => continues?.ids.includes(grant.id))) ?? grant;
  }

  inMemory(): Grant[] {
    return [...this.byId.values()];
  }

  /** Those that are open, or still owe the ledger their end or their closure. */
  unsettled(): Grant[] {
    return this.inMemory().filter((grant) => !isSettled(grant));
  }

  /** The grants of a run that has not exited, ended ones included, oldest first. See `mustBeNamed`. */
  ofRun(run: string): readonly Grant[] {
    return this.byLiveRun.get(run) ?? [];
  }

  ownedBy(caller: Caller): Grant[] {
    return this.ofRun(caller.run.run).filter((grant) => isOwn(grant, caller));
  }

  /** Takes effect at once. A grant keeps its first end. */
  end(grant: Grant, end: End): void {
    if (!this.opened.delete(grant)) return;
    grant.end = end;
    this.events.emit('ended', grant);
    this.events.emit('changed', grant);
  }

  /** Ends the grants that `event` ends, and returns them. */
  endFor(event: Event, at: string): Grant[] {
    const cause = endCauseOf(event);
    if (!cause) return [];
    const { source, by, via, reason, tracker_closed_at } = cause;
    const reached = this.open().filter((grant) => cause.reaches(grant));
    for (const grant of reached) this.end(grant, { at, source, by, via, reason, tracker_closed_at });
    return reached;
  }

  /** Keeps a settled grant in memory until newer ones push it out. */
  cache(grant: Grant): void {
    this.byId.set(grant.id, grant);
    this.cached.set(grant.id, grant);
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) this.forget(gone);
    const event = eventOf(entry);
    switch (event.kind) {
      case 'call_intent':
      case 'call_result':
      case 'call_refused':
        this.count(event);
        return;
      case 'grant_requested':
        this.add(requestedGrant(event, entry));
        return;
      case 'grant_approved':
      case 'grant_denied':
      case 'grant_ended':
      case 'grant_closed':
        this.change(event, entry);
        break;
      case 'run_ended':
        for (const grant of this.ofRun(event.run)) if (isSettled(grant)) this.cache(grant);
        this.byLiveRun.delete(event.run);
        break;
      case 'genesis':
      case 'succession':
      case 'erased':
        return;
    }
    this.endFor(event, entry.time);
  }

  /** A grant's members are replaced and never changed, so a shallow copy is enough. */
  save(): Grant[] {
    return Array.from(this.byId.values(), (grant) => ({ ...grant })).sort((a, b) => a.seq - b.seq);
  }

  load(saved: Grant[]): void {
    for (const each of [this.byId, this.opened, this.byLiveRun, this.cached]) each.clear();
    for (const grant of saved) this.add(grant);
    for (const grant of saved) if (isSettled(grant)) this.release(grant);
  }

  private add(grant: Grant): void {
    this.byId.set(grant.id, grant);
    if (isOpen(grant)) this.opened.add(grant);
    if (this.runs.isLive(grant.run)) this.byLiveRun.set(grant.run, [...this.ofRun(grant.run), grant]);
  }

  /** An attempt that sent nothing still counts towards the rate, which also limits failed connections and logins. */
  private count(event: Event<'call_intent' | 'call_result' | 'call_refused'>): void {
    const grant = this.byId.get(event.grant);
    if (!grant) return;
    countCall(grant, event);
    if (event.kind !== 'call_intent' || grant.terms.rate_per_min === undefined) return;
    const now = event.uptime_ms;
    grant.recentCalls = [...grant.recentCalls.filter((at) => at > now - rateWindowMs), now];
  }

  private change(event: GrantChange, entry: Entry): void {
    const grant = this.byId.get(event.grant);
    if (!grant) return;
    applyChange(grant, event, entry);
    const replaced = event.kind === 'grant_approved' && this.byId.get(event.terms.supersedes ?? '');
    if (replaced) replaced.supersededBy ??= grant.id;
    if (replaced && grant.terms.widened_for) carryOver(replaced, grant);
    if (!isOpen(grant)) this.opened.delete(grant);
    this.events.emit('changed', grant);
    if (isSettled(grant)) this.release(grant);
  }

  /** A grant has settled. If its run is live and now has too many such, the one that ended first goes instead. */
  private release(grant: Grant): void {
    const held = this.ofRun(grant.run);
    if (!held.includes(grant)) {
      this.cache(grant);
      return;
    }
    const settled = held.filter(isSettled);
    if (settled.length <= settledPerRun) return;
    const first = settled.reduce((a, b) => ((b.endSeq ?? b.seq) < (a.endSeq ?? a.seq) ? b : a));
    this.takeFromRun(first);
    this.cache(first);
  }

  /** The choice of a grant can no longer see this one, so those that its work could move to must be named. */
  private takeFromRun(grant: Grant): void {
    const rest = this.ofRun(grant.run).filter((other) => other !== grant);
    for (const live of rest.filter(isOpen)) {
      if (grant.approval && endedSince(grant, live) && !sameTask(grant.terms.task, live.terms.task))
        live.mustBeNamed = true;
    }
    if (rest.length > 0) this.byLiveRun.set(grant.run, rest);
    else this.byLiveRun.delete(grant.run);
  }

  /** A grant's own records are erased together, so its first stands for them all. */
  private forget(gone: Gone): void {
    for (const grant of this.byId.values()) {
      if (!gone(grant.seq)) continue;
      this.byId.delete(grant.id);
      this.opened.delete(grant);
      this.cached.delete(grant.id);
      this.takeFromRun(grant);
    }
  }
}

import type { Run } from '../identity/runs';
import { tokenEndReasons } from '../identity/tokens';
import { isoTime } from '../../platform/clock';
import type { Event } from '../../protocol/events';
import type { Author } from '../../protocol/events/grants';
import { dueEnd } from './deadline';
import { about, byBroker, type End, type Grant } from './grant';
import { sameTask } from '../../words/grant';
import { missedEnd } from './end-causes';
import type { Context } from '../state';

export interface EndedGrants {
  grants: Grant[];
  /** Whether the ends and their cause are on disk. They are in force either way. */
  durable: boolean;
}

/** Ends grants. An end takes effect in memory at once, and is then written to space that the ledger keeps for it. */
export class Endings {
  private readonly writes = new WeakMap<Grant, Promise<boolean>>();
  private readonly exited = new WeakSet<Run>();

  constructor(private readonly context: Context) {
    context.state.grants.events.on('ended', (grant) => this.write(grant));
  }

  /** At a start: records the ends that have no record, and ends what ran out while no broker ran. */
  recover(): void {
    const { grants } = this.context.state;
    for (const grant of grants.unsettled()) if (grant.endSeq === undefined) this.write(grant);
    this.endAllDue();
    for (const grant of grants.open()) this.endIfMissed(grant);
  }

  /** Ends the grant if the cause of an end was recorded ahead of its request, and so did not reach it. */
  endIfMissed(grant: Grant): void {
    const end = missedEnd(grant, this.context.state);
    if (end) this.endNow(grant, end);
  }

  /** Ends the grant if its time has come. Every use calls this first; timers only tidy up. */
  endIfDue(grant: Grant): void {
    if (grant.end) return;
    const { state, clock } = this.context;
    const [own, tokens] = [dueEnd(grant, clock), this.tokenEnd(grant)];
    const end = own && tokens && tokens.at < own.at ? tokens : (own ?? tokens);
    if (end) state.grants.end(grant, end);
  }

  /** Ends every grant whose time has come or whose run has gone. */
  endAllDue(): void {
    const { state, clock, recorder, runs } = this.context;
    const jump = state.clockWatch.look(clock);
    if (jump) void recorder.recordEventually({ kind: 'clock_jumped', ...jump });
    for (const grant of state.grants.open()) this.endIfDue(grant);
    this.expireTokens();
    for (const run of state.runs.live()) {
      if (this.exited.has(run) || runs.isAlive(run)) continue;
      this.exited.add(run);
      runs.forget(run);
      const event = { kind: 'run_ended', run: run.run, actor: run.actor } as const;
      void recorder.recordEventually(event);
      state.grants.endFor(event, isoTime(clock.now()));
    }
  }

  /** An expiry is recorded, so that a clock set back cannot revive the token. */
  expireTokens(): void {
    const { state, clock, recorder } = this.context;
    for (const { token, expires_at } of state.tokens.list()) {
      if (Date.parse(expires_at) > clock.now()) continue;
      for (const grant of state.grants.open()) this.endIfDue(grant);
      state.tokens.drop(token);
      void recorder.recordEventually(
        { kind: 'token_ended', by: byBroker.by, token, source: 'expired' },
        { reserved: true },
      );
    }
  }

  /** Takes effect at once. Resolves to whether the token's end is on disk. */
  async revokeToken(token: string, author: Author): Promise<boolean> {
    const { state, recorder } = this.context;
    const ended = this.endRunsOf(token, { source: 'revoked', ...author, reason: tokenEndReasons.revoked });
    state.tokens.drop(token);
    const event = { kind: 'token_ended', ...author, token, source: 'revoked' } as const;
    const [written] = await Promise.all([recorder.recordEventually(event, { reserved: true }), ended]);
    return written;
  }

  /** Ends the grants of the runs that came with this token. */
  endRunsOf(token: string, end: Omit<End, 'at'>): Promise<EndedGrants> {
    const { grants, runs } = this.context.state;
    return this.end(
      grants.open().filter(({ run }) => runs.requireSummary(run).token === token),
      end,
    );
  }

  /** Ends these grants now. One that has ended already keeps its first end, but added rules do not save it. */
  async end(named: Grant[], end: Omit<End, 'at'>): Promise<EndedGrants> {
    const grants = named.map((grant) => this.context.state.grants.continuing(grant));
    for (const grant of grants) this.endNow(grant, end);
    return this.whenWritten(grants, true);
  }

  /** Closes a task or engages a stop, with all the ends that follow. */
  async endBy(cause: Event<'task_closed' | 'stop_engaged'>): Promise<EndedGrants> {
    const { state, clock, recorder } = this.context;
    // Anyone may ask for these, so one that changes nothing waits its turn and may not use the space kept for ends.
    for (let backlog; (backlog = recorder.backlog()) && !this.changesAnything(cause);) await backlog;
    if (recorder.hasManyUnwritten && !this.changesAnything(cause)) {
      if (cause.kind === 'stop_engaged') return this.whenWritten([], state.stops.isRecorded(cause.run));
      await recorder.record(cause);
      return this.whenWritten([], true);
    }
    for (const grant of state.grants.open()) this.endIfDue(grant);
    const now = isoTime(clock.now());
    const written = recorder.recordEventually(cause, { reserved: this.changesAnything(cause) });
    if (cause.kind === 'stop_engaged') state.stops.engage(cause, now);
    const ended = state.grants.endFor(cause, now);
    return this.whenWritten(
      ended,
      (await written) || (cause.kind === 'stop_engaged' && state.stops.isRecorded(cause.run)),
    );
  }

  private changesAnything(cause: Event<'task_closed' | 'stop_engaged'>): boolean {
    const { stops, grants } = this.context.state;
    return cause.kind === 'stop_engaged'
      ? !stops.list().some(({ run }) => run === cause.run)
      : grants.open().some(({ terms }) => sameTask(terms.task, cause.task));
  }

  private tokenEnd({ run }: Grant): End | undefined {
    const { state, clock } = this.context;
    const { token } = state.runs.requireSummary(run);
    const at = token && state.tokens.get(token)?.expires_at;
    if (!at || Date.parse(at) > clock.now()) return undefined;
    return { at, source: 'expired', ...byBroker, reason: tokenEndReasons.expired };
  }

  private endNow(grant: Grant, end: Omit<End, 'at'>): void {
    this.endIfDue(grant);
    this.context.state.grants.end(grant, { ...end, at: isoTime(this.context.clock.now()) });
  }

  private async whenWritten(grants: Grant[], durable: boolean): Promise<EndedGrants> {
    const { ledger } = this.context;
    await Promise.all(grants.flatMap((grant) => this.writes.get(grant) ?? []));
    // An end that was recorded earlier may have gone with its file.
    await ledger.checkStorage();
    return {
      grants,
      durable: durable && !ledger.fault && grants.every((grant) => grant.endSeq !== undefined || !grant.end),
    };
  }

  private write(grant: Grant): void {
    if (!grant.end) return;
    const { at, ...end } = grant.end;
    const event = {
      kind: 'grant_ended',
      ...about(grant),
      ...end,
      ended_at: at,
      superseded_by: grant.supersededBy,
    } as const;
    this.writes.set(grant, this.context.recorder.recordEventually(event, { reserved: true }));
  }
}

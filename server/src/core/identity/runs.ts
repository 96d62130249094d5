import { BoundedMap } from '../../platform/bounded-map';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { RunView } from '../../protocol/run';
import { erasedBy, type Gone, type Entry, type Projection } from '../../store/ledger';
import type { GrantIndex } from '../grants/grant-index';
import { eventOf } from '../recorder';

/** This many ended runs stay in memory whole, so that closing their grants or listing them reads no record. */
export const endedRunsCached = 100;

export interface Run extends RunView {
  key: string;
  token?: string;
  /** Of its first record, and of the latest that names it. */
  seq: number;
  lastSeq: number;
}

/** What stays in memory of an ended run. `requireRun` reads the rest from its first record. */
type RunSummary = Pick<
  Run,
  'run' | 'token' | 'seq' | 'lastSeq' | 'mcp_server' | 'ended_at' | 'grants' | 'refusals'
>;

export function runView({ key, token, seq, lastSeq, ...view }: Run): RunView {
  return view;
}

export function startedRun({ kind, ...facts }: Event<'run_started'>, { seq, time }: Entry): Run {
  return { ...facts, seq, lastSeq: seq, started_at: time, grants: [], refusals: 0 };
}

export function noSuchRun(): CurfewError {
  return new CurfewError('not_found', 'There is no such run.', 'See: curfew runs');
}

const isWhole = (run: RunSummary | undefined): run is Run => run !== undefined && 'key' in run;

/** Every run that the ledger knows: whole while it is live or has lately ended, and then as a summary. */
export class Runs implements Projection {
  readonly name = 'runs/4';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  private readonly byId = new Map<string, RunSummary>();
  private readonly liveByKey = new Map<string, Run>();
  /** The ended runs that are still whole. */
  private readonly cached = new BoundedMap<string, Run>(endedRunsCached, (oldest) => this.summarize(oldest));
  /** Tokens that two runs have used at once. */
  private shared = new Set<string>();

  /** The index must be given each record first. */
  constructor(private readonly grantIndex: GrantIndex) {}

  /** Always finds a run whose end has not been recorded. */
  get(id: string): Run | undefined {
    const run = this.byId.get(id);
    return isWhole(run) ? run : undefined;
  }

  require(id: string): Run {
    const run = this.get(id);
    if (!run) throw noSuchRun();
    return run;
  }

  summary(id: string): RunSummary | undefined {
    return this.byId.get(id);
  }

  requireSummary(id: string): RunSummary {
    const run = this.byId.get(id);
    if (!run) throw noSuchRun();
    return run;
  }

  /** It outlasts a `Run` that a connection still holds after the run has been cut down. */
  refusalsOf({ run }: Run): number {
    return this.byId.get(run)?.refusals ?? 0;
  }

  withKey(key: string): Run | undefined {
    return this.liveByKey.get(key);
  }

  /** Those whose end has not been recorded. */
  live(): Run[] {
    return [...this.liveByKey.values()];
  }

  isLive(id: string): boolean {
    const run = this.byId.get(id);
    return run !== undefined && !run.ended_at;
  }

  newestFirst(): RunSummary[] {
    return [...this.byId.values()].reverse();
  }

  isShared(token: string): boolean {
    return this.shared.has(token);
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) this.forget(gone);
    const event = eventOf(entry);
    if (event.kind === 'run_started') this.add(startedRun(event, entry));
    const run = 'run' in event && event.run !== undefined ? this.byId.get(event.run) : undefined;
    if (!run) return;
    run.lastSeq = entry.seq;
    if (event.kind === 'run_ended') {
      run.ended_at ??= entry.time;
      if (isWhole(run)) this.retire(run);
    } else if (event.kind === 'run_mcp_connected') {
      run.mcp_server = event.mcp_server;
    } else if (event.kind === 'grant_requested') {
      run.grants = run.grants.concat(event.grant);
    } else if (event.kind === 'call_refused' || event.kind === 'request_refused') {
      run.refusals++;
    }
  }

  /** A run's members are replaced and never changed, so a shallow copy is enough. */
  save(): [shared: string[], ...runs: RunSummary[]] {
    return [[...this.shared], ...Array.from(this.byId.values(), (run) => ({ ...run }))];
  }

  load([shared, ...runs]: ReturnType<Runs['save']>): void {
    for (const each of [this.byId, this.liveByKey, this.cached]) each.clear();
    for (const run of runs) this.add(run);
    this.shared = new Set(shared);
  }

  private add(run: RunSummary): void {
    this.byId.set(run.run, run);
    if (!isWhole(run)) return;
    if (run.ended_at) {
      this.retire(run);
      return;
    }
    if (run.token && this.live().some(({ token }) => token === run.token)) this.shared.add(run.token);
    this.liveByKey.set(run.key, run);
  }

  private retire(ended: Run): void {
    if (this.liveByKey.get(ended.key) === ended) this.liveByKey.delete(ended.key);
    this.cached.set(ended.run, ended);
  }

  private summarize({ run, token, seq, lastSeq, mcp_server, ended_at, grants, refusals }: Run): void {
    this.byId.set(run, { run, token, seq, lastSeq, mcp_server, ended_at, grants, refusals });
  }

  private forget(gone: Gone): void {
    const tokens = new Set<string | undefined>();
    for (const run of this.byId.values()) {
      if (gone(run.seq)) {
        this.byId.delete(run.run);
        this.cached.delete(run.run);
        if (isWhole(run) && this.liveByKey.get(run.key) === run) this.liveByKey.delete(run.key);
      } else {
        tokens.add(run.token);
        run.grants = run.grants.filter((id) => this.grantIndex.get(id));
      }
    }
    for (const token of this.shared) if (!tokens.has(token)) this.shared.delete(token);
  }
}

import { erasedBy, type Gone } from '../../store/erased';
import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import { CurfewError } from '../../protocol/errors';
import type { RunView } from '../../protocol/run';

export interface Run extends RunView {
  key: string;
  token?: string;
  /** Of its first record, and of the latest that names it. */
  seq: number;
  lastSeq: number;
  /** Of the request for each of `grants`. */
  grantSeqs: number[];
}

export function runView({ key, token, seq, lastSeq, grantSeqs, ...view }: Run): RunView {
  return view;
}

/** Every run that the ledger knows. */
export class RunBook implements Projection {
  readonly name = 'runs/3';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  private runs = new Map<string, Run>();
  private living = new Map<string, Run>();
  /** Tokens that two runs have used at once. */
  private shared = new Set<string>();

  get(id: string): Run | undefined {
    return this.runs.get(id);
  }

  require(id: string): Run {
    const run = this.runs.get(id);
    if (!run) throw new CurfewError('not_found', 'There is no such run.', 'See: curfew runs');
    return run;
  }

  withKey(key: string): Run | undefined {
    return this.living.get(key);
  }

  /** Those whose end has not been recorded. */
  live(): Run[] {
    return [...this.living.values()];
  }

  newestFirst(): Run[] {
    return [...this.runs.values()].reverse();
  }

  isShared(token: string): boolean {
    return this.shared.has(token);
  }

  private forget(gone: Gone): void {
    const tokens = new Set<string | undefined>();
    for (const run of this.runs.values()) {
      if (gone(run.seq)) {
        this.runs.delete(run.run);
        if (this.living.get(run.key) === run) this.living.delete(run.key);
        continue;
      }
      tokens.add(run.token);
      if (!run.grantSeqs.some(gone)) continue;
      run.grants = run.grants.filter((_, index) => !gone(run.grantSeqs[index] as number));
      run.grantSeqs = run.grantSeqs.filter((seq) => !gone(seq));
    }
    for (const token of this.shared) if (!tokens.has(token)) this.shared.delete(token);
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) this.forget(gone);
    const event = eventOf(entry);
    if (event.kind === 'run_started') {
      const { kind, ...facts } = event;
      const places = { seq: entry.seq, lastSeq: entry.seq, grantSeqs: [] };
      this.add({ ...facts, ...places, started_at: entry.time, grants: [], refusals: 0 });
      return;
    }
    const run = 'run' in event && event.run !== undefined ? this.runs.get(event.run) : undefined;
    if (!run) return;
    run.lastSeq = entry.seq;
    if (event.kind === 'run_ended') {
      run.ended_at ??= entry.time;
      if (this.living.get(run.key) === run) this.living.delete(run.key);
    } else if (event.kind === 'run_mcp_connected') {
      run.mcp_server = event.mcp_server;
    } else if (event.kind === 'grant_requested') {
      run.grants = [...run.grants, event.grant];
      run.grantSeqs = [...run.grantSeqs, entry.seq];
    } else if (event.kind === 'call_refused' || event.kind === 'request_refused') {
      run.refusals++;
    }
  }

  /** A run's members are replaced and never changed, so a shallow copy is enough. */
  save(): [shared: string[], ...runs: Run[]] {
    return [[...this.shared], ...Array.from(this.runs.values(), (run) => ({ ...run }))];
  }

  load([shared, ...runs]: ReturnType<RunBook['save']>): void {
    this.runs = new Map();
    this.living = new Map();
    for (const run of runs) this.add(run);
    this.shared = new Set(shared);
  }

  private add(run: Run): void {
    this.runs.set(run.run, run);
    if (run.ended_at) return;
    if (run.token && this.live().some(({ token }) => token === run.token)) this.shared.add(run.token);
    this.living.set(run.key, run);
  }
}

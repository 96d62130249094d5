/** Finds grants and runs whether or not they are in memory. What has left it is read from the ledger. */
import type { CurfewError } from '../../protocol/errors';
import type { GrantState } from '../../protocol/grant';
import type { Entry, Ledger } from '../../store/ledger';
import { unavailable } from '../../store/unavailable';
import { noSuchRun, type Run, startedRun } from '../identity/runs';
import { eventOf } from '../recorder';
import type { State } from '../state';
import type { Grant } from './grant';
import type { GrantSummary } from './grant-index';
import { applyChange, type GrantChange, requestedGrant } from './grant-records';
import { noSuchGrant } from './grants';

interface Sources {
  state: State;
  ledger: Pick<Ledger, 'readEach'>;
}

/** Undefined if there is none, or it was erased. */
export async function findGrant(sources: Sources, id: string): Promise<Grant | undefined> {
  return sources.state.grants.get(id) ?? (await findGrants(sources, [{ id }]))[0];
}

export async function requireGrant(sources: Sources, id: string): Promise<Grant> {
  const grant = await findGrant(sources, id);
  if (!grant) throw noSuchGrant();
  return grant;
}

/** In the order given, less any that have been erased. One that had left memory is settled, and comes back for a while. */
export async function findGrants({ state, ledger }: Sources, wanted: { id: string }[]): Promise<Grant[]> {
  const { grants, grantIndex } = state;
  // Those in memory first, since reading the others pushes them out.
  const found = new Map(wanted.map(({ id }) => [id, grants.get(id)]));
  const absent = wanted.flatMap(({ id }) => (found.get(id) ? [] : (grantIndex.get(id) ?? [])));
  const seqs = absent.flatMap(({ seq, changeSeqs }) => [seq, ...changeSeqs]);
  const entries = await entriesAt(ledger, seqs);
  for (const summary of absent) {
    // Meanwhile it may have been erased, or read for someone else.
    if (!grantIndex.get(summary.id)) continue;
    let grant = grants.get(summary.id);
    if (!grant) grants.cache((grant = grantFrom(summary, entries)));
    found.set(summary.id, grant);
  }
  return [...found.values()].filter((grant) => grant !== undefined);
}

function grantFrom(summary: GrantSummary, entries: Map<number, Entry>): Grant {
  const request = entries.get(summary.seq);
  const event = request && eventOf(request);
  if (!request || event?.kind !== 'grant_requested') throw unreadable(summary.id);
  const grant = requestedGrant(event, request);
  for (const seq of summary.changeSeqs) {
    const entry = entries.get(seq);
    if (entry?.event?.grant !== summary.id) throw unreadable(summary.id);
    applyChange(grant, eventOf(entry) as GrantChange, entry);
  }
  grant.callsUsed = summary.callsUsed;
  grant.supersededBy = summary.supersededBy;
  return grant;
}

/** Every grant, newest first, with the ends that are in force and not yet recorded. */
export function summarizeGrants({ grantIndex, grants }: State): GrantSummary[] {
  return grantIndex.newestFirst().map((summary) => {
    const end = summary.end ? undefined : grants.get(summary.id)?.end;
    return end ? { ...summary, end } : summary;
  });
}

export function summaryState({ end, deniedBy, approvedBy }: GrantSummary): GrantState {
  if (end) return 'ended';
  if (deniedBy !== undefined) return 'denied';
  return approvedBy === undefined ? 'pending' : 'active';
}

export async function requireRun(sources: Sources, id: string): Promise<Run> {
  const run = sources.state.runs.get(id) ?? (await findRuns(sources, [{ run: id }]))[0];
  if (!run) throw noSuchRun();
  return run;
}

/** In the order given, less any that have been erased. */
export async function findRuns(
  { state: { runs }, ledger }: Sources,
  wanted: { run: string }[],
): Promise<Run[]> {
  const whole = new Map(wanted.map(({ run }) => [run, runs.get(run)]));
  const seqs = wanted.flatMap(({ run }) => (whole.get(run) ? [] : (runs.summary(run)?.seq ?? [])));
  const entries = await entriesAt(ledger, seqs);
  return [...whole].flatMap(([id, run]) => {
    const summary = runs.summary(id);
    if (!summary) return [];
    if (run) return run;
    const start = entries.get(summary.seq);
    const event = start && eventOf(start);
    if (!start || event?.kind !== 'run_started') throw unreadable(id);
    return { ...startedRun(event, start), ...summary };
  });
}

async function entriesAt(ledger: Sources['ledger'], seqs: number[]): Promise<Map<number, Entry>> {
  const entries = new Map<number, Entry>();
  for await (const entry of ledger.readEach(seqs)) entries.set(entry.seq, entry);
  return entries;
}

function unreadable(id: string): CurfewError {
  return unavailable(new Error(`A record of ${id} is missing.`));
}

/** Finds grants and runs whether or not they are in memory. What has left it is read from the ledger. */
import type { CurfewError } from '../../protocol/errors';
import type { GrantState } from '../../protocol/grant';
import type { Entry, Ledger } from '../../store/ledger';
import { unavailable } from '../../store/unavailable';
import { noSuchRun, type Run, startedRun } from '../identity/runs';
import { eventOf } from '../recorder';
import type { Context, State } from '../state';
import type { Grant } from './grant';
import type { GrantSummary } from './grant-index';
import { applyChange, type GrantChange, requestedGrant } from './grant-records';
import { noSuchGrant } from './grants';

type Sources = Pick<Context, 'state' | 'ledger'>;

/** Undefined if there is none, or it was erased. One that had left memory is settled, and comes back for a while. */
export async function findGrant({ state, ledger }: Sources, id: string): Promise<Grant | undefined> {
  const { grants, grantIndex } = state;
  const [known, summary] = [grants.get(id), grantIndex.get(id)];
  if (known || !summary) return known;
  const [request, ...changes] = await readEach(ledger, [summary.seq, ...summary.changeSeqs]);
  // Meanwhile it may have been erased, or read for someone else.
  if (!grantIndex.get(id) || grants.get(id)) return grants.get(id);

  const event = request && eventOf(request);
  if (!request || event?.kind !== 'grant_requested') throw unreadable(id);
  const grant = requestedGrant(event, request);
  for (const entry of changes) {
    if (entry?.event?.grant !== id) throw unreadable(id);
    applyChange(grant, eventOf(entry) as GrantChange, entry);
  }
  grant.callsUsed = summary.callsUsed;
  grant.supersededBy = summary.supersededBy;
  grants.cache(grant);
  return grant;
}

export async function requireGrant(sources: Sources, id: string): Promise<Grant> {
  const grant = await findGrant(sources, id);
  if (!grant) throw noSuchGrant();
  return grant;
}

/** In the order given, less any that have been erased. */
export async function findGrants(sources: Sources, summaries: GrantSummary[]): Promise<Grant[]> {
  // Those in memory first, since reading the others pushes them out. Then in the ledger's order.
  const found = new Map(summaries.map(({ id }) => [id, sources.state.grants.get(id)]));
  for (const { id } of summaries.toSorted((a, b) => a.seq - b.seq))
    if (!found.get(id)) found.set(id, await findGrant(sources, id));
  return [...found.values()].filter((grant) => grant !== undefined);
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

export async function requireRun({ state, ledger }: Sources, id: string): Promise<Run> {
  const known = state.runs.get(id);
  if (known) return known;
  const [start] = await readEach(ledger, [state.runs.requireSummary(id).seq]);
  const summary = state.runs.summary(id);
  if (!summary) throw noSuchRun();
  const event = start && eventOf(start);
  if (!start || event?.kind !== 'run_started') throw unreadable(id);
  return { ...startedRun(event, start), ...summary };
}

/** By number, which needs no search. */
async function readEach(ledger: Ledger, seqs: number[]): Promise<(Entry | undefined)[]> {
  const entries = new Map<number, Entry>();
  for (const seq of seqs)
    for await (const entry of ledger.read({ after: seq - 1, before: seq + 1 })) entries.set(seq, entry);
  return seqs.map((seq) => entries.get(seq));
}

function unreadable(id: string): CurfewError {
  return unavailable(new Error(`A record of ${id} is missing.`));
}

import type { Records } from '../../store/ledger';
import { eventOf } from '../recorder';
import type { TrackerOutage, Tracking } from '../../protocol/tracking';
import type { GrantSummary } from './grant-index';
import type { Grant } from './grant';

/** What cards and the gate need to know of trackers. The trackers' feature supplies it at start. */
export interface TaskTracking {
  /** Whether closing the task's item ends the grant. Undefined once the grant has ended or was denied. */
  describe(grant: Grant): Tracking | undefined;
  /**
   * Undefined if the grant's calls need not wait. Otherwise it settles within seconds, and the grant has
   * ended by then if its item was found closed. If it rejects, the call must not be sent.
   */
  freshLook(grant: Grant): Promise<void> | undefined;
}

/** The times since `since` when a grant was active and its tracker could not be read, oldest first. */
export async function trackerOutages(
  grants: Map<string, GrantSummary>,
  ledger: Records,
  since: number,
): Promise<TrackerOutage[]> {
  const outages: TrackerOutage[] = [];
  const ongoing = new Map<string, TrackerOutage>();
  for await (const entry of ledger.read({ kind: ['tracker_outage_began', 'tracker_outage_ended'] })) {
    const event = eventOf(entry);
    if (event.kind !== 'tracker_outage_began' && event.kind !== 'tracker_outage_ended') continue;
    const { grant, task, tracker, key } = event;
    const id = `${grant} ${tracker} ${key}`;
    if (event.kind === 'tracker_outage_began') {
      const ended_at = grants.get(grant)?.end?.at;
      const outage = { grant, task, tracker, key, problem: event.problem, began_at: entry.time, ended_at };
      outages.push(outage);
      ongoing.set(id, outage);
    } else {
      const outage = ongoing.get(id);
      if (outage) outage.ended_at = entry.time;
    }
  }
  return outages.filter(({ ended_at }) => ended_at === undefined || Date.parse(ended_at) >= since);
}

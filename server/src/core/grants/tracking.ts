import type { Tracking } from '../../protocol/tracking';
import type { Grant } from './grant';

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

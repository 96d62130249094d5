import { join } from 'node:path';
import type { Clock } from '../../platform/clock';
import { JobThread } from '../../platform/job-thread';
import type { Jobs } from './exports-worker.main';

/** Verifies and delivers away from the broker's thread, which so never loads their libraries or waits for their hashing. */
export class Thread extends JobThread<Jobs> {
  constructor({ dist, clock }: { dist: string; clock: Clock }) {
    super(join(dist, 'exports-worker.js'), clock);
  }
}

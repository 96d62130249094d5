import { join } from 'node:path';
import { type ThreadFailure, JobThread } from '../../platform/job-thread';
import { Damage, type DamageCode } from '../../verify/damage';
import type { DataKeys } from './keys';
import type { SegmentJobs } from './segment-jobs';
import type { StoreContext } from './state';

export interface WorkerSetup {
  dist: string;
  home: string;
  keys: DataKeys;
}

/** A thread for `SegmentJobs`, since sql.js never gives memory back. */
export class SegmentWorker extends JobThread<SegmentJobs> {
  constructor(store: StoreContext) {
    const { dist, home, clock } = store;
    super(join(dist, 'ledger-worker.js'), clock, (): WorkerSetup => ({ dist, home, keys: store.keys.data }));
  }

  protected override errorOf({ name, message, code }: ThreadFailure): Error {
    return name === 'Damage' ? new Damage(code as DamageCode, message) : new Error(message);
  }
}

/** A verification has a thread of its own, so that no search waits for it. */
export async function verifyInWorker(
  store: StoreContext,
  checkpoint: string | undefined,
  signal: AbortSignal,
) {
  signal.throwIfAborted();
  const worker = new SegmentWorker(store);
  const stop = () => void worker.close();
  signal.addEventListener('abort', stop);
  try {
    return await worker.run('verify', checkpoint);
  } finally {
    signal.removeEventListener('abort', stop);
    await worker.close();
  }
}

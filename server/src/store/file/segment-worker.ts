import { join } from 'node:path';
import { type ThreadFailure, JobThread } from '../../platform/job-thread';
import { Damage, type DamageCode } from '../../verify/damage';
import type { FolderJobs } from './frozen/folder-jobs';
import type { DataKeys } from './keys';
import type { SegmentJobs } from './segment-jobs';
import type { StoreContext } from './state';

export interface WorkerSetup {
  dist: string;
  home: string;
  keys: DataKeys;
  /** Whether its jobs are `FolderJobs`. */
  readsFolders: boolean;
}

/** A thread for work with sql.js, which never gives memory back. */
class LedgerWorker<Jobs extends Record<keyof Jobs, (...args: never[]) => unknown>> extends JobThread<Jobs> {
  constructor(store: StoreContext, readsFolders: boolean) {
    const { dist, home, clock } = store;
    const setup = (): WorkerSetup => ({ dist, home, keys: store.keys.data, readsFolders });
    super(join(dist, 'ledger-worker.js'), clock, setup);
  }

  protected override errorOf({ name, message, code }: ThreadFailure): Error {
    return name === 'Damage' ? new Damage(code as DamageCode, message) : new Error(message);
  }
}

export class SegmentWorker extends LedgerWorker<SegmentJobs> {
  constructor(store: StoreContext) {
    super(store, false);
  }
}

/** A thread of its own, so that sealing never waits for an earlier ledger to be read. */
export class FolderWorker extends LedgerWorker<FolderJobs> {
  constructor(store: StoreContext) {
    super(store, true);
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

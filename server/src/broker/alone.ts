import { mkdirSync } from 'node:fs';
import { tryLock } from '../platform/native';
import { invalid, isCurfewError, messageOf } from '../protocol/errors';
import { lockFile } from '../machine/paths';

/** Runs `job` under the store's lock, unless another process holds that. */
export async function alone<T>(home: string, job: () => Promise<T>): Promise<T | 'busy'> {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const lock = tryLock(lockFile(home));
    return lock ? await job().finally(() => lock.release()) : 'busy';
  } catch (error) {
    if (isCurfewError(error)) throw error;
    throw invalid(`Cannot change ${home}: ${messageOf(error)}`, 'Check that this user can write to it.');
  }
}

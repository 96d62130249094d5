import { resolve } from 'node:path';
import { CurfewError, isCurfewError } from '../protocol/errors';
import type { RestoreRequest } from '../protocol/approver';
import { connectLocal, type LocalOptions, placeOf, stopBroker } from './local';
import { runBroker } from './spawn';

/** An open editor starts a broker again as soon as one stops. */
const attempts = 5;

/** Makes a store from a backup, in a folder that holds none. It refuses calls until its succession. */
export async function restoreBackup(
  { file, passphrase, keyFile }: { file: string; passphrase: string; keyFile?: string },
  options: LocalOptions = {},
): Promise<void> {
  const place = placeOf(options);
  const request: RestoreRequest = { file: resolve(file), passphrase, key_file: keyFile && resolve(keyFile) };
  if ((await runBroker(place, 'restore', JSON.stringify(request))) === 'busy') throw inUse(place.home);
}

/** Ends the store's grants if its broker can, and moves its files into a folder of their own. */
export async function setAside(options: LocalOptions = {}): Promise<{ kept_at: string }> {
  const place = placeOf(options);
  await stopEverything(place).catch(unlessUnusable);
  for (let attempt = 0; attempt < attempts; attempt++) {
    await stopBroker(place).catch(unlessUnusable);
    const result = await runBroker<{ kept_at: string } | 'busy'>(place, 'set-aside');
    if (result !== 'busy') return result;
  }
  throw inUse(place.home);
}

async function stopEverything(place: LocalOptions): Promise<void> {
  const client = await connectLocal(place);
  await client.request('stop/engage', { reason: 'The store was set aside.' }).finally(() => client.close());
}

/** That no broker can serve the store is the usual reason to set it aside. */
function unlessUnusable(error: unknown): void {
  if (!isCurfewError(error)) throw error;
}

function inUse(home: string): CurfewError {
  const hint = 'Close the editors that use it, run `curfew broker stop`, and try again.';
  return new CurfewError('already_exists', `Another process is using ${home}.`, hint);
}

/** Making a store, restoring one and setting one aside. `broker.js` does each, under the store's lock. */
import { type KeyObject, randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { InitInput, SetUpResult, RestoreRequest } from '../protocol/approver';
import { CurfewError, isCurfewError } from '../protocol/errors';
import { publicKeyOf, signEnrolment } from '../protocol/signing';
import { generateKey, trimmed } from './approver';
import { sealKey } from './key-file';
import { placeOf, connectLocal, type LocalOptions, stopBroker } from './local';
import { runBroker } from './spawn';

export interface SetUpOptions {
  home?: string;
  dist?: string;
  person: string;
  org: string;
  /** Holds the master key, in place of the OS keychain. */
  keyFile?: string;
  passphrase: string;
  /** The passphrase came from `CURFEW_PASSPHRASE_FILE`, and may come from there again. */
  fromFile?: boolean;
}

/** Makes a store whose first approver key, returned unlocked, has every duty. Never replaces a store. */
export async function setUp(options: SetUpOptions): Promise<SetUpResult & { key: KeyObject }> {
  const { person, org, keyFile, passphrase, fromFile = false } = options;
  const key = generateKey();
  const store = randomUUID();
  const enrolee = trimmed({
    public_key: publicKeyOf(key),
    person,
    duties: ['approve', 'configure', 'audit', 'retain'],
    label: 'terminal',
  });
  const input: InitInput = {
    store,
    org,
    key_file: keyFile === undefined ? undefined : resolve(keyFile),
    enrolment: signEnrolment(key, store, enrolee),
    approver_file: await sealKey(key, passphrase, fromFile),
  };
  return { ...(await runBroker<SetUpResult>(placeOf(options), 'init', JSON.stringify(input))), key };
}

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

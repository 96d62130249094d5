import { type KeyObject, randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { InitInput, SetUpResult } from '../protocol/approver';
import { publicKeyOf, signEnrolment } from '../protocol/signing';
import { generateKey, trimmed } from './approver';
import { sealKey } from './key-file';
import { placeOf } from './local';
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

/** What `broker.js` does to a store's folder while no broker serves it. */
import { randomUUID } from 'node:crypto';
import * as realFiles from 'node:fs/promises';
import { restore, setAside } from '../features/recovery/restore';
import { checkPersonName } from '../core/identity/approvers';
import { createLedger, openLedger } from '../store/file/open';
import { Recorder } from '../core/recorder';
import { ledgerDir } from '../store/file/state';
import { Duty, RestoreRequest, SetUpRequest, type SetUpResult } from '../protocol/approver';
import { invalid } from '../protocol/errors';
import { isEnrolmentSigned, keyId } from '../protocol/signing';
import { ifPresent } from '../verify/folder';
import { createVault, vaultPath } from '../store/vault/vault';
import { openAnchor } from '../store/file/anchor';
import { systemClock } from '../platform/system-clock';
import type { Machine } from './assemble';
import { checkParams } from '../protocol/declare';
import { keySourceOf, type StoreFile, writeStoreFile } from '../store/store-file';

const clockAndFiles = { clock: systemClock, files: realFiles };

interface StoreJob {
  home: string;
  dist: string;
  request: unknown;
}

/** Makes the vault, the ledger and, last, store.json. If it fails, it takes away what it made. */
export async function setUpStore(
  { home, dist, request }: StoreJob,
  { clock, files }: Pick<Machine, 'clock' | 'files'> = clockAndFiles,
): Promise<SetUpResult> {
  const { store, org, key_file, enrolment } = checkParams(SetUpRequest, request);
  const { person, public_key, enrolled_by, duties } = enrolment;
  checkPersonName(person);
  const hasEveryDuty = Duty.options.every((duty) => duties.includes(duty));
  if (enrolled_by !== public_key || !hasEveryDuty || !isEnrolmentSigned(store, enrolment)) {
    throw invalid('The first key must enrol itself, with every duty.', 'Run `curfew init`.');
  }
  if (await ifPresent(files.stat(ledgerDir(home)))) {
    throw invalid(
      `${home} has a ledger, and no store.json.`,
      'Run `curfew set-aside`, or set CURFEW_HOME to another.',
    );
  }

  const file: StoreFile = { version: 1, store, key_file };
  const source = keySourceOf(file, dist, files);
  const secrets = await createVault({ home, source, files });
  try {
    await createLedger({ home, store, org, secrets, clock, files });
    const report = () => undefined; // The first broker does again whatever failed in the background.
    const anchor = await openAnchor({ home, source, vault: secrets, files });
    const ledger = await openLedger({ home, dist, secrets, anchor, clock, files, projections: [], report });
    await new Recorder(ledger, clock).recordAll([
      { kind: 'store_set_up', store, org, person },
      { kind: 'approver_enrolled', by: person, key: keyId(public_key), enrolment },
    ]);
    await ledger.close();
    await writeStoreFile(home, file, files);
    return { store, verifier_key: ledger.verifierKey };
  } catch (error) {
    for (const path of [ledgerDir(home), vaultPath({ home })])
      await files.rm(path, { recursive: true, force: true });
    throw error;
  }
}

export async function restoreStore(
  { home, dist, request }: StoreJob,
  { files }: Pick<Machine, 'files'> = clockAndFiles,
): Promise<object> {
  const parsed = checkParams(RestoreRequest, request);
  // A new name in the key source, so that a store that still exists keeps its master key and its anchor.
  const file: StoreFile = { version: 1, store: randomUUID(), key_file: parsed.key_file };
  const source = keySourceOf(file, dist, files, 'restore BACKUP');
  await restore({ home, source, files }, parsed, () => writeStoreFile(home, file, files));
  return {};
}

export function setStoreAside({ home }: Pick<StoreJob, 'home'>): Promise<object> {
  return setAside(home, clockAndFiles);
}

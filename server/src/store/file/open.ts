import type { Anchor, Secrets } from '../../platform/secrets';
import { CurfewError, invalid } from '../../protocol/errors';
import { parseCheckpoint } from '../../verify/checkpoint';
import { ifPresent, readStoredNotes } from '../../verify/folder';
import { buildNextLedger, promoteNext } from './new-ledger';
import { LedgerKeys } from './keys';
import { replay } from './replay';
import { FileLedger } from './file-ledger';
import { ledgerDir, type StoreContext } from './state';
import { cleanUpAfterCrash } from './crash-cleanup';
import { unavailable } from '../unavailable';

export interface OpenOptions extends Omit<StoreContext, 'keys'> {
  secrets: Secrets;
  anchor: Anchor;
}

interface CreateOptions extends Pick<OpenOptions, 'home' | 'secrets' | 'clock' | 'files'> {
  /** The store's id. */
  store: string;
  org: string;
}

/** Makes the ledger's keys and writes its genesis. It never replaces a ledger. */
export async function createLedger({
  home,
  store,
  org,
  secrets,
  clock,
  files,
}: CreateOptions): Promise<void> {
  if (await ifPresent(files.stat(ledgerDir(home)))) {
    throw new CurfewError('already_exists', `There is already a ledger in ${home}.`);
  }
  const keys = await LedgerKeys.create(secrets, store, org);
  await buildNextLedger({ home, files, clock, keys }, keys.name, keys.usable());
  await promoteNext({ home, files });
}

/** For a ledger that was unpacked from a backup. The vault notes that, and the ledger takes no records until a succession. */
export async function markRestored(secrets: Secrets, { home, files }: Pick<OpenOptions, 'home' | 'files'>) {
  const [note = ''] = await readStoredNotes(files, ledgerDir(home));
  const origin = parseCheckpoint(note)?.origin;
  if (origin === undefined) throw invalid('The backup holds no ledger.', 'Use another.');
  await LedgerKeys.load(secrets).markRestored(origin);
}

/**
 * Recovers the ledger and brings the projections up to date. The caller must hold the store's lock.
 * A damaged ledger opens too, with `fault` set: it reads up to the damage, and its files are left alone.
 * Its projections get those records, then each later governance event that is intact.
 * Those of a restored ledger get governance alone.
 */
export async function openLedger({ secrets, anchor, ...options }: OpenOptions): Promise<FileLedger> {
  const store = { ...options, keys: LedgerKeys.load(secrets) };
  const anchored = await anchor.read();
  try {
    await promoteNext(store);
    const replayed = await replay(store, anchored);
    replayed.state.copyOf = anchor.copyOf;
    if (anchor.copyOf !== undefined) replayed.state.fault = `It is a copy of the store in ${anchor.copyOf}.`;
    const ledger = new FileLedger(store, anchor, replayed);
    if (ledger.fault) return ledger;
    await cleanUpAfterCrash(store, replayed.state);
    await ledger.resume(replayed.slow);
    return ledger;
  } catch (error) {
    throw unavailable(error);
  }
}

import { Damage } from '../../verify/damage';
import type { StoredRecord } from '../../verify/envelope';
import { ifPresent, journalPath, listRecordFiles } from '../../verify/folder';
import { journalLines } from '../../verify/journal';
import type { Entry } from '../ledger';
import { decodeRecord } from './record';
import type { SegmentWorker } from './segment-worker';
import { ledgerDir, type StoreContext } from './state';

/** The ledger's own events, which describe this chain and would mean nothing in a successor. */
const ownKinds = ['genesis', 'erasure', 'signing_key_changed', 'succession', 'torn_tail'];

/**
 * The governance events from record `from` on, in order, past any damage. One that decrypts was written
 * by this store with that number, so a removed key stays removed and a hold stays in place.
 */
export async function salvageGovernance(
  store: StoreContext,
  worker: SegmentWorker,
  from: number,
): Promise<Entry[]> {
  const dir = ledgerDir(store.home);
  const recordFiles = await listRecordFiles(store.files, dir);
  const found = new Map<number, Entry>();
  for (const [index, { first, sealed }] of recordFiles.entries()) {
    if ((recordFiles[index + 1]?.first ?? Infinity) <= from) continue;
    const journal = sealed ? undefined : await ifPresent(store.files.readFile(journalPath(dir, first)));
    const records = journal
      ? [...journalLines(journal)].map(({ record }) => record)
      : (await worker.run('readWhole', first)).records;
    for (const entry of records.flatMap((record) => governanceIn(store, record) ?? [])) {
      if (entry.seq >= from) found.set(entry.seq, entry);
    }
  }
  return [...found.values()].sort((a, b) => a.seq - b.seq);
}

function governanceIn(store: StoreContext, record: StoredRecord | undefined): Entry | undefined {
  if (!record?.envelope.includes('"class":"governance"')) return undefined;
  try {
    const entry = decodeRecord(store.keys.data, record);
    return entry.event && !ownKinds.includes(entry.event.kind) ? entry : undefined;
  } catch (error) {
    if (error instanceof Damage) return undefined;
    throw error;
  }
}

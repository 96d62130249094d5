/**
 * Checks that the files which a restart would read are still the ones that this ledger wrote. An open
 * file takes writes even after it was replaced or deleted, so a write that succeeds does not show that.
 */
import { subtle } from 'node:crypto';
import { basename } from 'node:path';
import { ifPresent, journalPath, segmentPath } from '../../verify/folder';
import { ledgerDir, lengthOf, stampOf, type Segment, type Span, type State, type Store } from './state';
import { faulted } from '../unavailable';

/** The stamp of a segment that was touched, and found to be unchanged. */
const rechecked = new WeakMap<Segment, string>();

/** Gives the ledger a fault, and returns the error to throw. */
export function displaced(state: State, path: string): Error {
  if (state.fault) return faulted(state);
  state.fault =
    `${basename(path)} was replaced, changed or removed while the broker ran. ` +
    'First restart the broker (`curfew broker stop`): it carries on if no record is missing.';
  state.onDisplaced();
  return faulted(state);
}

/** Throws, and gives the ledger a fault, unless the lock and every record file are in place. */
export async function expectFilesInPlace(store: Store, state: State): Promise<void> {
  if (store.holdsLock?.() === false) throw displaced(state, 'broker.lock');
  const checks = state.spans.map(async (span) => {
    const path = (span.sealed ? segmentPath : journalPath)(ledgerDir(store.home), span.first);
    if (await isInPlace(store, span, path)) return;
    // Sealing and erasure replace files too.
    if (state.spans.includes(span) && state.rewriting !== span) throw displaced(state, path);
  });
  await Promise.all(checks);
}

async function isInPlace({ files }: Store, span: Span, path: string): Promise<boolean> {
  if (!span.sealed) {
    const length = lengthOf(span);
    return ((await ifPresent(files.stat(path)))?.size ?? 0) >= length;
  }
  const stamp = await ifPresent(stampOf(files, path));
  if (stamp === undefined) return false;
  if (stamp === (rechecked.get(span) ?? span.stamp)) return true;
  const bytes = await ifPresent(files.readFile(path));
  if (!bytes || Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex') !== span.digest)
    return false;
  rechecked.set(span, stamp);
  return true;
}

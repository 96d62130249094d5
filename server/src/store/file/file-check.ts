import { subtle } from 'node:crypto';
import { basename } from 'node:path';
import { ifPresent, recordFilePath } from '../../verify/folder';
import {
  ledgerDir,
  lengthOf,
  stampOf,
  type Segment,
  type RecordSpan,
  type LedgerState,
  type StoreContext,
} from './state';
import { faulted } from '../unavailable';

/**
 * Checks that the files which a restart would read are still the ones that this ledger wrote. An open
 * file takes writes even after it was replaced or deleted, so a write that succeeds does not show that.
 */
export class FileCheck {
  /** The stamp of a segment that was touched, and found to be unchanged. */
  private readonly rechecked = new WeakMap<Segment, string>();

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    /** Called once, when a file is first found to have been replaced or removed. */
    private readonly onFailure: () => void,
  ) {}

  /** Throws, and gives the ledger a fault, unless the lock and every record file are in place. */
  async expectInPlace(): Promise<void> {
    const { store, state } = this;
    if (store.holdsLock?.() === false) throw this.fail('broker.lock');
    const checks = state.spans.map(async (span) => {
      const path = recordFilePath(ledgerDir(store.home), span);
      if (await this.isInPlace(span, path)) return;
      // Sealing and erasure replace files too.
      if (state.spans.includes(span) && state.rewriting !== span) throw this.fail(path);
    });
    await Promise.all(checks);
  }

  /** Gives the ledger a fault, and returns the error to throw. */
  fail(path: string): Error {
    const { state } = this;
    if (state.fault) return faulted(state);
    state.fault =
      `${basename(path)} was replaced, changed or removed while the broker ran. ` +
      'First restart the broker (`curfew broker stop`): it carries on if no record is missing.';
    this.onFailure();
    return faulted(state);
  }

  private async isInPlace(span: RecordSpan, path: string): Promise<boolean> {
    const { files } = this.store;
    if (!span.sealed) {
      const length = lengthOf(span);
      return ((await ifPresent(files.stat(path)))?.size ?? 0) >= length;
    }
    const stamp = stampOf(path);
    if (stamp === undefined) return false;
    if (stamp === (this.rechecked.get(span) ?? span.stamp)) return true;
    const bytes = await ifPresent(files.readFile(path));
    if (!bytes || Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex') !== span.digest)
      return false;
    this.rechecked.set(span, stamp);
    return true;
  }
}

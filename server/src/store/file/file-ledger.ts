import { isoTime } from '../../platform/clock';
import type { Anchor } from '../../platform/secrets';
import { CurfewError, invalid } from '../../protocol/errors';
import { endorsementText } from '../../verify/chain';
import { parseCheckpoint } from '../../verify/checkpoint';
import { areRanges, isErasable, type Public, type StoredRecord } from '../../verify/envelope';
import { listTornTails } from '../../verify/folder';
import { Appender } from './appender';
import { FileRewriter } from './file-rewriter';
import { Checkpointer } from './checkpointer';
import { copyLedger, Reader } from './reader';
import { buildSuccessor } from './new-ledger';
import { FileCheck } from './file-check';
import { LedgerFolders } from './frozen/ledger-folders';
import {
  asJson,
  type Copy,
  type Disclosure,
  type Draft,
  type Entry,
  type ErasureRequest,
  type Fields,
  type FullLedger,
  type Handover,
  type Query,
  type SideClass,
} from '../ledger';
import { ProofBuilder } from './proof-builder';
import { discloseRecord, pendingRecord } from './record';
import type { Replayed } from './replay';
import { SegmentWorker, verifyInWorker } from './segment-worker';
import { ledgerDir, type LedgerState, type StoreContext } from './state';
import { closed, unavailable } from '../unavailable';

/** Joins the parts of an open ledger. `FullLedger` has the contracts. */
export class FileLedger implements FullLedger {
  readonly folders: LedgerFolders;
  private readonly state: LedgerState;
  private readonly fileCheck: FileCheck;
  private readonly appender: Appender;
  private readonly checkpointer: Checkpointer;
  /** One for reading and sealing alike, since each such thread takes some 30 MB. */
  private readonly worker: SegmentWorker;
  private readonly rewriter: FileRewriter;
  private readonly reader: Reader;
  private readonly proofs: ProofBuilder;
  private readonly listeners = new Set<(entry: Entry) => void>();
  private closing: Promise<void> | undefined;
  /** Set while a torn tail could not be recorded. */
  private hasUnrecordedTornTail = false;

  constructor(
    private readonly store: StoreContext,
    private readonly anchor: Anchor,
    { state, notes }: Replayed,
  ) {
    this.state = state;
    this.fileCheck = new FileCheck(store, state, () => this.checkpointer.anchorAcknowledged());
    this.appender = new Appender(store, state, this.fileCheck, {
      durable: (entry) => this.announce(entry),
      journalEnded: () => void this.rewriter.inTurn(() => this.rewriter.seal()).catch(store.report),
    });
    this.checkpointer = new Checkpointer(store, state, this.fileCheck, anchor, notes);
    this.worker = new SegmentWorker(store);
    this.rewriter = new FileRewriter(store, state, this.appender, this.checkpointer, this.worker);
    this.reader = new Reader(store, state, this.rewriter, this.worker);
    this.proofs = new ProofBuilder(state.chain, this.reader);
    this.folders = new LedgerFolders(store, this);
  }

  get size() {
    return this.state.chain.size;
  }

  get knownSize() {
    // A copy is behind its original's anchor, and has lost nothing.
    return Math.max(this.size, this.copyOf === undefined ? this.state.claimedSize : 0);
  }

  get head() {
    return this.appender.head;
  }

  get fault() {
    return this.state.fault;
  }

  get origin() {
    return this.state.chain.origin;
  }

  get verifierKey() {
    return this.state.verifierKey;
  }

  get copyOf() {
    return this.state.copyOf;
  }

  get checkpointFailures() {
    return this.checkpointer.failures;
  }

  /** Finishes what the last run left undone. On a full disk it cannot, and ending and stopping must still work. */
  async resume(snapshotDue: boolean): Promise<void> {
    const { rewriter } = this;
    const steps = [
      () => this.appender.prepare(),
      () => this.recordTornTails(),
      () => this.checkpointer.now(),
      () => rewriter.inTurn(() => rewriter.finishErasures()),
    ];
    for (const step of steps) await step().catch(this.store.report);
    rewriter.inTurn(() => rewriter.seal()).catch(this.store.report);
    if (snapshotDue) rewriter.inTurn(() => rewriter.snapshot()).catch(this.store.report);
  }

  commit(drafts: readonly Draft[], expectedHead: number, { reserved = false } = {}): Promise<Entry[]> {
    if (this.closing) return Promise.reject(closed());
    const time = isoTime(this.store.clock.now());
    const contents = drafts.map((draft) => pendingRecord(draft, time));
    return this.appender.commit(contents, expectedHead, reserved);
  }

  /** Commits one record, wherever the head is. */
  async append(draft: Draft, options?: { reserved?: boolean }): Promise<Entry> {
    const [entry] = await this.commit([asJson(draft)], this.head, options);
    return entry as Entry;
  }

  read(query: Query) {
    return this.reader.read(query);
  }

  readEach(seqs: readonly number[]) {
    return this.reader.readEach(seqs);
  }

  count(query: Query) {
    return this.reader.count(query);
  }

  scan(query: Query) {
    return this.reader.scan(query);
  }

  subscribe(listener: (entry: Entry) => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  async checkpoint() {
    this.expectOpen();
    return this.checkpointer.now();
  }

  checkpoints() {
    return this.checkpointer.notes;
  }

  async disclose(seq: number, sides: readonly SideClass[] = []): Promise<Disclosure> {
    if (!Number.isInteger(seq) || seq < 0 || seq >= this.size) {
      throw new CurfewError('not_found', `The ledger has no record ${seq}.`);
    }
    const [record] = (await this.reader.fetch([seq])) as [StoredRecord];
    return discloseRecord(this.store.keys.data, record, sides);
  }

  inclusionProof(seq: number, size: number) {
    return this.proofs.inclusion(seq, size);
  }

  consistencyProof(from: number, to: number) {
    return this.proofs.consistency(from, to);
  }

  /** Moves the journal's records into a segment now. */
  seal() {
    return this.rewrite(() => this.sealAll());
  }

  async erase({ class: name, ranges, fields, confirm }: ErasureRequest): Promise<Entry> {
    if (!isErasable(name)) throw invalid('Records of that class are kept for the life of the store.');
    if (!areRanges(ranges, this.size))
      throw invalid('An erasure needs ascending ranges of existing records.');
    const erasure = { class: name, ranges: ranges.map(([first, last]) => [first, last] as const) };
    return this.rewrite(async () => {
      await this.sealAll();
      const announcement = await this.appender.commitInTurn(() => {
        confirm?.();
        return this.own({ ...fields, kind: 'erasure', ...erasure }, { type: 'erasure', ...erasure });
      });
      await this.rewriter.finishErasures();
      return announcement;
    });
  }

  changeSigningKey(fields?: Fields): Promise<string> {
    return this.rewrite(async () => {
      const { keys } = this.store;
      const next = await keys.addSigningKey();
      await this.appender.commitInTurn(() => {
        const endorsement = keys.sign(
          this.verifierKey,
          endorsementText(this.origin, this.state.chain.last, next),
        );
        const event = {
          kind: 'signing_key_changed',
          verifier_key: next,
          previous_verifier_key: this.verifierKey,
        };
        return this.own(
          { ...fields, ...event },
          { type: 'signing_key_changed', verifier_key: next, endorsement },
        );
      });
      await this.checkpointer.now();
      await keys.dropSigningKeysBut(next);
      return next;
    });
  }

  copy<T>(use: (copy: Copy) => Promise<T>): Promise<T> {
    return this.rewrite(async () => {
      const checkpoint = await this.checkpointer.now();
      const size = parseCheckpoint(checkpoint)?.size ?? 0;
      const { notes } = this.checkpointer;
      const earlier = notes.filter((note) => (parseCheckpoint(note)?.size ?? 0) < size);
      return use({
        checkpoint,
        size,
        files: copyLedger(this.store, this.state, size, [...earlier, checkpoint]),
      });
    });
  }

  async checkStorage() {
    if (this.fault || this.closing) return;
    try {
      this.appender.checkJournal();
      await this.fileCheck.expectInPlace();
    } catch (error) {
      this.store.report(error);
    }
  }

  /** The checkpoint in memory shows files that were cut or replaced under the broker. */
  verify(signal: AbortSignal) {
    return verifyInWorker(this.store, this.checkpoints().at(-1), signal);
  }

  markDamaged(why: string) {
    this.rewriter.markDamaged(why);
  }

  async succeed(fields: Fields = {}, handover: Handover = {}) {
    this.expectOpen();
    await this.close();
    try {
      const terms = { ...handover, anchored: await this.anchor.read(), knownSize: this.knownSize, fields };
      const { note, ...result } = await buildSuccessor(this.store, this.state, terms);
      await this.anchor.write(note).catch(this.store.report);
      return result;
    } catch (error) {
      // Nothing more can be appended here, but the succession can be tried again.
      this.state.fault ??= 'A succession was begun and not finished.';
      this.closing = undefined;
      throw unavailable(error);
    }
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    const { rewriter, store } = this;
    await rewriter.settled();
    await this.appender.close().catch(store.report);
    if (!this.fault) await this.checkpointer.now().catch(store.report);
    if (!this.fault) await rewriter.inTurn(() => rewriter.snapshot()).catch(store.report);
    await rewriter.settled();
    await Promise.all([this.checkpointer.stop(), this.worker.release(), this.folders.release()]);
  }

  private expectOpen(): void {
    if (this.closing) throw closed();
  }

  private async rewrite<T>(job: () => Promise<T>): Promise<T> {
    this.expectOpen();
    return this.rewriter.inTurn(job);
  }

  private async sealAll(): Promise<void> {
    await this.appender.endJournal();
    await this.rewriter.seal();
  }

  private own(event: Draft['event'], open: Public) {
    return pendingRecord(
      { class: 'governance', event: asJson(event) },
      isoTime(this.store.clock.now()),
      open,
    );
  }

  private announce(entry: Entry): void {
    this.checkpointer.soon();
    if (this.hasUnrecordedTornTail) this.recordTornTails().catch(this.store.report);
    for (const listener of this.listeners) {
      try {
        listener(entry);
      } catch (error) {
        this.store.report(error);
      }
    }
  }

  /** A tail is recorded after it is set aside, so one that is in the folder may not be in the ledger yet. */
  private async recordTornTails(): Promise<void> {
    this.hasUnrecordedTornTail = this.state.torn !== undefined;
    const tails = await listTornTails(this.store.files, ledgerDir(this.store.home));
    for (const { name, seq, bytes, digest } of tails.filter((tail) => !this.state.tornTails.has(tail.name))) {
      const event = { kind: 'torn_tail', at_seq: seq, bytes, sha256: digest, file: name };
      await this.append({ class: 'governance', event }).catch((error: unknown) => {
        this.hasUnrecordedTornTail = true;
        throw error;
      });
    }
  }
}

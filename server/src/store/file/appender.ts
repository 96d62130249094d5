import { setImmediate as nextTurn } from 'node:timers/promises';
import { SerialQueue } from '../../platform/queues';
import { formatLine } from '../../verify/journal';
import { JournalFile } from './journal-file';
import type { Entry } from '../ledger';
import { encodeRecord, type Content } from './record';
import { lengthOf, project, type State, type Store } from './state';
import { searchableOf } from './terms';
import { faulted, unavailable } from '../unavailable';

/** Few enough to encrypt without holding up the event loop. */
const batchLimits = { records: 128, characters: 1 << 20 };
/** A write costs about as much as a call's other work, so under load it waits for this many records. */
const worthWriting = 16;
const journalLimits = { records: 8192, bytes: 24 << 20, ms: 24 * 3_600_000 };

interface Pending {
  content: Content;
  reserved: boolean;
  resolve: (entry: Entry) => void;
  reject: (error: unknown) => void;
}

interface Batch {
  pending: Pending[];
  characters: number;
  /** Why a batch that was still ahead of this one failed. */
  overtakes?: { error: unknown };
}

export interface AppenderEvents {
  durable(entry: Entry): void;
  journalEnded(): void;
}

/** Group commit: the appends that arrive during one write share the next. */
export class Appender {
  private readonly queue = new SerialQueue();
  private readonly file: JournalFile;
  /** The batch that still takes appends. */
  private filling: Batch | undefined;
  private readonly queued = new Set<Batch>();
  private isWriting = false;

  constructor(
    private readonly store: Store,
    private readonly state: State,
    private readonly events: AppenderEvents,
  ) {
    this.file = new JournalFile(store, state);
  }

  /** The journal that takes appends, and so cannot be sealed. */
  get current() {
    return this.file.current;
  }

  append(content: Content, reserved: boolean): Promise<Entry> {
    return new Promise((resolve, reject) => {
      const batch = (this.filling ??= this.queueBatch());
      batch.pending.push({ content, reserved, resolve, reject });
      for (const { json } of content.parts) batch.characters += json.length;
      if (batch.pending.length >= batchLimits.records || batch.characters >= batchLimits.characters) {
        this.filling = undefined;
      }
    });
  }

  /** Appends what `make` gives once every earlier append has settled, and before any later one. */
  appendInTurn(make: () => Content): Promise<Entry> {
    return new Promise((resolve, reject) => {
      this.inTurn(() => this.commit([{ content: make(), reserved: false, resolve, reject }])).catch(reject);
    });
  }

  /** Ends the current journal after the appends so far. */
  endJournal(): Promise<void> {
    return this.inTurn(() => this.endKeepingRoom());
  }

  close(): Promise<void> {
    return this.inTurn(() => this.file.end().finally(() => this.file.close()));
  }

  /** Rejects, and gives the ledger a fault, if the open journal is not the file at its path. */
  checkJournal(): Promise<void> {
    return this.file.checkIdentity();
  }

  /** Opens the last journal, makes the reserve, and ends a journal that is due. */
  prepare(): Promise<void> {
    return this.inTurn(async () => {
      await this.file.resume();
      await this.file.ensureReserve();
      await this.endIfDue();
    });
  }

  private inTurn(job: () => Promise<void>): Promise<void> {
    this.filling = undefined;
    return this.queue.take(job);
  }

  private queueBatch(): Batch {
    const batch: Batch = { pending: [], characters: 0 };
    const isBusy = this.isWriting;
    this.queued.add(batch);
    void this.queue.take(async () => {
      // One that is bound to fail must not wait, or it would take with it the appends that came after the failure.
      if (isBusy && !batch.overtakes) await this.gather(batch);
      this.queued.delete(batch);
      if (this.filling === batch) this.filling = undefined;
      this.isWriting = true;
      await this.commit(batch.pending, batch.overtakes);
      this.isWriting = false;
    });
    return batch;
  }

  /** Waits only for as long as each turn of the event loop brings more, and never with an end or a stop. */
  private async gather({ pending }: Batch): Promise<void> {
    for (let seen = 0; seen < pending.length && pending.length < worthWriting;) {
      if (pending.some(({ reserved }) => reserved)) return;
      seen = pending.length;
      await nextTurn();
    }
  }

  /**
   * Settles every append of the batch, and never rejects. What waits behind a failed append fails with it,
   * unless reserved: the failed one may be tried again, and a stop must not land after its own lifting.
   */
  private async commit(batch: Pending[], overtakes?: Batch['overtakes']): Promise<void> {
    const refuse = (which: Pending[], error: unknown) => {
      for (const { reject } of which) reject(unavailable(error));
      if (which.length === 0) return;
      for (const behind of this.queued) behind.overtakes = { error };
      this.filling = undefined;
    };
    const reserved = batch.filter((pending) => pending.reserved);
    const others = batch.filter((pending) => !pending.reserved);
    try {
      if (overtakes) throw overtakes.error;
      if (this.state.fault) throw faulted(this.state);
      await this.endIfDue();
      // Nothing may start that there would be no room to end.
      if (others.length > 0) await this.file.ensureReserve();
      await this.write(batch);
    } catch (error) {
      refuse(others, error);
      if (reserved.length === 0 || this.state.fault) refuse(reserved, error);
      else await this.writeReserved(reserved).catch(() => refuse(reserved, error));
    }
  }

  private async writeReserved(batch: Pending[]): Promise<void> {
    try {
      await this.write(batch);
    } catch (error) {
      if (this.state.fault) throw error;
      await this.file.useReserve();
      await this.write(batch);
    }
  }

  private async write(batch: Pending[]): Promise<void> {
    const { state, store } = this;
    if (state.fault) throw faulted(state);
    const first = state.chain.size;
    let prev = state.chain.last;
    const records = batch.map(({ content, resolve }, index) => {
      const record = encodeRecord(store.keys.data, content, first + index, prev);
      prev = record.hash;
      return { record, resolve, line: formatLine(first, record.stored) };
    });
    await this.file.write(Buffer.concat(records.map(({ line }) => line)));
    for (const { record, resolve, line } of records) {
      state.addRow(searchableOf(record.entry), line.length);
      state.note(record, record.entry);
      state.chain.add(record);
      project(store, state, record.entry);
      this.events.durable(record.entry);
      resolve(record.entry);
    }
  }

  private async endIfDue(): Promise<void> {
    const journal = this.file.current;
    if (!journal || this.state.fault) return;
    const age = this.store.clock.now() - journal.earliest;
    const { records, bytes, ms } = journalLimits;
    if (journal.count < records && lengthOf(journal) < bytes && age < ms) return;
    await this.endKeepingRoom();
    this.events.journalEnded();
  }

  /** The journal may be the old reserve, and so the only room that is left. */
  private async endKeepingRoom(): Promise<void> {
    await this.file.ensureReserve();
    await this.file.end();
  }
}

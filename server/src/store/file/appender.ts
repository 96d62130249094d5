import { setImmediate as nextTurn } from 'node:timers/promises';
import { SerialQueue } from '../../platform/queues';
import { formatLine } from '../../verify/journal';
import type { FileCheck } from './file-check';
import { JournalFile } from './journal-file';
import type { Entry } from '../ledger';
import { encodeRecord, type PendingRecord, type EncodedRecord } from './record';
import { lengthOf, project, type LedgerState, type StoreContext } from './state';
import { searchableOf } from './terms';
import { faulted, headMoved, unavailable } from '../unavailable';

/** Few enough to encrypt without holding up the event loop. */
const batchLimits = { records: 128, characters: 1 << 20 };
/** A write costs about as much as a call's other work, so under load it waits for this many records. */
const worthWriting = 16;
/** Reading, sealing and verifying each hold whole files in memory, so `bytes` bounds what they take. */
const journalLimits = { records: 8192, bytes: 6 << 20, ms: 24 * 3_600_000 };

/** Records that are written together or not at all. */
interface Commit {
  contents: PendingRecord[];
  reserved: boolean;
  resolve: (entries: Entry[]) => void;
  reject: (error: unknown) => void;
}

/** The commits that share one write. */
interface Batch {
  commits: Commit[];
  records: number;
  characters: number;
}

interface AppenderEvents {
  durable(entry: Entry): void;
  journalEnded(): void;
}

/** Group commit: the commits that arrive during one write share the next. */
export class Appender {
  private readonly queue = new SerialQueue();
  private readonly file: JournalFile;
  /** The batches that wait for their turn, and the one among them that still takes commits. */
  private readonly waiting = new Set<Batch>();
  private filling: Batch | undefined;
  private isWriting = false;
  /** Records that were accepted, and are neither written nor refused yet. */
  private unsettled = 0;

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    fileCheck: FileCheck,
    private readonly events: AppenderEvents,
  ) {
    this.file = new JournalFile(store, state, fileCheck);
  }

  /** The journal that takes records, and so cannot be sealed. */
  get current() {
    return this.file.current;
  }

  get head(): number {
    return this.state.chain.size + this.unsettled;
  }

  /** The head is checked twice: here against what this writer knows, and at the write against the journal's length. */
  commit(contents: PendingRecord[], expectedHead: number, reserved: boolean): Promise<Entry[]> {
    return new Promise((resolve, reject) => {
      if (expectedHead !== this.head) throw headMoved(expectedHead, this.head);
      const batch = (this.filling ??= this.queueBatch());
      batch.commits.push({ contents, reserved, resolve, reject });
      this.unsettled += contents.length;
      batch.records += contents.length;
      for (const { parts } of contents) for (const { json } of parts) batch.characters += json.length;
      if (batch.records >= batchLimits.records || batch.characters >= batchLimits.characters) {
        this.filling = undefined;
      }
    });
  }

  /** Writes what `make` gives once every earlier commit has settled, and before any later one. */
  async commitInTurn(make: () => PendingRecord): Promise<Entry> {
    const [entry] = await new Promise<Entry[]>((resolve, reject) => {
      this.inTurn(() => {
        const contents = [make()];
        this.unsettled++;
        return this.settle([{ contents, reserved: false, resolve, reject }]);
      }).catch(reject);
    });
    return entry as Entry;
  }

  /** Ends the current journal after the commits so far. */
  endJournal(): Promise<void> {
    return this.inTurn(() => this.endKeepingRoom());
  }

  close(): Promise<void> {
    return this.inTurn(() => this.file.end().finally(() => this.file.close()));
  }

  /** Throws, and gives the ledger a fault, if the open journal is not the file at its path. */
  checkJournal(): void {
    this.file.checkIdentity();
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
    const batch: Batch = { commits: [], records: 0, characters: 0 };
    const isBusy = this.isWriting;
    this.waiting.add(batch);
    void this.queue.take(async () => {
      if (isBusy) await this.gather(batch);
      this.waiting.delete(batch);
      if (this.filling === batch) this.filling = undefined;
      this.isWriting = true;
      if (batch.commits.length > 0) await this.settle(batch.commits);
      this.isWriting = false;
    });
    return batch;
  }

  /** Waits only for as long as each turn of the event loop brings more, and never with an end or a stop. */
  private async gather({ commits }: Batch): Promise<void> {
    for (let seen = 0; seen < commits.length && commits.length < worthWriting;) {
      if (commits.some(({ reserved }) => reserved)) return;
      seen = commits.length;
      await nextTurn();
    }
  }

  /** Writes or refuses each of the commits, and never rejects. */
  private async settle(commits: Commit[]): Promise<void> {
    const [reserved, others] = splitReserved(commits);
    try {
      if (this.state.fault) throw faulted(this.state);
      await this.endIfDue();
      // Nothing may start unless there is room to record its end.
      if (others.length > 0) await this.file.ensureReserve();
      await this.write(commits);
    } catch (error) {
      this.refuse(others, error);
      if (reserved.length > 0) await this.writeReserved(reserved).catch(() => this.refuse(reserved, error));
    }
  }

  /**
   * The commits that wait behind a refused one expected a head that will not come, so they are refused too,
   * unless reserved. Otherwise a stop that is tried again could be recorded after its own lifting.
   */
  private refuse(commits: Commit[], error: unknown): void {
    if (commits.length === 0) return;
    const refused = [...commits];
    for (const batch of this.waiting) {
      const [reserved, others] = splitReserved(batch.commits);
      batch.commits = reserved;
      refused.push(...others);
    }
    this.filling = undefined;
    for (const { contents, reject } of refused) {
      this.unsettled -= contents.length;
      reject(unavailable(error));
    }
  }

  private async writeReserved(commits: Commit[]): Promise<void> {
    try {
      await this.write(commits);
    } catch (error) {
      if (this.state.fault) throw error;
      await this.file.useReserve();
      await this.write(commits);
    }
  }

  private async write(commits: Commit[]): Promise<void> {
    const { state, store } = this;
    if (state.fault) throw faulted(state);
    const first = state.chain.size;
    let prev = state.chain.last;
    const lines: Buffer[] = [];
    const encoded = commits.map(({ contents, resolve }) => ({
      resolve,
      records: contents.map((content, index) => {
        const record = encodeRecord(store.keys.data, content, first + lines.length, prev);
        const line = formatLine(first, record.stored, index < contents.length - 1);
        prev = record.hash;
        lines.push(line);
        return { record, line };
      }),
    }));
    await this.file.write(Buffer.concat(lines));
    for (const { resolve, records } of encoded) {
      resolve(records.map(({ record, line }) => this.accept(record, line.length)));
    }
  }

  /** Takes a record that is on disk into the chain, the search terms and the projections. */
  private accept(record: EncodedRecord, lineLength: number): Entry {
    const { state, store } = this;
    const { entry } = record;
    state.addRow(searchableOf(entry), lineLength);
    state.note(record, entry);
    state.chain.add(record);
    this.unsettled--;
    project(store, state, entry);
    this.events.durable(entry);
    return entry;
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

function splitReserved(commits: Commit[]): [reserved: Commit[], others: Commit[]] {
  return [commits.filter(({ reserved }) => reserved), commits.filter(({ reserved }) => !reserved)];
}

import { cpSync, readdirSync, readFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import type { Draft, Entry, Ledger, Projection } from '../../../server/src/store/ledger';
import { createLedger, openLedger, type OpenOptions } from '../../../server/src/store/file/open';
import { verifyLedger, type VerifyOptions } from '../../../server/src/verify/verify-ledger';
import { slotOf, type PartClass } from '../../../server/src/verify/envelope';
import { journalLines } from '../../../server/src/verify/journal';
import { readSegment } from '../../../server/src/verify/segment';
import { loadSql } from '../../../server/src/verify/sql';
import { FakeClock } from '../../support/fake-clock';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';

/** Remembers each event that it sees, and how many it was shown one by one. */
export class Seen implements Projection {
  name = 'seen';
  forgetsErased = false;
  savesCopies = false;
  events: (Entry['event'] | null)[] = [];
  applied = 0;

  apply(entry: Entry) {
    this.applied++;
    this.events.push(entry.event ?? null);
  }

  save() {
    return [...this.events];
  }

  load(saved: unknown) {
    this.events = saved as Seen['events'];
  }

  get kinds() {
    return this.events.map((event) => event?.kind);
  }
}

const opened: Ledger[] = [];

/** For `afterEach`. */
export async function closeLedgers() {
  for (const ledger of opened.splice(0)) await ledger.close();
}

/** A store in a scratch folder, with its vault and anchor in memory. */
export class TestStore {
  readonly home = scratch();
  readonly dir = join(this.home, 'ledger');
  readonly clock = new FakeClock();
  readonly reported: unknown[] = [];
  vault = new Map<string, string>();
  anchored: string | undefined;
  seen = new Seen();

  readonly secrets = {
    get: (name: string) => this.vault.get(name),
    put: (name: string, value: string) => Promise.resolve(void this.vault.set(name, value)),
    remove: (name: string) => Promise.resolve(void this.vault.delete(name)),
  };

  static async create() {
    const store = new TestStore();
    const { home, secrets, clock } = store;
    await createLedger({ home, store: 'store-1', org: 'Example Ops', secrets, clock, files: fs });
    return store;
  }

  async open(options: Partial<OpenOptions> = {}) {
    const { home, secrets, clock } = this;
    this.seen = new Seen();
    const anchor = {
      read: () => Promise.resolve(this.anchored),
      write: (note: string) => Promise.resolve(void (this.anchored = note)),
    };
    const report = (error: unknown) => void this.reported.push(error);
    const ledger = await openLedger({
      home,
      dist,
      secrets,
      anchor,
      clock,
      files: fs,
      projections: [this.seen],
      report,
      ...options,
    });
    opened.push(ledger);
    return ledger;
  }

  /** The store as a crash now would leave it, in another folder. */
  copy() {
    const store = new TestStore();
    cpSync(this.home, store.home, { recursive: true, filter: (path) => !path.endsWith('.reserve') });
    store.vault = new Map(this.vault);
    store.anchored = this.anchored;
    return store;
  }

  verify(options: Partial<VerifyOptions> = {}) {
    return verifyLedger(this.dir, { dist, ...options });
  }

  /** The ledger's files with this ending, in order. */
  paths(ending: string) {
    const names = readdirSync(this.dir).filter((name) => name.endsWith(ending));
    return names.sort().map((name) => join(this.dir, name));
  }
}

export function call(n: number): Draft {
  return {
    class: 'action',
    event: {
      kind: n % 2 ? 'result' : 'intent',
      n,
      grant: `g${n % 3}`,
      call: `c${n >> 1}`,
      subject: 'on-call',
    },
    protected: { identifiers: [`in_${n}`] },
  };
}

export const calls = (count: number, from = 0) => Array.from({ length: count }, (_, n) => call(from + n));

export async function all<T>(items: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

/** The ciphertext of one part of each of these records. */
export async function storedParts(store: TestStore, partClass: PartClass, seqs: number[]) {
  const sql = await loadSql(dist);
  const records = [
    ...store.paths('.sqlite').flatMap((path) => [...readSegment(sql, readFileSync(path))]),
    ...store
      .paths('.journal')
      .flatMap((path) => [...journalLines(readFileSync(path))].map(({ record }) => record)),
  ];
  return seqs.map((seq) => Buffer.from(records[seq]!.parts[slotOf(partClass)]!));
}

/** Every file below `folder`, by relative path. */
export function contents(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.sort().map((path) => [path.slice(folder.length + 1), readFileSync(path)]));
}

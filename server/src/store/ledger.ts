/** What the broker needs of a store, whatever keeps the records. store/file/ keeps them in files. */
import type { MainClass } from '../protocol/declare';
import type { LedgerDamage } from '../protocol/methods/log';
import type { ErasablePartClass, Erasure, PartClass, Range } from '../verify/envelope';
import type { Verification } from '../verify/verify-ledger';

export type { ErasablePartClass, MainClass, PartClass, Range };
export type SideClass = Exclude<PartClass, MainClass>;

/** How many records are read at once: few enough to decrypt without holding up the event loop. */
export const pageLength = 200;

/** Plain JSON. */
export type Fields = Readonly<Record<string, unknown>>;

/**
 * A record to commit: a main part, which says what happened, and side parts that can be erased separately.
 * Projections get these very objects, so the caller makes each with `asJson` and does not change it afterwards.
 */
export interface Draft extends Partial<Record<SideClass, Fields>> {
  class: MainClass;
  event: Fields & { kind: string };
}

/** A deep copy of plain data, as it would read back from JSON: a member that is undefined is left out. */
export function asJson<T>(value: T): T {
  // JSON has no negative zero.
  if (typeof value !== 'object' || value === null) return value === 0 ? (0 as T) : value;
  if (Array.isArray(value)) return value.map(asJson) as T;
  const copy: Partial<T> = {};
  for (const name in value) if (value[name] !== undefined) copy[name] = asJson(value[name]);
  return copy as T;
}

/** A record, decrypted. A part that was erased is absent, and named in `erased`. */
export interface Entry extends Partial<Record<SideClass, Fields>> {
  seq: number;
  time: string;
  /** The record hash, in hex. */
  hash: string;
  class: MainClass;
  event?: Fields & { kind: string };
  erased: PartClass[];
}

/** State that is derived from the ledger and nothing else. */
export interface Projection {
  /** Change it when the saved shape changes: a snapshot under other names is thrown away. */
  readonly name: string;
  /** The kinds of event that `apply` is given, besides `erasure`. Without it, every record. */
  readonly takes?: readonly string[];
  /**
   * Set it if `save` holds nothing from an erased record once the `erasure` entry has been applied.
   * Unless every projection does, erasing a main class means no snapshot, and one slow start.
   */
  readonly forgetsErased?: boolean;
  /**
   * Set it if `save` gives a long list of copies, which later records do not change. The list is then
   * written in pieces, with calls served in between.
   */
  readonly savesCopies?: boolean;
  /**
   * Called once for each durable record, in order, before its `commit` resolves. Reads the main part only.
   * If it throws, the ledger has a fault.
   */
  apply(entry: Entry): void;
  /** JSON for the start-up snapshot. */
  save(): unknown;
  load(saved: unknown): void;
}

/** Every member that is given must match. */
export interface Query {
  /** These match the main part's field of the same name. */
  kind?: string[];
  grant?: string;
  task?: string;
  run?: string;
  /** One id, or any of several. */
  call?: string | string[];
  target?: string;
  outcome?: string;
  captured_for?: string;
  /** Matches `subject`, `approver` or `by`. */
  person?: string;
  /** Matches one of the protected part's `identifiers`. */
  identifier?: string;
  /** The record still has a part of this class. */
  holding?: PartClass;
  /** Record times, in milliseconds: `since` included, `until` not. */
  since?: number;
  until?: number;
  /** Sequence numbers, neither included. */
  after?: number;
  before?: number;
  newestFirst?: boolean;
  /** Matches to pass over first. */
  offset?: number;
  limit?: number;
}

export interface ErasureRequest {
  class: ErasablePartClass;
  /** Ascending and apart. Every part of the class within them is erased. */
  ranges: readonly Range[];
  /** More fields for the `erasure` event, beside its `class` and `ranges`. */
  fields?: Fields;
  /**
   * Called once every earlier commit has reached the projections, and no later one can come before
   * the announcement. If it throws, as it should for a hold that is new, nothing is erased.
   */
  confirm?: () => void;
}

/** One record, readable without a key. */
export interface Disclosure {
  seq: number;
  /** Its leaf hash is the record hash. */
  envelope: string;
  /** Salt, then JSON, in base64. The envelope has the digest of each. */
  parts: Partial<Record<PartClass, string>>;
}

export interface CopiedFile {
  /** Its path in the folder, with forward slashes. */
  name: string;
  bytes: Buffer;
}

export interface Copy {
  /** Covers all `size` records. */
  checkpoint: string;
  size: number;
  files: AsyncIterable<CopiedFile>;
}

/** Each is set from a failed write, of the checkpoints file or of the anchor, until one succeeds. */
export type CheckpointFailures = Partial<Record<'checkpoint' | 'anchor', { since: string; error: string }>>;

export interface Ledger {
  /** The number of durable records. The projections have seen them all. */
  readonly size: number;
  /** The sequence number that this writer's next record should get: `size`, plus its records still being written. */
  readonly head: number;
  /**
   * Why the ledger takes no records, if it takes none. Damage, a mismatch with the anchor and a restored backup
   * last until a succession. Another writer, replaced storage and a failed projection are checked again at the next start.
   */
  readonly fault: string | undefined;
  /** Sets `fault` if records that were acknowledged are no longer where a restart would read them. */
  checkStorage(): Promise<void>;
  /**
   * Writes all of `drafts`, from sequence number `expectedHead` on, or none of them, also across a crash.
   * Resolves once they are durable. A writer need not wait for one commit before it makes the next.
   *
   * Rejects with `ledger_unavailable` if they cannot be written, or if the ledger does not end at `expectedHead`
   * when their turn comes: another writer has moved the head, or an earlier commit has failed.
   *
   * A `reserved` commit takes access away. It may use the space that is kept for that, and it goes ahead even
   * if an earlier commit of this writer has failed.
   */
  commit(drafts: readonly Draft[], expectedHead: number, options?: { reserved?: boolean }): Promise<Entry[]>;
  /** Streams matches in bounded memory. */
  read(query: Query): AsyncIterable<Entry>;
  /** The records with these numbers, in the ledger's order. It needs no search, and opens each file once. */
  readEach(seqs: readonly number[]): AsyncIterable<Entry>;
  count(query: Query): Promise<number>;
  /** Signs, stores and returns a checkpoint over every durable record. Rejects on a full disk. */
  checkpoint(): Promise<string>;
  /** Checkpoints, snapshots and anchors. */
  close(): Promise<void>;
}

/** What retention, exports and backups need as well. Hashes are in hex. */
export interface FullLedger extends Ledger {
  readonly origin: string;
  readonly verifierKey: string;
  /** Set, with `fault`, if this is a copy of a store: the original's folder. */
  readonly copyOf: string | undefined;
  readonly checkpointFailures: CheckpointFailures;
  readonly folders: FrozenLedgers;
  /** The sequence numbers of the matches, from the indexes alone. */
  scan(query: Query): AsyncIterable<number>;
  /** Calls `listener` with each new durable entry, after the projections. Returns a cancel. */
  subscribe(listener: (entry: Entry) => void): () => void;
  /** Gives the main part, and those of `sides` that the record still has. */
  disclose(seq: number, sides?: readonly SideClass[]): Promise<Disclosure>;
  inclusionProof(seq: number, size: number): Promise<string[]>;
  consistencyProof(from: number, to: number): Promise<string[]>;
  /** The stored checkpoints, oldest first. They thin out with age. */
  checkpoints(): string[];
  /** Resolves with the announcement once the parts are gone. One that was announced is always finished, at the latest at the next start. */
  erase(request: ErasureRequest): Promise<Entry>;
  /** Resolves with the new verifier key, which the old one endorses. */
  changeSigningKey(fields?: Fields): Promise<string>;
  /** Calls `use` with a copy that verifies. Commits go on meanwhile; sealing, erasure and a change of key wait. */
  copy<T>(use: (copy: Copy) => Promise<T>): Promise<T>;
  /** Checks every stored record as the offline verifier does, away from the caller's thread. It changes nothing. */
  verify(signal: AbortSignal): Promise<Verification>;
  /** Sets `fault`, for damage that a verification found. */
  markDamaged(why: string): void;
  /**
   * Closes this ledger, keeps its folder under another name, and starts one that carries its governance
   * events, those of `handover` too, then a `succession` event with `fields`. Open the ledger again,
   * with fresh projections.
   */
  succeed(fields?: Fields, handover?: Handover): Promise<{ keptAt: string; carried: number }>;
}

export type KnownRecord = Pick<Entry, 'seq' | 'time' | 'event'>;

/** What a successor carries, though the files may not have it. */
export interface Handover {
  /** What happened after the ledger stopped taking records, such as an emergency stop. */
  unwritten?: readonly Draft[];
  /** Governance records as they were read before any damage. */
  remembered?: readonly KnownRecord[];
}

/** What can be searched and read, whether or not it takes records. */
export type ReadableLedger = Pick<FullLedger, 'size' | 'read' | 'readEach' | 'count' | 'scan'>;

/** What proves a ledger's records to someone who has no key. */
export type ProvingLedger = Pick<
  FullLedger,
  'origin' | 'disclose' | 'inclusionProof' | 'consistencyProof' | 'checkpoints'
>;

/**
 * A ledger that takes no records, read as its files are: an earlier one, or the current one after a fault.
 * Every record that still decrypts is read, also past damage. Proofs reach only as far as its last checkpoint.
 */
export interface FrozenLedger extends ReadableLedger, ProvingLedger {
  /** Set if it does not verify, or lacks records. */
  readonly damage: LedgerDamage | undefined;
  /** Its readable records: how many, and their times in milliseconds. */
  readonly extent: { count: number; earliest: number; latest: number };
  /** Its own `succession` record, if it took over from another ledger. */
  readonly succession: Pick<Entry, 'time' | 'event'> | undefined;
  /** Records in a file that is too damaged to be written again. Nothing can be erased from them. */
  readonly unerasable: readonly Range[];
  /** Removes the parts, and leaves a signed note of that for the verifier. Record the erasure in the current ledger first. */
  erase(erasure: Erasure): Promise<void>;
}

/** Each is opened at its first use, and again if its files have changed. */
export interface FrozenLedgers {
  /** The names of the earlier ledgers that are in the store, oldest first. */
  earlier(): Promise<string[]>;
  /** Without `name`, the current ledger, which must have a fault. Rejects with `not_found` for an unknown name. */
  open(name?: string): Promise<FrozenLedger>;
  /** An earlier ledger's files, damage and all. Throws if the disk will not give one. */
  files(name: string): AsyncIterable<CopiedFile>;
}

/** All that a view needs. The one that views get hides records that are past their retention period. */
export type Records = Pick<Ledger, 'read' | 'count'>;

/** The records with these numbers, which must all ascend or all descend, in that order. */
export async function* readInOrder(
  ledger: Pick<Ledger, 'readEach'>,
  seqs: AsyncIterable<number> | Iterable<number>,
) {
  async function* read(page: number[]) {
    const entries: Entry[] = [];
    for await (const entry of ledger.readEach(page)) entries.push(entry);
    yield* (page[0] ?? 0) > (page.at(-1) ?? 0) ? entries.reverse() : entries;
  }
  const page: number[] = [];
  for await (const seq of seqs) if (page.push(seq) === pageLength) yield* read(page.splice(0));
  yield* read(page);
}

export function takesEntry({ takes }: Projection, { event }: Entry): boolean {
  const kind = event?.kind ?? '';
  return kind === 'erasure' || takes?.includes(kind) !== false;
}

/** Says whether the record with this number is erased. */
export type Gone = (seq: number) => boolean;

/** For a projection: if the entry announces an erasure of this class, the records to forget. */
export function erasedBy({ event }: Entry, name: MainClass): Gone | undefined {
  if (event?.kind !== 'erasure' || event.class !== name) return undefined;
  return (seq) => isInRanges(event.ranges as Range[], seq);
}

/** `ranges` must ascend. */
export function isInRanges(ranges: readonly Range[], seq: number): boolean {
  let [low, high] = [0, ranges.length - 1];
  while (low <= high) {
    const middle = (low + high) >>> 1;
    const [first, last] = ranges[middle] as Range;
    if (seq < first) high = middle - 1;
    else if (seq > last) low = middle + 1;
    else return true;
  }
  return false;
}

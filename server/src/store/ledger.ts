/** The ledger as the rest of the broker sees it. docs/ledger-format.md has what is on disk. */
import type { ErasableClass, Range } from '../verify/envelope';

export type { ErasableClass, Range };
export type MainClass = 'action' | 'denial' | 'grant' | 'governance';
export type SideClass = 'protected' | 'diagnostic' | 'capture';
export type PartClass = MainClass | SideClass;

/** Plain JSON. Members that are undefined are left out. */
export type Fields = Readonly<Record<string, unknown>>;

/** A record to append: one main part, which says what happened, and side parts with lives of their own. */
export interface Draft extends Partial<Record<SideClass, Fields>> {
  class: MainClass;
  event: Fields & { kind: string };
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
   * Set it if `save` gives a list that grows with the ledger, and that later records leave as it is.
   * The list is then written in pieces, so that it holds up no call.
   */
  readonly savesCopies?: boolean;
  /**
   * Called once for each durable record, in order, before its `append` resolves. Reads the main part only.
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
  call?: string;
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
  class: ErasableClass;
  /** Ascending and apart. Every part of the class within them goes. */
  ranges: readonly Range[];
  /** More fields for the `erasure` event, beside its `class` and `ranges`. */
  fields?: Fields;
  /**
   * Called once every earlier append has reached the projections, and no later one can come before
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
  /** The number of durable records, which is the next sequence number. */
  readonly size: number;
  /**
   * Set if the ledger is damaged, contradicts its anchor or came from a backup, which only succession ends.
   * Also set if a file was replaced under it or a projection failed, which the next start judges afresh.
   */
  readonly fault: string | undefined;
  /** Sets `fault` if a file has been replaced or removed. Appends and checkpoints check this themselves. */
  checkFiles(): Promise<void>;
  /**
   * Resolves once the record is on disk. Records land in the order of the calls. Rejects with
   * `ledger_unavailable`, and then the record is not in the ledger. `reserved` may use the space
   * that is kept for ending and stopping.
   */
  append(draft: Draft, options?: { reserved?: boolean }): Promise<Entry>;
  /** Streams matches in bounded memory. */
  read(query: Query): AsyncIterable<Entry>;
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
  /** Moves the journal's records into a segment now. */
  seal(): Promise<void>;
  /** Resolves with the new verifier key, which the old one endorses. */
  changeSigningKey(fields?: Fields): Promise<string>;
  /** Lends `use` a copy that verifies. Appends go on meanwhile; sealing, erasure and a change of key wait. */
  copy<T>(use: (copy: Copy) => Promise<T>): Promise<T>;
  /** No snapshot is saved while `isAhead` says that the projections hold a change that has no record yet. */
  skipSnapshotsWhile(isAhead: () => boolean): void;
  /** Sets `fault`, for damage that a verification found. */
  markDamaged(why: string): void;
  /**
   * Closes this ledger, keeps its folder under another name, and starts one that carries its governance
   * events, those among `unwritten` too, then a `succession` event with `fields`. Open the ledger again,
   * with fresh projections.
   */
  succeed(fields?: Fields, unwritten?: readonly Draft[]): Promise<{ keptAt: string; carried: number }>;
}

/** All that a view needs. The broker gives views one that withholds what is past its period. */
export type Records = Pick<Ledger, 'read' | 'count'>;

import type { EarlierLedger, LedgerDamage } from '../../protocol/methods/log';
import type { Entry, FrozenLedger, Projection, Query, ReadableLedger } from '../../store/ledger';

export interface ShownQuery extends Query {
  /** `identifier` then matches every record of a call that has the value. */
  wholeCalls?: boolean | undefined;
}

/** One ledger at one moment. */
export interface LedgerView {
  /** Absent for the current ledger. */
  name?: string | undefined;
  /** Without the parts that are past their period and could not be erased yet. */
  records: ReadableLedger;
  /** Absent for a ledger that takes records. It hides nothing. */
  frozen?: FrozenLedger;
}

/**
 * One ledger's records as people may see them. A part that is past its period looks erased, even where it could
 * not be. A damaged ledger gives every record that can still be read, so ask for `damage` after reading.
 */
export interface ShownRecords extends Pick<ReadableLedger, 'readEach'> {
  read(query: ShownQuery): AsyncIterable<Entry>;
  count(query: ShownQuery): Promise<number>;
  /** The earlier ledger of that name, or else the current one. If there is none, reading rejects with `not_found`. */
  of(ledger: string | undefined): ShownRecords;
  /** The store's earlier ledgers, oldest first. */
  earlier(): Promise<EarlierLedger[]>;
  /** The latest earlier ledger with a match, if the current one has none. A call lies in one ledger only. */
  ledgerOf(query: Query): Promise<string | undefined>;
  damage(): Promise<LedgerDamage | undefined>;
  /** Gives every record to fresh projections, as a start would. */
  replay(projections: readonly Projection[]): Promise<void>;
  /** For work that must see the same records throughout. */
  view(): Promise<LedgerView>;
}

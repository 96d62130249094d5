/** What verification can find. The set only grows: programs switch on these. */
export type DamageCode =
  | 'record_altered'
  | 'record_malformed'
  | 'record_missing'
  | 'record_inserted'
  | 'records_reordered'
  | 'chain_broken'
  | 'truncated'
  | 'rewritten'
  | 'unannounced_erasure'
  | 'segment_unreadable'
  | 'unsupported_version'
  | 'checkpoint_missing'
  | 'checkpoint_malformed'
  | 'bad_signature'
  | 'wrong_origin'
  | 'wrong_key'
  | 'bundle_malformed'
  | 'bundle_altered'
  | 'bad_proof'
  | 'approver_not_enrolled'
  | 'bad_timestamp';

/** The first bad record. What cannot be read from it is left out. */
export interface DamagePlace {
  seq: number;
  hash?: string;
  expectedPredecessor?: string;
  observedPredecessor?: string;
}

export class Damage extends Error {
  override readonly name = 'Damage';

  constructor(
    readonly code: DamageCode,
    message: string,
    readonly place?: DamagePlace,
  ) {
    super(message);
  }
}

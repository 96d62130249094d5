import * as z from 'zod';
import { Count, event, Personal } from '../../../protocol/declare';
import { ExportFormat, ExportGaps, Selection, Outlet, Rejection, Witness } from './schema';

const by = Personal;

export const exportEvents = {
  /** On disk before any of the export is given. */
  exported: event('governance', {
    by,
    format: ExportFormat,
    selection: Selection.omit({ identifier: true }).meta({ personal: true }),
    revealed: z.boolean(),
    reason: z.string().optional(),
    /** The earlier ledgers that it has records of, and what it says of those that it could not read whole. */
    ledgers: z.array(z.string()).optional(),
    ...ExportGaps.shape,
    /** The protected value that was searched for. */
    protected: z.object({ identifiers: z.array(z.string()).meta({ personal: true }) }).optional(),
  }),
  /** `export` is the `exported` record, and `sha256` covers the bundle up to its seal. */
  bundle_sealed: event('governance', { export: Count, records: Count, sha256: z.string() }),

  /** `secret` names the vault's entry. */
  witness_saved: event('governance', { by, witness: z.string(), definition: Witness, secret: z.string() }),
  witness_removed: event('governance', { by, witness: z.string() }),
  /** `timestamp` is an RFC 3161 token over the note's bytes, in base64. */
  checkpoint_witnessed: event('governance', {
    witness: z.string(),
    note: z.string(),
    timestamp: z.string().optional(),
    /** In the first receipt from a witness that can be read: its folders for the store's other ledgers. */
    other_ledgers: z.array(z.string()).optional(),
  }),
  /** Once for each outage, however long it lasts. */
  witness_failed: event('governance', { witness: z.string(), error: z.string() }),
  /** The witness holds what the ledger does not extend, such as `note`. */
  witness_conflict: event('governance', {
    witness: z.string(),
    error: z.string(),
    note: z.string().optional(),
  }),

  /** It starts at record `from` of the ledger `origin`, and takes a later ledger whole. */
  stream_saved: event('governance', {
    by,
    stream: z.string(),
    definition: Outlet,
    secret: z.string(),
    origin: z.string(),
    from: Count,
  }),
  stream_records_rejected: event('governance', { stream: z.string(), ...Rejection.shape }),
  stream_removed: event('governance', { by, stream: z.string() }),
};

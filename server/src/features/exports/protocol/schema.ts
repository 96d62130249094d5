import * as z from 'zod';
import { Count, Label, Time } from '../../../protocol/declare';
import { LogFilter } from '../../../protocol/methods/log';
import { Name } from '../../../protocol/target';

/** `timestamp` is an RFC 3161 authority. */
export const WitnessKind = z.enum(['folder', 'git', 'http', 'timestamp']);
export type WitnessKind = z.infer<typeof WitnessKind>;

/**
 * A place that the broker sends evidence to: a witness takes checkpoints, and a stream takes records.
 * It is kept in the ledger, so it holds no secret.
 */
export const Outlet = z.object({
  name: Name,
  /** A URL, a git remote or an absolute path. */
  address: z.string().min(1).max(2048),
  /** PEM certificates to trust for https. */
  ca: z.string().max(100_000).optional(),
  proxy: z.string().max(2048).optional(),
});
export type Outlet = z.infer<typeof Outlet>;

export const Witness = Outlet.extend({
  kind: WitnessKind,
  /** For git. */
  branch: z.string().max(200).optional(),
  /** For a timestamp authority: the PEM certificates that its tokens must lead to. */
  authority_ca: z.string().max(100_000).optional(),
});
export type Witness = z.infer<typeof Witness>;

/** What an approver gives beside an outlet. It goes to the vault, as does a login in `proxy`. */
export const OutletSecret = z.object({
  /** Sent as a bearer token, or as the whole value of `header`. */
  secret: z.string().max(16_000).optional(),
  header: z.string().max(100).optional(),
  /** Permits `http:` beyond loopback. */
  allow_plain_http: z.boolean().optional(),
});

/** Set from a failed delivery until one succeeds. */
const OutletFailure = z.object({ since: Time, error: z.string() });
export type OutletFailure = z.infer<typeof OutletFailure>;

export const WitnessView = Witness.pick({ name: true, kind: true, address: true }).extend({
  /** The latest checkpoint that it took. */
  last: z.object({ size: Count, at: Time }).optional(),
  trouble: OutletFailure.optional(),
  /** It holds a checkpoint that the ledger does not extend. `trouble` says which, and it gets no more. */
  conflict: z.boolean().optional(),
});
export type WitnessView = z.infer<typeof WitnessView>;

/** The collector would not take `count` of the records `first` to `last`. With a 2xx it does not say which. */
export const Rejection = z.object({ first: Count, last: Count, count: Count, status: Count });
export type Rejection = z.infer<typeof Rejection>;

export const StreamView = Outlet.pick({ name: true, address: true }).extend({
  /** Records that the collector has not acknowledged yet. */
  behind: Count,
  /** Events that the collector refused, or took and dropped. OTLP forbids sending them again. */
  rejected: Count,
  /** `gap_from` is the first record since which every batch, up to this one, had a rejection. */
  last_rejection: Rejection.extend({ at: Time, gap_from: Count.optional() }).optional(),
  trouble: OutletFailure.optional(),
});
export type StreamView = z.infer<typeof StreamView>;

export const ExportFormat = z.enum(['bundle', 'jsonl', 'csv', 'ocsf']);
export type ExportFormat = z.infer<typeof ExportFormat>;

/** A bundle takes one of `grant`, `task`, `case` and `calls`, and nothing else but `ledger`. Other formats take any mixture. */
export const Selection = LogFilter.extend({ case: Label.optional() });
export type Selection = z.infer<typeof Selection>;

/** What an export lacks because of a succession, as sentences. */
export const ExportGaps = z.object({
  /** It may lack records that were asked for: an earlier ledger that concerns it was damaged, cut short or deleted. */
  incomplete: z.array(z.string()).optional(),
  /** Other earlier ledgers that it could not read whole, or that have matches and were not searched. */
  notes: z.array(z.string()).optional(),
});
export type ExportGaps = z.infer<typeof ExportGaps>;

/** One pass of the verifier over the store's own ledger. */
export const VerificationResult = z.object({
  /** `error`: the pass could not be made, which says nothing of the ledger. */
  state: z.enum(['valid', 'damaged', 'error']),
  at: Time,
  records_checked: Count,
  /** A damage code, as `curfew audit verify` prints it. */
  first_error: z.string().optional(),
  message: z.string().optional(),
  first_bad_seq: Count.optional(),
  last_good_checkpoint: z.object({ size: Count, root: z.string() }).optional(),
  /** The records, both included, that no good checkpoint covered. */
  uncovered: z.object({ first: Count, last: Count }).optional(),
  /** The broker has only the ledger's own key. `curfew audit verify --key` takes one from outside. */
  key_source: z.enum(['outside', 'ledger']),
});
export type VerificationResult = z.infer<typeof VerificationResult>;

/** The overview's `integrity`. */
export const Integrity = z.object({
  verifying: z.boolean(),
  /** Absent until this ledger's first pass. */
  verdict: VerificationResult.optional(),
  witnesses: z.array(WitnessView),
  streams: z.array(StreamView),
});
export type Integrity = z.infer<typeof Integrity>;

import * as z from 'zod';
import { EndSource } from '../../../protocol/closure';
import { GrantState } from '../../../protocol/grant';
import { Count, Id, method, Time } from '../../../protocol/declare';
import { timelineLimits } from './limits';
import { LedgerName, LogFilter } from '../../../protocol/methods/log';

/**
 * Each call that was let through is a `call`. It is a `write` as well unless it only reads, and a `failure` as well
 * if it did not succeed. `late` is an agent's attempt after the end.
 */
export const LaneMarkKind = z.enum([
  'call',
  'write',
  'failure',
  'refusal',
  'approval',
  'end',
  'proof',
  'late',
]);
export type LaneMarkKind = z.infer<typeof LaneMarkKind>;

/** One record, or several of a kind that lie close together. Times are in milliseconds. */
export const LaneMark = z.object({
  kind: LaneMarkKind,
  count: Count,
  from: z.number(),
  to: z.number(),
  /** Sequence numbers. */
  first: Count,
  last: Count,
});
export type LaneMark = z.infer<typeof LaneMark>;

/** A grant's life, as much as a picture needs. */
export const Lane = z.object({
  grant: z.string(),
  task: z.string(),
  purpose: z.string(),
  actor: z.string(),
  state: GrantState,
  requested_at: Time,
  approved_at: Time.optional(),
  ends_at: Time.optional(),
  ended_at: Time.optional(),
  end_source: EndSource.optional(),
  /** Whether the closure is verified, once there is one. */
  proved: z.boolean().optional(),
  /** How many of its calls the closure says may still be running, if any. */
  may_still_run: Count.optional(),
  attempts_after_end: Count,
  /** How many of the records that its closure covers have been erased, if any. */
  records_erased: Count.optional(),
  marks: z.array(LaneMark),
});
export type Lane = z.infer<typeof Lane>;

export const LaneFilter = LogFilter.pick({
  ledger: true,
  grant: true,
  task: true,
  run: true,
  person: true,
  target: true,
  since: true,
  until: true,
}).extend({
  /** Any of these. */
  grants: z.array(Id).max(timelineLimits.grants).optional(),
});
export type LaneFilter = z.infer<typeof LaneFilter>;

const Part = z.record(z.string(), z.unknown());

export const RevealedRecord = z.object({
  seq: Count,
  protected: Part.optional(),
  diagnostic: Part.optional(),
  /** Too long for its share of the answer: this has only the start of `submitted`. */
  cut: z.literal(true).optional(),
});
export type RevealedRecord = z.infer<typeof RevealedRecord>;

export const timelineMethods = {
  /** The open grants, then those most recently busy, and how many match in all. */
  'timeline/read': method(
    'audit',
    { ...LaneFilter.shape, limit: Count.max(timelineLimits.lanes).optional() },
    z.object({ lanes: z.array(Lane), count: Count }),
  ),
  /** As `log/reveal`, for all the rows of a view at once. */
  'timeline/reveal': method(
    'audit',
    { seqs: z.array(Count).min(1).max(timelineLimits.revealed), ledger: LedgerName.optional() },
    z.object({ records: z.array(RevealedRecord) }),
  ),
};

import * as z from 'zod';
import { Count, Id, Label, method, Prose, Time } from '../declare';
import { limits } from '../limits';

/** A record's main part, with its event's fields beside these. An erased one has the kind `erased`. */
export const LogRecord = z.looseObject({
  seq: Count,
  time: Time,
  hash: z.string(),
  class: z.string(),
  kind: z.string(),
  /** The classes of the side parts that `log/reveal` would show. */
  concealed: z.array(z.string()),
  /** The classes of the parts that retention has erased. */
  erased: z.array(z.string()),
  /** Later readings of its fields. The original stays as it was. */
  corrections: z
    .array(
      z.object({
        seq: Count,
        time: Time,
        field: z.string(),
        reading: z.string(),
        reason: z.string(),
        by: z.string(),
      }),
    )
    .optional(),
  /** The cases that hold it. */
  holds: z.array(z.string()).optional(),
});
export type LogRecord = z.infer<typeof LogRecord>;

/** The name of an earlier ledger's folder in the store, as `log/ledgers` gives it. */
export const earlierLedgerName = /^ledger-\d{8}T\d{6}Z-[0-9a-f]{8}$/;
export const LedgerName = z
  .string()
  .regex(earlierLedgerName, 'Give a name that `curfew audit ledgers` lists');

export const LedgerDamage = z.object({
  /** The first thing that is wrong, as a sentence. */
  message: z.string(),
  /** The records that cannot be read, each range with both ends included. A search cannot match them. */
  unreadable: z.array(z.tuple([Count, Count])),
  /** A checkpoint proves the records below this number. Later ones decrypt, but one may be out of its place. */
  proved: Count,
});
export type LedgerDamage = z.infer<typeof LedgerDamage>;

/** A ledger that a succession left behind. */
export const EarlierLedger = z.object({
  name: z.string(),
  /** How many of its records can be read, and the times of the first and last. */
  records: Count,
  first_time: Time.optional(),
  last_time: Time.optional(),
  /** From the record of the succession, if that can be read. `fault` is absent if it was forced. */
  left: z
    .object({
      at: Time,
      by: z.string().optional(),
      reason: z.string().optional(),
      fault: z.string().optional(),
    })
    .optional(),
  damage: LedgerDamage.optional(),
  /** A succession names it, but its folder is not in the store. It cannot be read. */
  missing: z.boolean().optional(),
});
export type EarlierLedger = z.infer<typeof EarlierLedger>;

/** Every member that is given must match. */
export const LogFilter = z.object({
  /** An earlier ledger to look in, in place of the current one. Each ledger numbers its records from 0. */
  ledger: LedgerName.optional(),
  kind: z.array(z.string()).max(50).optional(),
  grant: Id.optional(),
  task: Label.optional(),
  run: Id.optional(),
  call: Id.optional(),
  /** Any of these calls. */
  calls: z.array(Id).min(1).max(limits.callsInFilter).optional(),
  /** As subject, approver or author. */
  person: Label.optional(),
  target: Label.optional(),
  outcome: Label.optional(),
  /** A protected value, such as an invoice id in a path. */
  identifier: z.string().max(2000).optional(),
  /** A time with a zone, a date (local midnight), or a duration back from now. */
  since: z.string().optional(),
  until: z.string().optional(),
  /** Sequence numbers, neither included. */
  after: z.number().int().optional(),
  before: Count.optional(),
});
export type LogFilter = z.infer<typeof LogFilter>;

/** With `whole_calls`, `identifier` matches every record of a call that has the value, and so its result too. */
const logQuery = { ...LogFilter.shape, whole_calls: z.boolean().optional() };
/** Set if the ledger is damaged. The answer then comes from the records that can still be read. */
const damage = LedgerDamage.optional();

export const logMethods = {
  /** One page: 1,000 records unless `limit` is lower. */
  'log/read': method(
    'audit',
    {
      ...logQuery,
      newest_first: z.boolean().optional(),
      offset: Count.optional(),
      limit: Count.max(1000).optional(),
    },
    z.object({ records: z.array(LogRecord), damage }),
  ),
  'log/count': method('audit', logQuery, z.object({ count: Count, damage })),
  /** Oldest first. The first call reads each of them once, which takes as long as verifying it. */
  'log/ledgers': method('audit', {}, z.object({ ledgers: z.array(EarlierLedger) })),
  /** Gives protected and diagnostic parts, after recording who looked at which. */
  'log/reveal': method(
    'audit',
    { seqs: z.array(Count).min(1).max(1000), ledger: LedgerName.optional(), reason: Prose.optional() },
    z.object({
      records: z.array(
        z.object({
          seq: Count,
          protected: z.record(z.string(), z.unknown()).optional(),
          diagnostic: z.record(z.string(), z.unknown()).optional(),
        }),
      ),
    }),
  ),
  /** A fresh signed note. */
  'audit/checkpoint': method('local', {}, z.object({ note: z.string() })),
};

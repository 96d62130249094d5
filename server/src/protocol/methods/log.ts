import * as z from 'zod';
import { Count, Id, Label, method, Prose, Time } from '../declare';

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

/** The longest list of calls that a filter or a hold may name. */
export const mostCalls = 1000;

/** Every member that is given must match. */
export const LogFilter = z.object({
  kind: z.array(z.string()).max(50).optional(),
  grant: Id.optional(),
  task: Label.optional(),
  run: Id.optional(),
  call: Id.optional(),
  /** Any of these calls. */
  calls: z.array(Id).min(1).max(mostCalls).optional(),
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

export const logMethods = {
  /** One page: 1,000 records unless `limit` is lower. */
  'log/read': method(
    'audit',
    {
      ...LogFilter.shape,
      newest_first: z.boolean().optional(),
      offset: Count.optional(),
      limit: Count.max(1000).optional(),
    },
    z.object({ records: z.array(LogRecord) }),
  ),
  'log/count': method('audit', LogFilter.shape, z.object({ count: Count })),
  /** Gives protected and diagnostic parts, after recording who looked at which. */
  'log/reveal': method(
    'audit',
    { seqs: z.array(Count).min(1).max(1000), reason: Prose.optional() },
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

import * as z from 'zod';
import { limits } from '../../../protocol/limits';
import { Count, Id, Label, Personal, Prose, Time } from '../../../protocol/declare';

/** Side parts come first, so that a pass cut short leaves none without the record that explains it. */
export const ErasableClass = z.enum(['capture', 'diagnostic', 'protected', 'action', 'denial', 'grant']);
export type ErasableClass = z.infer<typeof ErasableClass>;

/** Such as `400d`. */
export const Duration = z.string().max(40);

const Owner = Label.meta({ personal: true });
const ClassTerms = z.strictObject({ purpose: Prose, period: Duration, owner: Owner });
const LastingTerms = ClassTerms.omit({ period: true });

const classes = <Terms extends z.ZodType, Lasting extends z.ZodType>(terms: Terms, governance: Lasting) =>
  z.strictObject({
    action: terms,
    denial: terms,
    grant: terms,
    protected: terms,
    diagnostic: terms,
    capture: terms,
    governance,
  });

export const RetentionPolicy = z.object({
  /** The period of `capture` is the furthest that a capture's own expiry may be set. */
  classes: classes(ClassTerms, LastingTerms),
  owners: z.strictObject({ schema: Owner, privacy: Owner, holds: Owner, integrity: Owner }),
  cadences: z.strictObject({
    deletion: Duration,
    verification: Duration,
    checkpoint_export: Duration,
    /** The longest that a hold should go without a review. */
    hold_review: Duration.optional(),
  }),
  /** How long people keep backups. Curfew cannot reach them, so it only states this. */
  backup_period: Duration.optional(),
});
export type RetentionPolicy = z.infer<typeof RetentionPolicy>;

/** What is left out stays as it is. */
export const PolicyChange = z.object({
  classes: classes(ClassTerms.partial(), LastingTerms.partial()).partial().optional(),
  owners: RetentionPolicy.shape.owners.partial().optional(),
  cadences: RetentionPolicy.shape.cadences.partial().optional(),
  backup_period: RetentionPolicy.shape.backup_period,
});
export type PolicyChange = z.infer<typeof PolicyChange>;

/** Version 1 is the one that a store starts with. It has no author. */
export const PolicyView = RetentionPolicy.extend({
  version: Count,
  by: z.string().optional(),
  at: Time.optional(),
  reason: z.string().optional(),
});
export type PolicyView = z.infer<typeof PolicyView>;

/**
 * Every member that is given must match. A request may give a time as the log's filter does; it is
 * stored in UTC. `since` is included, and `until` is not.
 */
export const Selector = z.strictObject({
  since: z.string().max(60).optional(),
  until: z.string().max(60).optional(),
  run: Id.optional(),
  grant: Id.optional(),
  task: Label.optional(),
  target: Label.optional(),
  /** Any of these calls. This is how a search is held without putting its protected words in the hold. */
  calls: z.array(Id).min(1).max(limits.callsInFilter).optional(),
  /** A hold also covers the records that name this person as approver or author. */
  subject: Label.meta({ personal: true }).optional(),
});
export type Selector = z.infer<typeof Selector>;

export const HoldView = z.object({
  case: z.string(),
  /** A record is held if any of them matches it. */
  selectors: z.array(Selector),
  by: z.string(),
  authority: z.string(),
  placed_at: Time,
  /** When `review_at` was last set, if that was after the hold was placed. */
  reviewed_at: Time.optional(),
  review_at: Time,
  overdue: z.boolean(),
  released: z.object({ by: z.string(), at: Time, reason: z.string() }).optional(),
});
export type HoldView = z.infer<typeof HoldView>;

export const CaptureView = z.object({
  case: z.string(),
  selector: Selector,
  readers: z.array(z.string()),
  by: z.string(),
  reason: z.string(),
  approved_at: Time,
  /** From then on nothing is captured, and what was captured is due for erasure. */
  expires_at: Time,
  review_at: Time,
  overdue: z.boolean(),
  state: z.enum(['active', 'expired', 'ended']),
});
export type CaptureView = z.infer<typeof CaptureView>;

/** What a pass did with the parts of one class that are past their period. */
export const ClassResult = z.object({
  class: ErasableClass,
  /** In a dry run, those that would be. */
  erased: Count,
  held: Count,
  /** Live state, or a record that stays, depends on them. */
  needed: Count,
  /** Past their period only by a jump of the clock that nobody has confirmed. */
  deferred: Count,
  /** The first and last record to lose a part. The `erasure` record has the exact ranges. */
  range: z.tuple([Count, Count]).optional(),
});
export type ClassResult = z.infer<typeof ClassResult>;

export const DeletionPass = z.object({
  policy_version: Count,
  /** A person, or `system:curfew` for the schedule. */
  executor: Personal,
  result: z.enum(['done', 'failed']),
  error: z.string().optional(),
  classes: z.array(ClassResult),
});
export type DeletionPass = z.infer<typeof DeletionPass>;

export const DeletionState = z.object({
  /** Set by a succession, until `retention/resume`. */
  suspended: z.boolean(),
  /** Set while a jump of the clock defers erasure: how far it jumped. */
  clock_leap_ms: z.number().optional(),
  /** The last pass that was recorded. A scheduled one that finds nothing to do is not. */
  last_pass: DeletionPass.extend({ at: Time }).optional(),
});
export type DeletionState = z.infer<typeof DeletionState>;

import * as z from 'zod';
import { Closure, EndSource } from './closure';
import { reasons } from './errors';
import { Count, Id, Label, Prose, Time } from './declare';
import { RuleViews } from './rule';

/** An issue, pull request or incident. `key` is such as `INC-482` or `acme/shop#12`. */
export const TrackerItem = z.object({ tracker: z.string(), key: z.string() });
export type TrackerItem = z.infer<typeof TrackerItem>;

/** Whether closing a tracker's item ends a grant. */
export const Tracking = z.object({
  ends_grant: z.boolean(),
  /** The items whose closing does. */
  links: z.array(TrackerItem),
  /** The same in whole sentences, with the reason if it does not. */
  words: z.string(),
});
export type Tracking = z.infer<typeof Tracking>;

/** A time when a grant was active, and a close of its item could have gone unnoticed. */
export const TrackerOutage = TrackerItem.extend({
  grant: z.string(),
  task: z.string(),
  problem: z.string(),
  began_at: Time,
  /** When the tracker answered again, or else when the grant ended. */
  ended_at: Time.optional(),
});
export type TrackerOutage = z.infer<typeof TrackerOutage>;

export const GrantState = z.enum(['pending', 'active', 'denied', 'ended']);
export type GrantState = z.infer<typeof GrantState>;

const RuleList = z.array(z.string()).optional();

/** What is asked for. `file` is a grant file's text, which the other members override or, for rules, add to. */
export const GrantRequest = z.object({
  task: Label.optional(),
  purpose: Prose.optional(),
  /** Such as `30m`. */
  duration: z.string().optional(),
  /** RFC 3339, with a zone. */
  ends_at: z.string().optional(),
  allow: RuleList,
  ask: RuleList,
  verify: RuleList,
  done_when: Prose.optional(),
  owner: Label.optional(),
  supersedes: Id.optional(),
  max_calls: z.number().int().positive().optional(),
  /** Such as `30/min`. */
  rate: z.string().optional(),
  file: z.string().max(1_000_000).optional(),
});
export type GrantRequest = z.infer<typeof GrantRequest>;

export const GrantView = z.object({
  grant: z.string(),
  state: GrantState,
  /** Why calls are refused, and the next step, unless the grant is active. */
  reason: z.enum(reasons).optional(),
  hint: z.string().optional(),
  task: z.string(),
  purpose: z.string(),
  done_when: z.string().optional(),
  owner: z.string().optional(),
  subject: z.string(),
  run: z.string(),
  actor: z.string(),
  approver: z.string().optional(),
  /** The approver's word to the agent. */
  note: z.string().optional(),
  ...RuleViews.shape,
  targets: z.array(z.object({ name: z.string(), environment: z.string(), production: z.boolean() })),
  max_calls: Count.optional(),
  rate_per_min: Count.optional(),
  calls_used: Count,
  attempts_after_end: Count,
  supersedes: z.string().optional(),
  superseded_by: z.string().optional(),
  requested_at: Time,
  approved_at: Time.optional(),
  ends_at: Time.optional(),
  ended_at: Time.optional(),
  end_source: EndSource.optional(),
  ended_by: z.string().optional(),
  end_reason: z.string().optional(),
  /** While it is pending or active. */
  tracking: Tracking.optional(),
  /** Written once the calls of a grant that was active have settled. */
  closure: Closure.optional(),
  /** The caller ended a grant that it may not see. Only its id, state and end are given; the rest is empty. */
  withheld: z.literal(true).optional(),
});
export type GrantView = z.infer<typeof GrantView>;

/** `durable` is false if the end holds in this broker but could not be written yet. */
export const Ending = z.object({ grants: z.array(GrantView), durable: z.boolean() });
export type Ending = z.infer<typeof Ending>;

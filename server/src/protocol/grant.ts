import * as z from 'zod';
import { Closure, EndSource } from './closure';
import { reasons } from './errors';
import { Count, Id, Label, Prose, Time } from './method';
import { RuleViews } from './rule';
import { Tracking } from './tracking';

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

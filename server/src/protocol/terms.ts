import * as z from 'zod';
import { Count, Time } from './declare';
import { RuleText } from './rule';

/**
 * How rules are read. Grants and roles keep the version that they were approved under, so an upgrade does not
 * change what they permit. Raise it whenever a rule or a built-in preset would cover anything else.
 */
export const matcherVersion = 2;

/** All that a grant permits. An approval signs exactly this, and then it never changes. */
export const Terms = z.object({
  task: z.string(),
  purpose: z.string(),
  done_when: z.string().optional(),
  owner: z.string().optional(),
  subject: z.string(),
  rules: z.array(RuleText),
  /** Absent in version 1. */
  matcher: Count.optional(),
  /** Dropped `ask` rules, and rules that were dropped from a grant that this one supersedes. See `droppedRules`. */
  excluded: z.array(z.string()),
  /** The text of every rule that was asked for, kept or not. Absent in matcher version 1. */
  requested: z.array(z.string()).optional(),
  /** `TARGET ACTION`s for the closure's proofs. */
  verify: z.array(z.string()),
  /** Counted from the approval. */
  duration_ms: z.number().int().positive(),
  not_after: Time.optional(),
  max_calls: Count.optional(),
  rate_per_min: Count.optional(),
  supersedes: z.string().optional(),
  /** The call for which an approver added rules. It is then the grant that it supersedes, with those rules too. */
  widened_for: z.string().optional(),
  /** Digests of where each target points, and of what each preset permits. */
  targets: z.array(z.object({ name: z.string(), digest: z.string() })),
  presets: z.array(z.object({ name: z.string(), digest: z.string() })),
});
export type Terms = z.infer<typeof Terms>;

/** How an approver cuts a request down. Rules are named by their place in `Terms.rules`. */
export const Narrowing = z.strictObject({
  duration_ms: z.number().int().positive().optional(),
  drop: z.array(Count).optional(),
  ask: z.array(Count).optional(),
});
export type Narrowing = z.infer<typeof Narrowing>;

import * as z from 'zod';
import { Count, Time } from '../../../protocol/declare';
import { Name } from '../../../protocol/target';
import { TrackerItem } from '../../../protocol/grant';

/** `generic` is any system that can send a signed event. It is never polled. */
export const TrackerKind = z.enum(['github', 'gitlab', 'jira', 'linear', 'pagerduty', 'generic']);
export type TrackerKind = z.infer<typeof TrackerKind>;

const Address = z.string().max(2000);
const Secret = z.string().max(16_384);

/** What an approver says about a tracker. */
export const TrackerSpec = z.object({
  name: Name,
  kind: TrackerKind,
  /** Where people see it in a browser. GitHub and GitLab default to the public sites. */
  url: Address.optional(),
  /** The default follows from `url`. */
  api_url: Address.optional(),
  /** For GitHub and GitLab: the only owner, group or repository that tasks may link to. */
  project: z.string().max(200).optional(),
  /** A task with a word that matches one of these, such as `INC-\d+`, links to this tracker. */
  patterns: z.array(z.string().max(100)).max(20).optional(),
  /** How often to poll, such as `30s`, or `never` to rely on webhooks. */
  every: z.string().optional(),
  /** PEM certificates to trust in place of the public roots. */
  ca: z.string().max(1_000_000).optional(),
  proxy: Address.optional(),
  token: Secret.optional(),
  webhook_secret: Secret.optional(),
});
export type TrackerSpec = z.infer<typeof TrackerSpec>;

/** It is kept in the ledger, so it holds no secret. Addresses have no slash at their end. */
export const Tracker = z.object({
  name: z.string(),
  kind: TrackerKind,
  url: z.string().optional(),
  project: z.string().optional(),
  patterns: z.array(z.string()),
  /** Absent if it is never polled. */
  poll: z
    .object({ api_url: z.string(), every_ms: Count, ca: z.string().optional(), proxy: z.string().optional() })
    .optional(),
  webhooks: z.boolean(),
});
export type Tracker = z.infer<typeof Tracker>;

/** What a tracker last said of a link. `not_polled` waits for a webhook. */
export const LinkStatus = TrackerItem.extend({
  state: z.enum(['checking', 'open', 'closed', 'unreachable', 'not_polled']),
  /** Why a close could go unnoticed, and the next step. Never the tracker's own words. */
  problem: z.string().optional(),
  /** When the tracker last gave the state. */
  answered_at: Time.optional(),
});
export type LinkStatus = z.infer<typeof LinkStatus>;

export const TaskLink = LinkStatus.extend({ task: z.string() });
export type TaskLink = z.infer<typeof TaskLink>;

/** `problem` says why a receiver that is on is not listening. */
export const ReceiverStatus = z.object({ url: z.string(), problem: z.string().optional() });
export type ReceiverStatus = z.infer<typeof ReceiverStatus>;

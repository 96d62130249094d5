import * as z from 'zod';
import { Outcome, Remote } from './call';
import { Count, Time } from './declare';
import { ChannelName } from './channel';

export const EndSource = z.enum([
  'expired',
  'revoked',
  'task_closed',
  'run_exited',
  'finished',
  'superseded',
  'emergency_stop',
  /** Nobody decided the request in time. */
  'lapsed',
  'rebooted',
  'target_changed',
  'preset_changed',
  'subject_disabled',
  /** Its ledger was replaced, after damage or a restore. */
  'succession',
]);
export type EndSource = z.infer<typeof EndSource>;

/** The local socket, or the WebSocket listener. */
export const Transport = z.enum(['socket', 'ws']);
export type Transport = z.infer<typeof Transport>;

/** The broker's own attempt, after the end, at something that the grant covered. */
export const Proof = z.object({
  channel: ChannelName,
  call: z.string().optional(),
  /** How it reached the broker. Where this is absent, a probe used the local socket. */
  transport: Transport.optional(),
  /** How the gate answered. Only `grant_ended` is a proof. */
  reason: z.string(),
  target: z.string().optional(),
  operation: z.string().optional(),
  /** The call in which the same action succeeded under the grant, or null if there was none. */
  earlier_success: z.string().nullable(),
});
export type Proof = z.infer<typeof Proof>;

/** The fixed record of how a grant ended. */
export const Closure = z.object({
  ended_at: Time,
  source: EndSource,
  /** When the task's item closed, by the tracker's clock. `ended_at` is when Curfew learnt of it. */
  tracker_closed_at: Time.optional(),
  /** How the agent reached the broker. The proofs go the same way, unless that listener is off. */
  agent_transport: Transport.optional(),
  calls_succeeded: Count,
  /**
   * Calls that the end had refused when this was written, those that were waiting included. It never grows, so
   * show a grant's `attempts_after_end` instead.
   */
  denied_after_end: Count,
  proofs: z.array(Proof),
  verified: z.boolean(),
  in_flight: z.array(z.object({ call: z.string(), outcome: Outcome, remote: Remote.optional() })),
  derived: z.array(z.object({ kind: z.string(), lapses_at: Time.optional(), serial: z.string().optional() })),
  /** The grant's records below sequence number `before`: how many, and the base64 Merkle root of their hashes. */
  records: z.object({ before: Count, count: Count, root: z.string() }),
  not_proved: z.array(z.string()),
});
export type Closure = z.infer<typeof Closure>;

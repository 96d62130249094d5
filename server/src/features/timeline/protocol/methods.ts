import * as z from 'zod';
import { EndSource } from '../../../protocol/closure';
import { GrantState } from '../../../protocol/grant';
import { Count, method, Time } from '../../../protocol/declare';
import { LogFilter } from '../../../protocol/methods/log';

/** `failure` is a call that was let through and did not succeed; `late`, an agent's attempt after the end. */
export const LaneMarkKind = z.enum(['call', 'failure', 'refusal', 'approval', 'end', 'proof', 'late']);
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
  state: GrantState,
  requested_at: Time,
  approved_at: Time.optional(),
  ends_at: Time.optional(),
  ended_at: Time.optional(),
  end_source: EndSource.optional(),
  /** Whether the closure is verified, once there is one. */
  proved: z.boolean().optional(),
  attempts_after_end: Count,
  marks: z.array(LaneMark),
});
export type Lane = z.infer<typeof Lane>;

export const LaneFilter = LogFilter.pick({
  grant: true,
  task: true,
  run: true,
  person: true,
  target: true,
  since: true,
  until: true,
});
export type LaneFilter = z.infer<typeof LaneFilter>;

export const mostLanes = 50;

export const timelineMethods = {
  /** The open grants, then those most recently busy, and how many match in all. */
  'timeline/read': method(
    'audit',
    { ...LaneFilter.shape, limit: Count.max(mostLanes).optional() },
    z.object({ lanes: z.array(Lane), count: Count }),
  ),
};

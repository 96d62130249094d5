/** What cards and reviews say of trackers. The rest is in features/trackers/protocol. */
import * as z from 'zod';
import { Time } from './method';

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

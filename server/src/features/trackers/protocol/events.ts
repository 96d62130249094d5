import * as z from 'zod';
import { event, Personal, Time } from '../../../protocol/declare';
import { Author } from '../../../protocol/events/grants';
import { TrackerItem } from '../../../protocol/grant';
import { Tracker } from './schema';

const by = Personal;
const grantLink = { grant: z.string(), task: z.string(), ...TrackerItem.shape };

export const trackerEvents = {
  /** `secret` names the vault's entry. */
  tracker_saved: event('governance', { by, tracker: z.string(), definition: Tracker, secret: z.string() }),
  tracker_removed: event('governance', { by, tracker: z.string() }),
  /** On disk before an approver's test reads the item with the tracker's token. */
  tracker_tested: event('governance', { by, ...TrackerItem.shape }),
  /** `secret` names the vault's entry for its certificate and key. */
  receiver_started: event('governance', {
    by,
    host: z.string(),
    port: z.number(),
    secret: z.string().optional(),
  }),
  receiver_stopped: event('governance', { by }),

  task_linked: event('grant', { task: z.string(), ...Author.shape, ...TrackerItem.shape }),
  task_unlinked: event('grant', { task: z.string(), by }),
  /** A signed close. `digest` is of the tracker's name and the body, and tells a duplicate. */
  webhook_received: event('grant', { ...TrackerItem.shape, closed_at: Time, digest: z.string() }),
  /** The tracker cannot be read for an active grant's item. The grant's end also ends the outage. */
  tracker_outage_began: event('grant', { ...grantLink, problem: z.string() }),
  tracker_outage_ended: event('grant', grantLink),
};

import * as z from 'zod';
import { Label, method, Nothing } from '../../../protocol/declare';
import { Name } from '../../../protocol/target';
import { TrackerItem } from '../../../protocol/grant';
import { LinkStatus, ReceiverStatus, TaskLink, Tracker, TrackerSpec } from './schema';

/** A tracker's page, or a key that matches a tracker's pattern. */
const item = z.string().trim().min(1).max(2000);

export const trackerMethods = {
  'tracker/add': method('configure', { ...TrackerSpec.shape, replace: z.boolean().optional() }, Tracker),
  'tracker/remove': method('configure', { name: Name }, Nothing),
  /** Asks the tracker once, and closes nothing. */
  'tracker/test': method('configure', { item }, LinkStatus),
  /** `links` are those of the tasks that have a pending or active grant. */
  'tracker/status': method(
    'approver',
    {},
    z.object({ trackers: z.array(Tracker), links: z.array(TaskLink), receiver: ReceiverStatus.optional() }),
  ),

  /** A further link can only end access sooner, so it needs no key. Removing one does. */
  'task/link': method('local', { task: Label, item }, TrackerItem),
  'task/unlink': method('approve', { task: Label }, Nothing),

  /** Takes webhooks, on 127.0.0.1 by default. Beyond loopback it takes `tls`, in PEM. */
  'receiver/on': method(
    'configure',
    {
      host: Label.optional(),
      port: z.number().int().min(0).max(65_535).optional(),
      tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
    },
    z.object({ url: z.string() }),
  ),
  'receiver/off': method('configure', {}, Nothing),
};

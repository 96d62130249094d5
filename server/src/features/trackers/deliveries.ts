import { createHash } from 'node:crypto';
import { type Grant, sameTask } from '../../core/grants/grant';
import { isoTime } from '../../platform/clock';
import type { Tracker } from './protocol/schema';
import { endGrants } from './closing';
import { secretsOf, type TrackerContext } from './context';
import type { Delivery, Outcome } from './receiver';
import type { Watcher } from './watcher';
import { isSigned, type Signal, webhookFormats } from './webhooks';

/** How far this machine's clock may be ahead of a tracker's. */
const skewMs = 60_000;

/** Acts on a webhook if it is signed, new, and says that an item closed. */
export async function deliver(
  context: TrackerContext,
  watcher: Watcher,
  delivery: Delivery,
): Promise<Outcome> {
  const { book, vault, recorder, state } = context;
  const { headers, body } = delivery;
  const saved = book.get(delivery.tracker);
  const format = saved && webhookFormats[saved.definition.kind];
  const secret = saved && secretsOf(saved, vault)?.webhook_secret;
  if (!format || !secret || !isSigned(format, headers, body, secret)) return 'unsigned';

  const tracker = saved.definition;
  const signal = format.read(body.toString(), tracker);
  if (signal === 'malformed') return 'malformed';
  if (signal === 'ignored') return 'accepted';
  const digest = createHash('sha256').update(`${tracker.name}\n`).update(body).digest('hex');
  if (!book.admit(digest)) return 'accepted';

  const link = { tracker: tracker.name, key: signal.keys[0] };
  const named = state.grants
    .open()
    .filter(
      (grant) =>
        watcher
          .linksOf(grant)
          .some(({ tracker: name, key }) => name === tracker.name && signal.keys.includes(key)) ||
        (tracker.kind === 'generic' && sameTask(grant.terms.task, link.key)),
    );
  const reached = named.filter((grant) => predates(grant, signal, tracker));
  const ends = endGrants(context, reached, { ...link, via: 'webhook', at: signal.closedAt });
  // After the ends, so that no crash leaves a delivery counted as acted on when it was not.
  const written = recorder.recordEventually({
    kind: 'webhook_received',
    ...link,
    closed_at: isoTime(signal.closedAt),
    digest,
  });
  // Whether the item was really reopened for the grants that are left is for a poll to say.
  for (const key of signal.keys) watcher.hurry({ tracker: tracker.name, key });
  await Promise.all([ends, written]);
  return 'accepted';
}

/**
 * Whether the close came after the grant, which a late or replayed event's did not. Where no poll
 * can settle a near thing, the grant ends.
 */
function predates(grant: Grant, { closedAt }: Signal, { poll }: Tracker): boolean {
  return Date.parse(grant.approval?.at ?? grant.requestedAt) <= closedAt + (poll ? 0 : skewMs);
}

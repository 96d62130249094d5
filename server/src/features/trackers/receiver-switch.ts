import { createHash } from 'node:crypto';
import type { Grant } from '../../core/grants/grant';
import { startOf } from '../../core/grants/grant-records';
import { sameTask } from '../../words/grant';
import { isoTime } from '../../platform/clock';
import { messageOf } from '../../protocol/errors';
import type { TrackerItem } from '../../protocol/grant';
import { storedSecrets, recordWithSecrets, discardSecrets } from '../destinations';
import type { TrackerContext } from './feature';
import type { TrackerMonitor } from './monitor';
import type { ReceiverStatus, Tracker } from './protocol/schema';
import {
  type ReceiverAddress,
  type Receiver,
  receiverUrl,
  startReceiver,
  type Webhook,
  type WebhookOutcome,
} from './receiver';
import { trackerSecrets } from './saved';
import { webhookFormats, isSigned, type CloseEvent } from './webhooks';

/** How far this machine's clock may be ahead of a tracker's. */
const skewMs = 60_000;

/** Keeps the receiver as the ledger says it should be. The caller makes one change at a time. */
export class ReceiverSwitch {
  private receiver: Receiver | undefined;
  private problem: string | undefined;

  constructor(
    private readonly context: TrackerContext,
    private readonly monitor: TrackerMonitor,
  ) {}

  /** A port that has been taken meanwhile is shown as a problem, and does not stop the broker. */
  async resume(): Promise<void> {
    this.close();
    const saved = this.context.trackers.receiver;
    if (!saved) return;
    try {
      // Even if the vault has lost the key, it never falls back to plain http.
      const tls = saved.secret
        ? ((storedSecrets(this.context, saved.secret) ?? {}) as ReceiverAddress['tls'])
        : undefined;
      await this.listen({ ...saved, tls });
    } catch (error) {
      this.problem = messageOf(error);
    }
  }

  /** If this fails, the receiver is as it was. Without a port, it keeps its own or takes a free one. */
  async turnOn(
    by: string,
    { host = '127.0.0.1', port, tls }: Partial<ReceiverAddress>,
  ): Promise<{ url: string }> {
    const { context } = this;
    const before = context.trackers.receiver;
    try {
      this.close();
      const address = { host, port: await this.listen({ host, port: port ?? before?.port ?? 0, tls }) };
      const event = { kind: 'receiver_started', by, ...address } as const;
      if (tls) await recordWithSecrets(context, event, tls);
      else await context.recorder.record(event);
      await discardSecrets(context, before?.secret);
      return { url: receiverUrl(address, tls !== undefined) };
    } catch (error) {
      await this.resume();
      throw error;
    }
  }

  async turnOff(by: string): Promise<void> {
    const { trackers, recorder } = this.context;
    const before = trackers.receiver;
    if (!before) return;
    await recorder.record({ kind: 'receiver_stopped', by });
    this.close();
    await discardSecrets(this.context, before.secret);
  }

  get isListening(): boolean {
    return this.receiver !== undefined;
  }

  status(): ReceiverStatus | undefined {
    const saved = this.context.trackers.receiver;
    return saved && { url: receiverUrl(saved, saved.secret !== undefined), problem: this.problem };
  }

  close(): void {
    this.receiver?.close();
    this.receiver = this.problem = undefined;
  }

  private async listen(place: ReceiverAddress): Promise<number> {
    const { context, monitor } = this;
    const deliver = (webhook: Webhook) => actOnWebhook(context, monitor, webhook);
    this.receiver = await startReceiver(place, deliver, context.report);
    return this.receiver.port;
  }
}

/** Acts on a webhook if it is signed, new, and says that an item closed. */
async function actOnWebhook(
  context: TrackerContext,
  monitor: TrackerMonitor,
  webhook: Webhook,
): Promise<WebhookOutcome> {
  const { trackers, recorder, state } = context;
  const { headers, body } = webhook;
  const saved = trackers.get(webhook.tracker);
  const format = saved && webhookFormats[saved.definition.kind];
  const secret = saved && trackerSecrets(context, saved)?.webhook_secret;
  if (!format || !secret || !isSigned(format, headers, body, secret)) return 'unsigned';

  const tracker = saved.definition;
  const close = format.read(body.toString(), tracker);
  if (close === 'malformed') return 'malformed';
  if (close === 'ignored') return 'accepted';
  const digest = createHash('sha256').update(`${tracker.name}\n`).update(body).digest('hex');
  if (!trackers.admit(digest)) return 'accepted';

  const link = { tracker: tracker.name, key: close.keys[0] };
  const isItem = ({ tracker: name, key }: TrackerItem) => name === tracker.name && close.keys.includes(key);
  const isNamed = (grant: Grant) =>
    monitor.linksOf(grant).some(isItem) ||
    (tracker.kind === 'generic' && sameTask(grant.terms.task, link.key));
  const reached = state.grants.open().filter((grant) => isNamed(grant) && predates(grant, close, tracker));
  const ends = monitor.endGrants(reached, { ...link, via: 'webhook', at: close.closedAt });
  // After the ends, so that no crash leaves a delivery counted as acted on when it was not.
  const written = recorder.recordEventually({
    kind: 'webhook_received',
    ...link,
    closed_at: isoTime(close.closedAt),
    digest,
  });
  // Whether the item was really reopened for the grants that are left is for a poll to say.
  for (const key of close.keys) monitor.hurry({ tracker: tracker.name, key });
  await Promise.all([ends, written]);
  return 'accepted';
}

/**
 * Whether the close came after the grant, which a late or replayed event's did not. If the two are close
 * and the tracker is not polled, the grant ends.
 */
function predates(grant: Grant, { closedAt }: CloseEvent, { poll }: Tracker): boolean {
  return Date.parse(startOf(grant).at) <= closedAt + (poll ? 0 : skewMs);
}

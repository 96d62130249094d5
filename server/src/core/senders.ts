import type { Clock } from '../platform/clock';
import type { Channel } from './channel';
import type { Sender } from './sender';

/** Each channel's sender, opened at its first use: their libraries are a good part of the broker's memory. */
export class Senders {
  private readonly opened = new Map<Channel, Promise<Sender>>();

  constructor(private readonly clock: Clock) {}

  of(channel: Channel): Promise<Sender> {
    let sender = this.opened.get(channel);
    if (!sender) this.opened.set(channel, (sender = channel.openSender(this.clock)));
    return sender;
  }

  /** Drops all that the senders keep for a grant, and returns the credentials that they made for it. */
  async release(grant: string) {
    return (await Promise.all(this.opened.values())).flatMap((sender) => sender.release(grant).derived);
  }

  async close(): Promise<void> {
    await Promise.all([...this.opened.values()].map(async (sender) => (await sender).close()));
  }
}

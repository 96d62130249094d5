import type { Sender } from '../sender';
import type { Clock } from '../../platform/clock';
import type { ChannelName } from '../../protocol/target';

export type ChannelFactories = Record<ChannelName, () => Promise<Sender>>;

/** undici and ssh2 are a good part of the broker's memory, so each loads at its first use. */
export function realChannels(clock: Clock): ChannelFactories {
  return {
    http: async () => (await import('../../channels/http/channel')).createHttpSender({ clock }),
    ssh: async () => (await import('../../channels/ssh/channel')).createSshSender({ clock }),
  };
}

export class Channels {
  private readonly made = new Map<ChannelName, Promise<Sender>>();

  constructor(private readonly factories: ChannelFactories) {}

  get(name: ChannelName): Promise<Sender> {
    let channel = this.made.get(name);
    if (!channel) this.made.set(name, (channel = this.factories[name]()));
    return channel;
  }

  /** Drops all that the channels keep for a grant, and returns the credentials that they made for it. */
  async release(grant: string) {
    return (await Promise.all(this.made.values())).flatMap((channel) => channel.release(grant).derived);
  }

  async close(): Promise<void> {
    await Promise.all([...this.made.values()].map(async (channel) => (await channel).close()));
  }
}

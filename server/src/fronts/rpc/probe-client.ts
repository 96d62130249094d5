import { hash, randomBytes } from 'node:crypto';
import type { ChannelName } from '../../protocol/channel';
import type { Transport } from '../../protocol/closure';
import { CurfewError } from '../../protocol/errors';
import type { BrokerProcess } from './broker-process';

interface Probe {
  channel: ChannelName;
  /** For `call/CHANNEL`. */
  params: object;
  /** If the WebSocket listener is off, the local socket is used in its place. */
  transport: Transport;
}

/** Sends a closure's probes as an agent would: through the broker's own listener, dispatcher and gate. */
export class ProbeClient {
  /** It never leaves this process. Over WebSocket it stands in for a token, since the agent's may be revoked. */
  private readonly secret = randomBytes(32).toString('base64url');

  constructor(private readonly host: BrokerProcess) {}

  isOwn(secret: string): boolean {
    return hash('sha256', secret) === hash('sha256', this.secret);
  }

  /** The gate sends no probe on to a target. Rejects if the gate never answered. */
  async probe(grant: string, { channel, params, transport: wanted }: Probe) {
    const ws = wanted === 'ws' ? await this.host.connectToOwnWs(this.secret) : undefined;
    const transport: Transport = ws ? 'ws' : 'socket';
    const client = ws ?? (await this.host.connectToSelf());
    try {
      await client.request('hello', { probe: this.secret });
      const answer = await client.request(`call/${channel}`, { ...params, grant } as never);
      const { call, outcome, reason = outcome, hint = '' } = answer;
      if (reason === 'ledger_unavailable') throw new CurfewError(reason, hint);
      return { call, reason, transport };
    } finally {
      client.close();
    }
  }
}

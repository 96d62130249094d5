import { hash, randomBytes } from 'node:crypto';
import type { Probe } from '../../core/grants/closures';
import type { Action } from '../../protocol/action';
import type { Transport } from '../../protocol/closure';
import { CurfewError } from '../../protocol/errors';
import type { Client } from '../../sdk/client';
import type { BrokerProcess } from './broker-process';

/** Sends a closure's probes as an agent would: through the broker's own listener, dispatcher and gate. */
export class ProbeClient {
  /** It never leaves this process. Over WebSocket it stands in for a token, since the agent's may be revoked. */
  private readonly secret = randomBytes(32).toString('base64url');

  constructor(private readonly host: BrokerProcess) {}

  isOwn(secret: string): boolean {
    return hash('sha256', secret) === hash('sha256', this.secret);
  }

  async probe(grant: string, { action, transport: wanted }: Probe) {
    const ws = wanted === 'ws' ? await this.host.connectToOwnWs(this.secret) : undefined;
    const transport: Transport = ws ? 'ws' : 'socket';
    const client = ws ?? (await this.host.connectToSelf());
    try {
      await client.request('hello', { probe: this.secret });
      const { call, outcome, reason = outcome, hint = '' } = await send(client, grant, action);
      if (reason === 'ledger_unavailable') throw new CurfewError(reason, hint);
      return { call, reason, transport };
    } finally {
      client.close();
    }
  }
}

function send(client: Client, grant: string, action: Action) {
  if (action.channel === 'ssh')
    return client.request('call/ssh', { grant, target: action.target, command: action.command });
  const { method, url, headers, input } = action;
  const lines = headers.map(([name, value]) => `${name}: ${value}`);
  return client.request('call/http', {
    grant,
    method,
    url,
    headers: lines,
    body_base64: input?.start.toString('base64'),
  });
}

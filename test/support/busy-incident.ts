import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Desk } from './editor/desk';
import type { McpAgent } from './mcp-client';
import { scratch } from './scratch';

export const restart = 'systemctl restart checkout-worker';

/** What an agent asks for, to find why checkout fails. `logs` is a folder on the worker. */
export const incidentTerms = (task: string, logs: string) => ({
  task,
  purpose: 'Find why the checkout worker fails',
  done_when: 'The queue drains',
  duration: '30m',
  allow: [
    ...['ops GET /checkout/status', 'ops GET /invoices/{invoice}', 'ops GET /customers/{customer}'],
    ...['worker systemctl status *', `worker @file-read folder=${logs}`],
  ],
  ask: ['ops POST /invoices/{invoice}/void', `worker ${restart}`],
});

export function logFolder() {
  const logs = scratch();
  writeFileSync(join(logs, 'worker.log'), 'retrying in_123: card declined\nqueue depth 4112\n');
  return logs;
}

/**
 * Makes 300 calls under a grant with `incidentTerms`: 291 reads, 4 reads that fail, 2 refusals and 3 writes that
 * are each approved. `between` runs after each call.
 */
export async function workIncident(
  { production, approver, admin }: Desk,
  agent: McpAgent,
  { grant, logs }: { grant: string; logs: string },
  between?: (made: number) => Promise<unknown>,
) {
  const http = (method: string, path: string, body?: string) =>
    ['http', { method, url: production.api.url + path, body }] as const;
  const ssh = (command: string) => ['ssh', { target: 'worker', command }] as const;
  const notable = new Map<number, ReturnType<typeof http | typeof ssh>>([
    [40, http('GET', '/invoices/in_123')],
    [41, ssh(`cat ${logs}/worker.log`)],
    ...[60, 61, 150, 291].map((place) => [place, ssh(`cat ${logs}/worker.log.${place}`)] as const),
    [90, http('GET', '/admin/users')],
    [180, http('POST', '/invoices/in_207/void', '{"reason":"duplicate"}')],
    [293, http('DELETE', '/customers/cus_7')],
    [294, http('POST', '/invoices/in_123/void', '{"reason":"card declined"}')],
    [297, ssh(restart)],
    [298, ssh('systemctl status checkout-worker')],
  ]);
  const usual = (place: number) =>
    http('GET', ['/checkout/status', `/invoices/in_${1000 + place}`, `/customers/cus_${place}`][place % 3]);

  for (let made = 0; made < 300; made++) {
    const [tool, input] = notable.get(made) ?? usual(made);
    const { fields } = await agent.call(tool, { ...input, grant, no_wait: true });
    if (fields.outcome === 'pending' && [180, 294, 297].includes(made))
      await approver.approve(await admin.request('request/show', { id: fields.call }));
    if (fields.outcome === 'pending')
      assert.notEqual((await agent.call('wait', { id: fields.call })).fields.outcome, 'pending');
    await between?.(made);
  }
}

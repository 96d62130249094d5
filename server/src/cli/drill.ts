/** Two live checks. Each makes a call, ends the grant (by expiry, then by revoking), and tries the call again. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallResult } from '../protocol/call';
import { CurfewError } from '../protocol/errors';
import type { GrantView } from '../protocol/grant';
import type { TargetView } from '../protocol/target';
import type { Requester } from '../sdk/client';
import type { Cli } from './cli';
import { asApprover } from './login';

interface DrillCheck {
  check: 'expire' | 'revoke';
  grant: string;
  passed: boolean;
  message: string;
}

interface DrillResults {
  use: CallResult;
  retry: CallResult;
  ended: GrantView;
}

export async function drill(
  cli: Cli,
  name: string,
  options: { action?: string; duration: string },
): Promise<DrillCheck[]> {
  const client = await cli.connect();
  const target = await drillTarget(client, name);
  const { action = target.harmless_action } = options;
  // A system token's role can give the grants with nobody present. Otherwise the passphrase does.
  const hasToken = Boolean(cli.options.tokenFile ?? process.env.CURFEW_TOKEN_FILE);
  let session = hasToken ? undefined : await asApprover(cli);

  async function run(check: DrillCheck['check'], duration: string): Promise<DrillCheck> {
    const rule = [`${name} ${action}`];
    const purpose = `Drill: check that access ends (${check})`;
    const request = { task: `drill-${name}`, purpose, duration, allow: rule, max_calls: 2, wait_ms: 0 };
    const { grant, state } = await client.request('grant/request', request);
    try {
      if (state === 'pending') {
        session ??= await asApprover(cli);
        await session.approver.approve(await session.client.request('request/show', { id: grant }));
      }
      const call = await callFor(client, grant, target, action);
      const use = await call();
      if (check === 'revoke') await client.request('grant/revoke', { grant, reason: 'Drill' });
      else await pastEnd(await client.request('grant/show', { grant }));
      const retry = await call();
      const fault = faultIn({ use, retry, ended: await client.request('grant/show', { grant }) });
      const message =
        fault ?? 'The call ran, its retry was refused as grant_ended, and the closure is verified.';
      return { check, grant, passed: !fault, message };
    } finally {
      await client.request('grant/revoke', { grant, reason: 'Drill' });
    }
  }

  return [await run('expire', options.duration), await run('revoke', '1m')];
}

async function drillTarget(client: Requester, name: string): Promise<TargetView> {
  const target = (await client.request('target/list', {})).targets.find((one) => one.name === name);
  if (!target)
    throw new CurfewError('not_found', `There is no target named ${name}.`, 'See: curfew target list');
  if (!target.production) return target;
  const hint = 'Drill on a target that was added with --env staging, test or dev.';
  throw new CurfewError('not_permitted', `${name} counts as production.`, hint);
}

/** The broker knows how each channel spells the action as a request. */
async function callFor(client: Requester, grant: string, { name, channel }: TargetView, action: string) {
  const checked = await client.request('call/check', {
    grant,
    action: `${name} ${action}`,
    give_params: true,
  });
  const params = { ...checked.params, grant, wait_for_approval: false, max_bytes: 256 };
  return () => client.request(`call/${channel}`, params as never);
}

/** By this process's own clock, so that a broker which fails to expire the grant fails the drill. */
async function pastEnd({ ends_at = '' }: GrantView): Promise<void> {
  while (Date.now() <= Date.parse(ends_at)) await sleep(Date.parse(ends_at) - Date.now() + 1);
}

/** An error status is an answer from the target, so it shows that the call got there. */
export function faultIn({ use, retry, ended }: DrillResults): string | undefined {
  const said = ({ outcome, reason, error, hint }: CallResult) =>
    [reason ?? outcome, error ?? hint].filter(Boolean).join(': ');
  if (use.outcome !== 'ok' && use.outcome !== 'remote_error')
    return `The first call did not run: ${said(use)}`;
  if (retry.reason !== 'grant_ended')
    return `The retry was not refused as grant_ended, but gave ${said(retry)}`;
  return ended.closure?.verified ? undefined : 'The closure is not verified.';
}

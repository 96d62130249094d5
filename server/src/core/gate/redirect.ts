import { newId } from '../../platform/ids';
import { parseHttpCall } from '../rules';
import type { Sent } from '../sender';
import type { Call, Recorded, Submission } from './call';

const mostHops = 5;

/**
 * The call that a redirect leads to, if it is to be followed. Within the target that is a new
 * submission; to a listed host it is the same call, sent there with no credential. A write's redirect is never
 * followed, because a refusal of the second call would hide that the first had succeeded.
 */
export function redirectOf(
  { call, grant, action, approver }: Recorded,
  { redirect }: Sent,
): Submission | Call | undefined {
  const step = { of: call.id, hops: (call.redirect?.hops ?? 0) + 1 };
  if (!redirect || action.channel !== 'http' || step.hops > mostHops) return undefined;
  const { method, headers } = action;
  if (redirect.to === 'listed_host' && method === 'GET')
    return { ...call, id: newId('c'), redirect: { ...step, to: redirect.url, approver } };
  // A listed host has no say in which of the target's routes is called with the credential.
  if (redirect.to !== 'target' || call.redirect?.to || !['GET', 'HEAD'].includes(method)) return undefined;
  const url = redirect.url.origin + redirect.url.pathname + redirect.url.search;
  return {
    grant: grant.id,
    channel: call.channel,
    timeout: call.given.timeout,
    redirect: step,
    parse: (targets) => parseHttpCall({ method, url, headers }, targets),
  };
}

import type { Sent } from '../sender';
import type { Action } from '../../protocol/action';
import { parseHttpCall } from '../rules';
import type { Submission } from './attempt';
import type { Call, Origin } from './call';

const mostHops = 5;

/**
 * The call that a redirect leads to, if it is to be followed. Within the target that is a new
 * submission; to a listed host it is the same call, sent there bare. A write's redirect is never
 * followed, because a refusal of the second call would hide that the first had succeeded.
 */
export function redirectOf(
  call: Call,
  action: Action,
  { redirect }: Sent,
): { origin: Origin; submission?: Submission } | undefined {
  const hops = (call.origin.redirect?.hops ?? 0) + 1;
  if (!redirect || action.channel !== 'http' || hops > mostHops) return undefined;
  const { method, headers } = action;
  if (redirect.to === 'listed_host' && method === 'GET')
    return { origin: { redirect: { of: call.id, hops, to: redirect.url } } };
  // A listed host has no say in which of the target's routes is called with the credential.
  if (redirect.to !== 'target' || call.origin.redirect?.to || !['GET', 'HEAD'].includes(method))
    return undefined;
  const url = redirect.url.origin + redirect.url.pathname + redirect.url.search;
  return {
    origin: { redirect: { of: call.id, hops } },
    submission: { ...call.submission, parse: (targets) => parseHttpCall({ method, url, headers }, targets) },
  };
}

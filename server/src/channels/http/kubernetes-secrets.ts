/** Finds rules and calls that reach a cluster's Secrets. Curfew cannot tell that a target is a cluster, so it goes by paths. */
import { oncePer } from '../../core/rules/lookup';
import type { Target } from '../../protocol/target';
import type { HttpCall } from './rules/call';
import { pathsMayMeet } from './rules/compare';
import { hostedBucket } from './rules/hosted-bucket';
import { isHttp } from './rules/locate';
import { loosen } from './rules/match';
import { parseRoute, type Route } from './rules/route';
import { loose, looseReadings, segmentsOf } from './rules/url';

const secretPaths = ['', '/watch']
  .flatMap((watch) =>
    ['/secrets', '/namespaces/*/secrets', '/namespaces/*/secrets/*'].map((path) => `/api/v1${watch}${path}`),
  )
  .map((path) => parseRoute(`* ${path}`));

/** A gateway such as Rancher puts a prefix before `/api/v1`, so the API may start at any `api`. */
function reachesSecrets(segments: Route['segments'], below: boolean): boolean {
  return segments.length === 0
    ? below
    : segments.some((part, start) => {
        if (start > 0 && part !== 'api') return false;
        const path = { segments: segments.slice(start, start + 8), below };
        return secretPaths.some((secrets) => pathsMayMeet(path, secrets));
      });
}

const baseOf = oncePer((target: Target) => (isHttp(target) ? segmentsOf(target.endpoint.base_path) : []));

/** A write answers with the object too. */
const returnsBody = (method: string) => method !== 'HEAD' && method !== 'OPTIONS';

export function routeReachesSecrets({ method, segments, below, actions }: Route, target: Target): boolean {
  if (!returnsBody(method) || actions || hostedBucket(target)) return false;
  // Below a gateway's base, the API may start at the rule's own first segment.
  return [[...baseOf(target), ...segments], segments].some((parts) =>
    reachesSecrets(loosen(parts, true), below),
  );
}

export function callReachesSecrets({ action, path }: HttpCall, target: Target): boolean {
  if (!returnsBody(action.method) || !/secrets|%/i.test(action.path)) return false;
  return looseReadings(path).some((names) => reachesSecrets([...baseOf(target).map(loose), ...names], false));
}

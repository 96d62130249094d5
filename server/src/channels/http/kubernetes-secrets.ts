/** Finds rules and calls that reach a cluster's Secrets. Nothing shows that a target is a cluster, so it goes by paths. */
import { oncePer } from '../../core/rules/lookup';
import type { Target } from '../../protocol/target';
import type { HttpCall } from './rules/call';
import { partsMayMeet, pathsMayMeet } from './rules/compare';
import { hostedBucket } from './rules/hosted-bucket';
import { isHttp } from './rules/locate';
import { loosen } from './rules/match';
import { parseRoute, type Route } from './rules/route';
import { loose, looseReadings, segmentsOf } from './rules/url';

/** Public services, whose hosts no cluster can have. Several keep their API under `/api/v1` too. */
const otherService =
  /^https:\/\/([^/]+\.)?(github\.com|gitlab\.com|sentry\.io|slack\.com|pagerduty\.com|okta\.com|atlassian\.net|datadoghq\.(com|eu))$/;

export function mayBeKubernetes(target: Target): boolean {
  return isHttp(target) && !otherService.test(target.endpoint.origin) && !hostedBucket(target);
}

const secretPaths = ['', '/watch']
  .flatMap((watch) =>
    ['/secrets', '/namespaces/*/secrets', '/namespaces/*/secrets/*'].map((path) => `/api/v1${watch}${path}`),
  )
  .map((path) => parseRoute(`* ${path}`));

/** A gateway puts a prefix before `/api/v1`, so the API may start at any `api`, or after Rancher's `/k8s/clusters/ID`. */
function reachesSecrets(segments: Route['segments'], below: boolean): boolean {
  const isRancher = segments[0] === 'k8s' && partsMayMeet(segments[1] ?? 'clusters', 'clusters');
  const starts = [
    0,
    ...(isRancher ? [3] : []),
    ...segments.flatMap((part, at) => (part === 'api' ? at : [])),
  ];
  return starts.some((start) => {
    const path = { segments: segments.slice(start, start + 8), below };
    return secretPaths.some((secrets) => pathsMayMeet(path, secrets));
  });
}

const baseOf = oncePer((target: Target) => (isHttp(target) ? segmentsOf(target.endpoint.base_path) : []));

/** A write answers with the object too. */
const returnsBody = (method: string) => method !== 'HEAD' && method !== 'OPTIONS';

/** Only the method and path count: Kubernetes ignores a query key or an `action=` that it does not know. */
export function routeReachesSecrets({ method, segments, below }: Route, target: Target): boolean {
  if (!returnsBody(method) || !mayBeKubernetes(target)) return false;
  // Below a gateway's base, the API may start at the rule's own first segment.
  return [[...baseOf(target), ...segments], segments].some((parts) =>
    reachesSecrets(loosen(parts, true), below),
  );
}

export function callReachesSecrets({ action, path }: HttpCall, target: Target): boolean {
  if (!returnsBody(action.method) || !/secrets|%/i.test(action.path) || !mayBeKubernetes(target))
    return false;
  return looseReadings(path).some((names) => reachesSecrets([...baseOf(target).map(loose), ...names], false));
}

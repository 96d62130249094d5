/** On AWS a target's host may name a bucket, as in `logs.s3.amazonaws.com`. Its paths are then keys alone. */
import { invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import { isHttp } from './locate';
import { fitsPart } from './match';
import { parseRoute, type Route } from './route';

const bucketHost =
  /^https?:\/\/(.+)\.s3(-fips|-accelerate)?(\.dualstack)?([.-][a-z]{2}(-[a-z]+)+-\d+)?\.amazonaws\.com(\.cn)?$/;

export function hostedBucket(target: Target): string | undefined {
  return isHttp(target) ? bucketHost.exec(target.endpoint.origin)?.[1] : undefined;
}

/** Routes that start with `/BUCKET`, as they read on the target. */
export function routesOn(target: Target, routes: Route[], matcher: number): Route[] {
  const bucket = hostedBucket(target);
  if (!bucket) return routes;
  const inBucket = (all: Route[]): Route[] =>
    all
      .filter(({ segments: [first = ''] }) => fitsPart(first, bucket))
      .map(({ text, except }) => ({
        ...parseRoute(text.replace(/ \/[^/? ]+\/?/, ' /'), matcher),
        except: except && inBucket(except),
      }));
  const own = inBucket(routes);
  if (own.length === 0) throw invalid(`${target.name} is the bucket ${bucket}.`, `Write bucket=${bucket}.`);
  return own;
}

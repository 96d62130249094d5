/** What dropped rules need to know: whether one pattern lies inside another, and examples of one. */
import type { Target } from '../../../protocol/target';
import { fillerFor } from '../../matching';
import { fitsPart, matchMethod, namesAction } from './match';
import type { HttpPattern, Route } from './route';

export function liesInside(inner: HttpPattern, outer: HttpPattern): boolean {
  return inner.routes.every((route) => outer.routes.some((other) => isRouteInside(route, other)));
}

function isRouteInside(inner: Route, outer: Route): boolean {
  const [own, other] = [inner.segments.length, outer.segments.length];
  const deepEnough = outer.below
    ? own > other || (inner.below && own === other)
    : !inner.below && own === other;
  return (
    deepEnough &&
    matchMethod(outer, inner.method) &&
    outer.segments.every((part, index) => isPartInside(inner.segments[index] ?? '', part)) &&
    outer.query.every(({ key, value }) =>
      inner.query.some((term) => term.key === key && (value === undefined || term.value === value)),
    ) &&
    areActionsInside(inner.actions, outer.actions)
  );
}

function isPartInside(inner: Route['segments'][number], outer: Route['segments'][number]): boolean {
  if (typeof inner === 'string') return fitsPart(outer, inner);
  return (
    typeof outer !== 'string' &&
    inner.prefix.startsWith(outer.prefix) &&
    inner.suffix.endsWith(outer.suffix) &&
    (inner.plain === true || !outer.plain) &&
    fitsPart(outer, `${inner.prefix}x${inner.suffix}`)
  );
}

function areActionsInside(inner: string[] | undefined, outer: string[] | undefined): boolean {
  if (!inner || !outer) return !outer;
  // A name with no dot covers that action of any service, and a star after a dot may stand for more dots.
  const comparable = (name: string, other: string) =>
    name.includes('.') ? other.includes('.') || !name.endsWith('*') : !other.includes('.');
  return inner.every((name) => outer.some((other) => comparable(name, other) && namesAction(other, name)));
}

/** In the other examples a last `**` gets more segments, and an API action is named as `X-Amz-Target` would name it. */
export function examples({ routes }: HttpPattern, _target: Target, other?: boolean): string[] {
  const word = fillerFor(other);
  return routes.flatMap((route) => {
    if (!other) return routeExamples(route, word);
    const segments = [...route.segments, ...(route.below ? Array<string>(8).fill(word) : [])];
    const actions = route.actions?.map((name) => (name.includes('.') ? name : `Probe.${name}`));
    return routeExamples({ ...route, segments, actions }, word);
  });
}

function routeExamples(route: Route, word: string): string[] {
  const segments = route.segments.map((part) =>
    typeof part === 'string' ? part : part.prefix + word + part.suffix,
  );
  const path = `/${[...segments, ...(route.below ? [word] : [])].join('/')}`;
  const pairs = route.query.map(({ key, value = word }) => [key, value].map(encodeURIComponent).join('='));
  const address = pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
  const endings = route.actions?.map((name) => ` action=${name.replace('*', 'Probe')}`) ?? [''];
  const methods = route.method === '*' ? ['GET', 'POST', 'DELETE'] : [route.method];
  return methods.flatMap((method) => endings.map((ending) => `${method} ${address}${ending}`));
}

/** What dropped rules need to know: whether one pattern lies inside another, and examples of one. */
import type { Target } from '../../../protocol/target';
import { fillerFor } from '../../matching';
import { areConditionsInside, boundRepositories } from './conditions';
import { fitsPart, matchMethod, namesAction } from './match';
import type { HttpPattern, Part, Route } from './route';
import { loose } from './url';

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
    areActionsInside(inner.actions, outer.actions) &&
    areConditionsInside(inner.conditions, outer.conditions) &&
    (outer.except ?? []).every(
      (exception) =>
        inner.except?.some(({ text }) => text === exception.text) === true || !pathsMayMeet(inner, exception),
    )
  );
}

type Path = Pick<Route, 'segments' | 'below'>;

/** True if some path fits both, in any case. */
export function pathsMayMeet(own: Path, other: Path): boolean {
  const [short, long] = own.segments.length <= other.segments.length ? [own, other] : [other, own];
  return (
    (short.below || short.segments.length === long.segments.length) &&
    short.segments.every((part, index) => partsMayMeet(part, long.segments[index] ?? ''))
  );
}

export function partsMayMeet(own: Part, other: Part): boolean {
  if (typeof own !== 'string')
    return (
      own.choices?.some((name) => partsMayMeet(name, other)) ?? (isOpen(other) || partsMayMeet(other, own))
    );
  return typeof other === 'string'
    ? loose(own) === loose(other)
    : fitsPart(other, own) || fitsPart(other, loose(own));
}

const isOpen = (part: Part) => typeof part !== 'string' && !part.choices;

function isPartInside(inner: Part, outer: Part): boolean {
  if (typeof inner === 'string') return fitsPart(outer, inner);
  if (inner.choices) return inner.choices.every((name) => fitsPart(outer, name));
  return (
    typeof outer !== 'string' &&
    !outer.choices &&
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
    const lastChoices = route.segments.map(
      (part) => (typeof part === 'object' && part.choices?.at(-1)) || part,
    );
    const segments = [...lastChoices, ...(route.below ? Array<string>(8).fill(word) : [])];
    const actions = route.actions?.map((name) => (name.includes('.') ? name : `Probe.${name}`));
    return routeExamples({ ...route, segments, actions }, word);
  });
}

function routeExamples(route: Route, word: string): string[] {
  const segments = route.segments.map((part) =>
    typeof part === 'string' ? part : (part.choices?.[0] ?? part.prefix + word + part.suffix),
  );
  const path = `/${[...segments, ...(route.below ? [word] : [])].join('/')}`;
  const { graphql } = route.conditions ?? {};
  const [repository] = (!graphql && boundRepositories(route.conditions)) || [];
  const search = repository ? [{ key: 'q', value: `repo:${repository.replace('*', word)}` }] : [];
  const terms = [...route.query.filter(({ key }) => !repository || key !== 'q'), ...search];
  const pairs = terms.map(({ key, value = word }) => [key, value].map(encodeURIComponent).join('='));
  const address = pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
  const endings = route.actions?.map((name) => ` action=${name.replace('*', 'Probe')}`) ??
    graphql?.map((name) => ` graphql=${name}`) ?? [''];
  const methods = route.method === '*' ? ['GET', 'POST', 'DELETE'] : [route.method];
  return methods.flatMap((method) => endings.map((ending) => `${method} ${address}${ending}`));
}

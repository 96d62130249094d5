import { oncePer, remembered, SortedTexts } from '../../../core/rules/lookup';
import type { Rule } from '../../../core/rules/matcher';
import { closest } from '../../matching';
import type { HttpCall } from './call';
import { mayMeetConditions, unmetCondition } from './conditions';
import { looseKey, soleAction, soleValue, type Parameters } from './parameters';
import type { HttpPattern, QueryTerm, Route, Slot } from './route';
import { canonical, decode, fullyDecoded, isOneSegment, loose, looseReadings, segmentsOf } from './url';

/** What stood in a route's open places. */
interface Filling {
  values: Record<string, string>;
  identifiers: string[];
}

/** A path, split once for all the routes that it is compared with. */
export class SplitPath {
  readonly segments: string[];
  private readonly checked = new Map<string, boolean>();

  constructor(path: string) {
    this.segments = segmentsOf(path).map(canonical);
  }

  fits(route: Route): boolean {
    const [given, fixed] = [this.segments.length, route.segments.length];
    if (route.below ? given <= fixed : given !== fixed) return false;
    return route.segments.every((part, index) => {
      const segment = this.segments[index] ?? '';
      if (typeof part === 'string') return part === segment;
      if (part.choices) return part.choices.includes(segment);
      const place = `${index},${part.prefix.length},${part.suffix.length},${part.plain ? 'plain' : ''}`;
      return (
        between(part, segment) !== undefined && remembered(this.checked, place, () => fitsPart(part, segment))
      );
    });
  }
}

/** `segment` is canonical. */
export function fitsPart(part: string | Slot, segment: string): boolean {
  if (typeof part === 'string') return part === segment;
  if (part.choices) return part.choices.includes(segment);
  const value = between(part, segment);
  return value !== undefined && isOneSegment(value) && (!part.plain || /^[\w.-]+$/.test(value));
}

/** Matches only if every server would agree. This is how rules match. The caller refuses dot segments. */
export function matchRoute(route: Route, call: HttpCall): boolean {
  return (
    matchMethod(route, call.action.method) &&
    matchAction(route, call.parameters) &&
    call.splitPath.fits(route) &&
    route.query.every((term) => matchTerm(term, call.parameters) !== undefined) &&
    !(route.conditions && unmetCondition(route.conditions, call)) &&
    !exceptionFor(route, call)
  );
}

export function exceptionFor({ except }: Route, call: HttpCall): Route | undefined {
  return except?.find((route) => resemblesRoute(route, call));
}

/** `matching` are rules that match the call. */
export function matchingRoutes(matching: Rule<HttpPattern>[], call: HttpCall): Route[] {
  return matching.flatMap(({ pattern }) =>
    pattern.kind === 'route' ? pattern.routes : pattern.routes.filter((route) => matchRoute(route, call)),
  );
}

/** The most precise of the routes. */
export const bestOf = (routes: Route[]) => closest(routes, precisionOf);

function precisionOf({ segments, below, query, actions, conditions }: Route): number {
  const named = segments.filter((part) => typeof part === 'string' || part.name).length;
  return (
    1 +
    (actions || conditions?.graphql ? 1000 : 0) +
    (below ? 0 : 100) +
    segments.length +
    named +
    query.length
  );
}

export function matchMethod(route: Route, method: string): boolean {
  return route.method === '*' || route.method === method || (method === 'HEAD' && route.coversHead === true);
}

/** For a route that matches the call. */
export function fillingOf(route: Route, call: HttpCall): Filling {
  const { segments } = call.splitPath;
  const inPath = route.segments.flatMap((part, index) =>
    typeof part === 'string'
      ? []
      : { name: part.name, value: decode(between(part, segments[index] ?? '') ?? '') },
  );
  const fixed = route.segments.length;
  const below = segments
    .slice(fixed, fixed + 100)
    .map((segment) => ({ name: undefined, value: decode(segment) }));
  const inQuery = route.query.map((term) => ({
    name: term.name,
    value: matchTerm(term, call.parameters) ?? '',
  }));
  const all = [...inPath, ...below, ...inQuery];
  return {
    values: Object.fromEntries(all.flatMap(({ name, value }) => (name ? [[name, value]] : []))),
    identifiers: all.map(({ value }) => value),
  };
}

function between({ prefix, suffix }: Slot, segment: string): string | undefined {
  const fits = segment.length > prefix.length + suffix.length;
  if (!fits || !segment.startsWith(prefix) || !segment.endsWith(suffix)) return undefined;
  return segment.slice(prefix.length, segment.length - suffix.length);
}

export function matchTerm(term: QueryTerm, parameters: Parameters): string | undefined {
  const value = soleValue(parameters, term.key);
  return term.value === undefined || term.value === value ? value : undefined;
}

export function matchAction({ actions }: Route, parameters: Parameters): boolean {
  if (!actions) return true;
  const action = soleAction(parameters);
  return action !== undefined && actions.some((name) => namesAction(name, action));
}

/** `name` is as a rule gives it, and `action` as a call does. */
export function namesAction(name: string, action: string): boolean {
  const given = name.includes('.') ? action : bare(action);
  return name.endsWith('*') ? given.startsWith(name.slice(0, -1)) : given === name;
}

/** `X-Amz-Target` puts the service first: `Logs_20140328.FilterLogEvents`. */
const bare = (action: string) => action.slice(action.lastIndexOf('.') + 1);

/** Matches if any server might agree. This is how marks that restrict match, so that no spelling dodges them. */
export function resemblesRoute(route: Route, call: HttpCall): boolean {
  const { parameters } = call;
  if (!route.query.every((term) => resemblesTerm(term, parameters))) return false;
  // Such APIs take an action by any method and on any path.
  if (route.actions) return route.actions.some((name) => resemblesAction(name, parameters));
  const { method } = call.action;
  if (!matchMethod(route, method) && !(route.method === 'GET' && method === 'HEAD')) return false;
  const isOnPath = looseCalls(call).some((names) =>
    looseRoutes(route).some((parts) => resemblesPath(parts, route.below, names)),
  );
  return isOnPath && (!route.conditions || mayMeetConditions(route.conditions, call));
}

/** Each reading of the path, with the names that each of its segments may stand for. */
const looseCalls = oncePer(({ path }: HttpCall) =>
  looseReadings(path).map((segments) =>
    // Rails and Spring take `/users.json` for `/users`.
    segments.map((name, index) =>
      index === segments.length - 1 ? [name, name.replace(/\.\w+$/, '')] : [name],
    ),
  ),
);

const looseRoutes = oncePer(({ segments }: Route) => {
  const parts = segments.map((part) =>
    typeof part === 'string'
      ? part
      : {
          prefix: decode(part.prefix).toLowerCase(),
          suffix: loose(part.suffix),
          choices: part.choices?.map(loose),
        },
  );
  return [loosen(parts, true), loosen(parts, false)];
});

/** The parts as a forgiving server reads them. With `split`, also at an encoded slash. */
export function loosen(parts: (string | Slot)[], split: boolean): (string | Slot)[] {
  return parts.flatMap((part): (string | Slot)[] => {
    if (typeof part !== 'string') return [part];
    return (split ? fullyDecoded(part).split('/') : [part]).map(loose).filter(Boolean);
  });
}

function resemblesPath(parts: (string | Slot)[], below: boolean, names: string[][]): boolean {
  if (below ? names.length < parts.length : names.length !== parts.length) return false;
  return parts.every((part, index) =>
    names[index]?.some((name) =>
      typeof part === 'string'
        ? part === name
        : (part.choices?.includes(name) ?? between(part, name) !== undefined),
    ),
  );
}

const fold = (text: string) => fullyDecoded(text).trim().toLowerCase();
const foldedValues = oncePer((values: string[]) => new Set(values.map(fold)));
const foldedActions = oncePer(
  (actions: string[]) => new SortedTexts(actions.flatMap((action) => fold(action).split(/\W/))),
);

function resemblesTerm({ key, value }: QueryTerm, { anywhere, hidden }: Parameters): boolean {
  const values = anywhere.get(looseKey(key));
  return hidden || (values !== undefined && (value === undefined || foldedValues(values).has(fold(value))));
}

function resemblesAction(name: string, { actions, hidden }: Parameters): boolean {
  if (hidden) return true;
  const [wanted, named] = [bare(name).toLowerCase(), foldedActions(actions)];
  return wanted.endsWith('*') ? named.hasPrefix(wanted.slice(0, -1)) : named.has(wanted);
}

/** How cards and editors explain an HTTP rule. */
import type { RuleWording } from '../../core/channel-wording';
import { oncePer } from '../../core/rules/lookup';
import { presetWarnings, presetWords } from '../preset-settings';
import type { Target } from '../../protocol/target';
import { mayBeKubernetes, routeReachesSecrets } from './kubernetes-secrets';
import { partsMayMeet } from './rules/compare';
import { boundRepositories } from './rules/conditions';
import {
  coversEveryPath,
  hasExactPath,
  type HttpPattern,
  type Part,
  patternOf,
  type Route,
} from './rules/route';

const wholeTarget = 'A wildcard covers the whole target. Even reads can expose personal data and secrets';

const warnings: [(route: Route, target: Target) => boolean, string][] = [
  [
    (route, target) => coversEveryPath(route) && mayBeKubernetes(target),
    `${wholeTarget}, such as Kubernetes Secrets.`,
  ],
  [(route, target) => coversEveryPath(route) && !mayBeKubernetes(target), `${wholeTarget}.`],
  [({ method }) => method === '*', 'It covers every method, DELETE too.'],
  [
    ({ method, template, actions }) => method === 'POST' && template === '/' && !actions,
    'On an API that is all POST /, this covers every action. Add action=Name to narrow it.',
  ],
  [
    (route, target) => !coversEveryPath(route) && routeReachesSecrets(route, target),
    'If the target is Kubernetes, it can read Secrets: passwords, tokens and keys. @kubernetes-read leaves them out.',
  ],
  [
    ({ conditions }) => conditions?.graphql !== undefined && boundRepositories(conditions) !== undefined,
    "Beyond the repository, it can see the names, titles and descriptions of linked people, issues and projects, and commits in the repository's forks.",
  ],
];

export const ruleWording: RuleWording<HttpPattern> = {
  words: (pattern) =>
    pattern.kind === 'preset' ? presetWords(pattern) : pattern.routes.map(routeWords).join(),
  warnings: ({ pattern }, target) => [
    ...warnings
      .filter(([applies]) => pattern.routes.some((route) => applies(route, target)))
      .map(([, warning]) => warning),
    ...(pattern.kind === 'preset' ? presetWarnings(pattern) : []),
  ],
  breadth: ({ kind, routes }) => (kind === 'route' && routes.every(isExact) ? 'exact' : undefined),
  overlap: (own, other) =>
    own.routes.flatMap((route) => other.routes.flatMap((second) => routeOverlap(route, second) ?? [])),
  // A parsed segment or query term is compared in one step, however long it is.
  expansions: oncePer(({ routes }: HttpPattern) =>
    routes.map(({ method, segments, query, actions = [] }) => ({
      text: method + '/'.repeat(segments.length + query.length) + actions.join(),
    })),
  ),
  starts: ['GET /', 'POST /', 'PUT /', 'PATCH /', 'DELETE /'],
};

function routeWords({ method, template, segments, below, query, actions, conditions }: Route): string {
  const open = segments.some((part) => typeof part !== 'string' && !part.choices);
  const repositories = boundRepositories(conditions);
  return [
    `Send ${method === '*' ? 'any method' : method} to ${below ? `any path below ${template.slice(0, -2)}` : template}`,
    ...(open ? ['where each wildcard is one segment'] : []),
    ...query.map(({ key, value }) => (value === undefined ? `with any one ${key}` : `with ${key}=${value}`)),
    ...(actions ? [`for the action ${actions.join(' or ')}`] : []),
    ...(conditions?.keys ? [`with no query key but ${conditions.keys.join(' or ')}`] : []),
    ...(conditions?.without ? [`with no ${conditions.without.join(' or ')} in the query or a form`] : []),
    ...(conditions?.graphql ? [`for a GraphQL ${conditions.graphql.join(' or ')}`] : []),
    ...(repositories ? [`in the repository ${repositories.join(' or ')}`] : []),
  ].join(', ');
}

/** A query or a body may still be added, which can only make the verdict stricter. */
function isExact(route: Route): boolean {
  if (route.method === '*' || route.actions || route.conditions?.graphql) return false;
  return hasExactPath(route) && route.query.every(({ value }) => value !== undefined);
}

function routeOverlap(own: Route, other: Route): HttpPattern | undefined {
  const isNarrowed = own.method === '*' || (own.coversHead && other.method === 'HEAD');
  const method = isNarrowed ? other.method : own.method;
  const isSameMethod = [method, '*'].includes(other.method) || (method === 'HEAD' && other.method === 'GET');
  const [short, long] = own.segments.length <= other.segments.length ? [own, other] : [other, own];
  const isSameDepth = short.segments.length === long.segments.length;
  if (!isSameMethod || (isSameDepth ? own.below !== other.below : !short.below)) return undefined;
  const segments = long.segments.map((part, index) =>
    partOverlap(own.segments[index] ?? part, other.segments[index] ?? part),
  );
  if (!segments.every((part) => part !== undefined)) return undefined;
  const terms = [...own.query, ...other.query];
  const withValues = terms.filter(({ value }) => value !== undefined).reverse();
  const query = [...new Map([...terms, ...withValues].map((term) => [term.key, term])).values()];
  const actions = (own.actions ?? other.actions) && [...(own.actions ?? []), ...(other.actions ?? [])];
  const conditions = { ...other.conditions, ...own.conditions };
  return patternOf({ ...own, method, segments, below: long.below, query, actions, conditions });
}

function partOverlap(own: Part, other: Part): Part | undefined {
  if (typeof own === 'object' && own.choices) return own.choices.find((name) => partsMayMeet(name, other));
  if (typeof other === 'object' && other.choices) return partOverlap(other, own);
  if (typeof own === 'string')
    return typeof other !== 'string' || own.toLowerCase() === other.toLowerCase() ? own : undefined;
  if (typeof other === 'string') return other;
  const longer = (a: string, b: string) => (a.length >= b.length ? a : b);
  return { prefix: longer(own.prefix, other.prefix), suffix: longer(own.suffix, other.suffix) };
}

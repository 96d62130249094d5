import type { Advice, LoggedFacts, Matcher, Rule } from '../../../core/rules/matcher';
import type { ActionClass, RuleText } from '../../../protocol/rule';
import { closest, searchable, sharedStart } from '../../matching';
import type { HttpCall } from './call';
import { examples, liesInside } from './compare';
import { bestOf, fillingOf, matchAction, matchingRoutes, matchMethod, matchTerm, SplitPath } from './match';
import { soleAction, soleValue } from './parameters';
import { type HttpPattern, parseRoute, patternOf, type Route } from './route';
import { segmentsOf } from './url';
import type { HttpAction } from '../schema';

export const matcher: Matcher<{ call: HttpCall; action: HttpAction; pattern: HttpPattern }> = {
  parsePattern: (action) => patternOf(parseRoute(action.trim())),
  facts(call, [whole]) {
    const routes = matchingRoutes(whole?.matching ?? [], call);
    const best = bestOf(routes);
    return best ? factsOf(call, best, routes) : call.facts;
  },
  ready(call, findings, { production }) {
    const isCovered = findings.every(({ covered }) => covered);
    const isUnclassedWrite = production && findings.some(({ unclassed }) => unclassed);
    return {
      action: call.action,
      warnings: [
        ...(isUnclassedWrite ? ['This may change production.'] : []),
        ...(isCovered ? [] : ['Only the catch-all covers this call.']),
      ],
      ...(isUnclassedWrite && {
        asksBecause: 'Each write asks: this is production, and no approver has marked what it changes.',
      }),
    };
  },
  advise: (call, [whole], _target, rules) => advise(rules, call, whole?.class ?? 'unclassed'),
  liesInside,
  examples,
  harmlessAction: 'GET /',
};

function factsOf(call: HttpCall, route: Route, matches: Route[]): LoggedFacts {
  const filling = fillingOf(route, call);
  const { method } = call.action;
  const action = route.actions ? ` action=${soleAction(call.parameters) ?? ''}` : '';
  const keys = matches.flatMap((match) => match.query.map(({ key }) => key));
  const query = queryOf(call, keys);
  const valuesIn = (address: string) => new URL(address, call.action.url).searchParams.size;
  const omitsSome = call.action.url.includes('?') && valuesIn(call.action.url) > valuesIn(`/${query}`);
  return {
    operation: `${method} ${route.template}${action}`,
    submitted: `${method} ${call.path}${query}${action}`,
    ...(omitsSome && { query_omitted: true }),
    identifiers: searchable(filling.identifiers),
    ...(Object.keys(filling.values).length > 0 && { values: filling.values }),
  };
}

const withoutStars = (text: string) => text.replaceAll('*', '%2A');

/** The call's query, cut down to those of the keys that it has once. */
function queryOf(call: HttpCall, keys: string[]): string {
  const pairs = [...new Set(keys)].flatMap((key) => {
    const value = soleValue(call.parameters, key);
    return value === undefined ? [] : `${encodeURIComponent(key)}=${encodeURIComponent(value)}`;
  });
  return pairs.length > 0 ? withoutStars(`?${pairs.join('&')}`) : '';
}

function advise(rules: Rule<HttpPattern>[], call: HttpCall, actionClass: ActionClass): Advice {
  const segments = segmentsOf(call.path);
  const [path, slashed] = [call.splitPath, new SplitPath(otherSlash(call.path))];
  const near = closest(
    rules.flatMap((rule) => rule.pattern.routes.map((route) => ({ rule, route }))),
    ({ route }) =>
      1 +
      (path.fits(route) || slashed.fits(route) ? 1000 : 0) +
      2 * sharedStart(route.segments, segments) +
      (matchMethod(route, call.action.method) ? 1 : 0),
  );
  const keys = near && path.fits(near.route) ? near.route.query.map(({ key }) => key) : [];
  const why = near && objection(near.route, call);
  return {
    hint: `No rule covers this call${why ? `: ${why}` : ''}.`,
    ...(near && { nearest: near.rule.text }),
    missing: [ruleFor(call, keys, actionClass)],
  };
}

const otherSlash = (path: string) => (path.endsWith('/') ? path.slice(0, -1) : `${path}/`);

function objection(route: Route, call: HttpCall): string | undefined {
  if (!call.splitPath.fits(route)) {
    if (new SplitPath(otherSlash(call.path)).fits(route)) {
      return `the path ${call.path.endsWith('/') ? 'has a' : 'lacks the'} trailing slash, unlike ${route.template}`;
    }
    const fitsWithoutSlashes = new SplitPath(call.path.replace(/%2f/gi, '-')).fits(route);
    return fitsWithoutSlashes ? 'a one-segment wildcard never matches %2F' : undefined;
  }
  if (!matchMethod(route, call.action.method)) return `the rule for that path is for ${route.method}`;
  if (call.parameters.hidden) return 'the body is encoded or too long to check against the rule';
  if (!matchAction(route, call.parameters))
    return `it must name one action, of ${route.actions?.join(', ') ?? ''}`;
  const term = route.query.find((candidate) => matchTerm(candidate, call.parameters) === undefined);
  return (
    term && `${term.key} must be in the query once${term.value === undefined ? '' : `, as ${term.value}`}`
  );
}

function ruleFor(call: HttpCall, keys: string[], actionClass: ActionClass): RuleText {
  const action = call.path === '/' ? soleAction(call.parameters) : undefined;
  const address = withoutStars(call.path) + queryOf(call, keys);
  return {
    text: `${call.target} ${call.action.method} ${address}${action ? ` action=${action}` : ''}`,
    mode: actionClass === 'read' ? 'allow' : 'ask',
  };
}

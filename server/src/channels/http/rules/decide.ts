import type { ActionClass, RuleText } from '../../../protocol/rule';
import type { Target } from '../../../protocol/target';
import { closest, forbid, forbidCatchAll, permit, refuse, sharedStart } from '../../../core/rules/decision';
import type { Decision, Refusal } from '../../../core/rules/decision';
import { searchable, type Facts } from '../../../core/rules/facts';
import { admitsCatchAll, classOf, gravest, standingOf } from '../../../core/rules/marks';
import { routesIn, type Rule } from '../../../core/rules/rule';
import type { HttpCall } from './call';
import {
  fillingOf,
  matchAction,
  matchMethod,
  matchRoute,
  matchTerm,
  pathOf,
  resemblesRoute,
  SplitPath,
} from './match';
import { soleAction, soleValue } from './parameters';
import type { Route } from './route';
import { hasDotSegment, segmentsOf } from './url';

/** `rules` are those on the target. */
export function decideHttp(rules: Rule[], call: HttpCall, target: Target): Decision {
  if (hasDotSegment(call.path)) {
    return refuse(
      call.facts,
      'The path has a dot segment, which no rule covers. Ask for the path that it leads to.',
    );
  }
  const matches = rules.flatMap((rule) =>
    routesIn(rule.scope).flatMap((route) => (matchRoute(route, call) ? { rule, route } : [])),
  );
  const best = closest(matches, ({ route }) => precisionOf(route));
  const facts = best ? factsOf(call, best.route, matches) : call.facts;
  const standing = standingOf(target, {
    matches: (scope) => scope.kind === 'route' && matchRoute(scope, call),
    resembles: (scope) => scope.kind === 'route' && resemblesRoute(scope, call),
  });
  if (standing.never) return forbid(facts, target.name, standing.never);

  const covering = best
    ? [...new Set(matches.map(({ rule }) => rule))]
    : rules.filter((rule) => rule.scope.kind === 'rest');
  const stated = statedClass(covering, call);
  const actionClass = classOf(standing, stated);
  if (covering.length === 0) return explain(rules, call, actionClass);
  if (!best && !admitsCatchAll(target)) return forbidCatchAll(facts, target.name);

  const guards = best ? guardsOf(rules, call, best.route) : [];
  const unclassedWrite = target.production && (standing.sure ?? stated) === 'unclassed';
  const warnings = unclassedWrite ? ['This is a write to production that no approver has classed.'] : [];
  if (!best) warnings.push('Only the catch-all covers this call.');
  return permit({
    action: call.action,
    rules: [...new Set([...covering, ...guards])],
    parts: [covering],
    insists: standing.alwaysAsk || unclassedWrite,
    class: actionClass,
    warnings,
    facts,
  });
}

/** Another spelling must not take a call past an ask rule, unless the rule that covers it names that very path. */
function guardsOf(rules: Rule[], call: HttpCall, covering: Route): Rule[] {
  const exact = hasExactPath(covering);
  const guards = (route: Route) =>
    (!exact || route.template === covering.template) && resemblesRoute(route, call);
  return rules.filter((rule) => rule.mode === 'ask' && routesIn(rule.scope).some(guards));
}

export function hasExactPath({ below, segments }: Route): boolean {
  return !below && segments.every((part) => typeof part === 'string');
}

function precisionOf({ segments, below, query, actions }: Route): number {
  const named = segments.filter((part) => typeof part === 'string' || part.name).length;
  return 1 + (actions ? 1000 : 0) + (below ? 0 : 100) + segments.length + named + query.length;
}

/** What a preset says, or else the method. `GET /?Action=…` is how AWS takes writes too. */
function statedClass(rules: Rule[], { action, path, parameters }: HttpCall): ActionClass {
  const classes = rules.flatMap(({ scope }) => (scope.kind === 'preset' ? (scope.preset.class ?? []) : []));
  if (classes.length > 0) return gravest(classes);
  const namesAction =
    parameters.actions.length > 0 && (/^\/+$/.test(path) || soleValue(parameters, 'Action'));
  return ['GET', 'HEAD', 'OPTIONS'].includes(action.method) && !namesAction ? 'read' : 'unclassed';
}

function factsOf(call: HttpCall, route: Route, matches: { route: Route }[]): Facts {
  const filling = fillingOf(route, call);
  const { method } = call.action;
  const action = route.actions ? ` action=${soleAction(call.parameters) ?? ''}` : '';
  const keys = matches.flatMap((match) => match.route.query.map(({ key }) => key));
  return {
    operation: `${method} ${route.template}${action}`,
    submitted: `${method} ${call.path}${queryOf(call, keys)}${action}`,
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

function explain(rules: Rule[], call: HttpCall, actionClass: ActionClass): Refusal {
  const segments = segmentsOf(call.path);
  const [path, slashed] = [pathOf(call), new SplitPath(otherSlash(call.path))];
  const near = closest(
    rules.flatMap((rule) => routesIn(rule.scope).map((route) => ({ rule, route }))),
    ({ route }) =>
      1 +
      (path.fits(route) || slashed.fits(route) ? 1000 : 0) +
      2 * sharedStart(route.segments, segments) +
      (matchMethod(route, call.action.method) ? 1 : 0),
  );
  const keys = near && path.fits(near.route) ? near.route.query.map(({ key }) => key) : [];
  const why = near && objection(near.route, call);
  return refuse(call.facts, `No rule covers this call${why ? `: ${why}` : ''}.`, {
    ...(near && { nearest: near.rule.text }),
    missing: [ruleFor(call, keys, actionClass)],
  });
}

const otherSlash = (path: string) => (path.endsWith('/') ? path.slice(0, -1) : `${path}/`);

function objection(route: Route, call: HttpCall): string | undefined {
  if (!pathOf(call).fits(route)) {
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

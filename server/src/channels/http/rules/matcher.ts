import type { Advice, Matcher, Rule } from '../../../core/rules/matcher';
import type { Mode, RuleText } from '../../../protocol/rule';
import { closest, sharedStart } from '../../matching';
import { presetWords } from '../../preset-settings';
import { callReachesSecrets } from '../kubernetes-secrets';
import type { HttpCall } from './call';
import { examples, liesInside } from './compare';
import { unmetCondition } from './conditions';
import { factsOf, namedPairs, queryText, withoutStars } from './facts';
import { graphqlOf } from './graphql';
import {
  bestOf,
  exceptionFor,
  matchAction,
  matchingRoutes,
  matchMethod,
  matchTerm,
  SplitPath,
} from './match';
import { soleAction } from './parameters';
import { builtInCovering } from './preset-offer';
import { type HttpPattern, parseRoute, patternOf, type Route } from './route';
import { segmentsOf } from './url';
import type { HttpAction } from '../schema';

export const matcher: Matcher<{ call: HttpCall; action: HttpAction; pattern: HttpPattern }> = {
  parsePattern: (action, _target, use, version) =>
    patternOf(parseRoute(action.trim(), use === 'rule' ? version : undefined)),
  facts(call, [whole]) {
    const routes = matchingRoutes(whole?.matching ?? [], call);
    const best = bestOf(routes);
    return best ? factsOf(call, best, routes) : call.facts;
  },
  ready(call, findings, target) {
    const isCovered = findings.every(({ covered }) => covered);
    const isUnclassedWrite = target.production && findings.some(({ unclassed }) => unclassed);
    return {
      action: call.action,
      warnings: [
        ...(isUnclassedWrite ? ['This may change production.'] : []),
        ...(callReachesSecrets(call, target) ? ['On Kubernetes, this shows the agent Secrets.'] : []),
        ...(isCovered ? [] : ['Only the catch-all covers this call.']),
      ],
      ...(isUnclassedWrite && {
        asksBecause: 'Each write asks: this is production, and no approver has marked what it changes.',
      }),
    };
  },
  advise: (call, [whole], target, rules) =>
    advise(rules, call, whole?.class === 'read' && !callReachesSecrets(call, target) ? 'allow' : 'ask'),
  liesInside,
  examples,
  harmlessAction: 'GET /',
};

function advise(rules: Rule<HttpPattern>[], call: HttpCall, mode: Mode): Advice {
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
  const why = near && (objection(near.route, call) ?? presetObjection(near.rule.pattern));
  const preset = builtInCovering(call);
  const offer = preset && `If ${call.target} is that service, ${preset} covers this call and similar reads.`;
  return {
    hint: `No rule covers this call${why ? `: ${why}` : ''}.${offer ? ` ${offer}` : ''}`,
    ...(offer && { offer }),
    ...(near && { nearest: near.rule.text }),
    missing: [ruleFor(call, keys, mode)],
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
  if (term)
    return `${term.key} must be in the query once${term.value === undefined ? '' : `, as ${term.value}`}`;
  const exception = exceptionFor(route, call);
  if (exception) return `the preset leaves out ${exception.template}`;
  return route.conditions && unmetCondition(route.conditions, call);
}

/** A preset's routes are not in its rule's text, so say what it is for. */
function presetObjection(pattern: HttpPattern): string | undefined {
  return pattern.kind === 'preset'
    ? `it is outside @${pattern.preset.name} (${presetWords(pattern)})`
    : undefined;
}

function ruleFor(call: HttpCall, keys: string[], mode: Mode): RuleText {
  const action = call.path === '/' ? soleAction(call.parameters) : undefined;
  const request = call.path.endsWith('/graphql') ? graphqlOf(call) : undefined;
  const operation = typeof request === 'object' && request.operation !== 'subscription' && request.operation;
  const address = withoutStars(call.path) + queryText(namedPairs(call, keys));
  const ending = action ? ` action=${action}` : operation ? ` graphql=${operation}` : '';
  return { text: `${call.target} ${call.action.method} ${address}${ending}`, mode };
}

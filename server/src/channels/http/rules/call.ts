import { isInMemory, toInput } from '../../../core/input';
import { firstWord } from '../../../core/rules/catalog';
import type { CallPart, ParsedCall } from '../../../core/rules/matcher';
import type { Input } from '../../../protocol/action';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import { givenInput, searchable } from '../../matching';
import { checkHeaders, type Header } from './headers';
import { locate } from './locate';
import { bestOf, matchingRoutes, matchRoute, resemblesRoute, SplitPath } from './match';
import { overrideSearch, refuseOverride } from './method-override';
import { readParameters, soleValue, type Parameters } from './parameters';
import { hasChoices, hasExactPath, type HttpPattern, parseMethod, type Route } from './route';
import { decode, hasDotSegment, segmentsOf } from './url';
import type { HttpAction, HttpParams } from '../schema';

export interface HttpCall extends ParsedCall {
  action: HttpAction;
  /** Relative to the target's base, without the query, spelled as it will be sent. */
  path: string;
  splitPath: SplitPath;
  parameters: Parameters;
}

interface HttpRequest {
  method: string;
  url: string;
  headers: Header[];
  body?: Buffer | Input;
}

const longestUrl = 64 * 1024;
const longestPath = 8 * 1024;

export function parseParams(params: HttpParams, targets: Target[], upload?: Input): HttpCall {
  const { method, url, headers = [], body, body_base64 } = params;
  return parseHttpCall(
    { method, url, headers: headers.map(splitHeader), body: givenInput(params, body, body_base64, upload) },
    targets,
  );
}

export function uploadInspector({ headers = [] }: HttpParams) {
  return overrideSearch(headers.map(splitHeader));
}

function splitHeader(line: string): Header {
  const colon = line.indexOf(':');
  if (colon < 1) throw invalid('A header has no name or no colon.', "Write each as 'Name: value'.");
  return [line.slice(0, colon), line.slice(colon + 1).trim()];
}

/** Reads `METHOD /path [action=Name | graphql=query]`. The last stands for a GraphQL body that names nothing. */
export function paramsOf(action: string, target: Target): HttpParams {
  const [method, afterMethod] = firstWord(action);
  const [address, rest] = firstWord(afterMethod);
  const apiAction = /^action=([\w.]+)\s*$/.exec(rest)?.[1];
  const operation = /^graphql=(query|mutation)\s*$/.exec(rest)?.[1];
  if (address === '' || (rest !== '' && !apiAction && !operation)) {
    throw invalid(
      'An HTTP call is a method, then a path.',
      'Write it as: GET /status. A space in it is %20.',
    );
  }
  const headers = apiAction?.includes('.') ? [`X-Amz-Target: ${apiAction}`] : [];
  const query =
    apiAction && headers.length === 0 ? `${address.includes('?') ? '&' : '?'}Action=${apiAction}` : '';
  const url = (/^[/?]/.test(address) ? target.name : '') + address + query;
  return { method, url, headers, ...(operation && { body: `{"query":"${operation}{__typename}"}` }) };
}

/** `targets` are the grant's. */
export function parseHttpCall(request: HttpRequest, targets: Target[]): HttpCall {
  if (request.url.length > longestUrl) {
    throw new CurfewError('too_large', 'The URL is over 64 KiB.', 'Send the long part in a body.');
  }
  const input = toInput(request.body);
  const method = parseMethod(request.method);
  const headers = checkHeaders(request.headers);
  const { target, origin, wirePath, path, query } = locate(request.url, targets);
  if (path.length > longestPath) {
    throw new CurfewError('too_large', 'The path is over 8 KiB.', 'Send the long part in a query or a body.');
  }
  const parameters = readParameters(query ?? '', headers, input);
  refuseOverride(parameters);
  if (input && parameters.hidden && isInMemory(input)) overrideSearch(headers)(input.start, true);
  const sent = query === undefined ? wirePath : `${wirePath}?${query}`;
  const call: HttpCall = {
    channel: 'http',
    target,
    facts: {
      operation: method,
      submitted: `${method} ${path}`,
      ...(query ? { query_omitted: true } : {}),
      identifiers: searchable(segmentsOf(path).map(decode)),
    },
    action: {
      channel: 'http',
      target,
      method,
      path: sent,
      url: origin + sent,
      headers,
      ...(input && { input }),
    },
    input,
    path,
    splitPath: new SplitPath(path),
    parameters,
    parts: [],
  };
  call.parts.push(wholeOf(call));
  if (hasDotSegment(path))
    call.uncoverable = 'The path has a dot segment, which no rule covers. Ask for the path that it leads to.';
  return call;
}

const restricted = ({ routes, wider }: HttpPattern) => (wider?.length ? [...routes, ...wider] : routes);

/** A request is one part. */
function wholeOf(call: HttpCall): CallPart<HttpPattern> {
  return {
    matches: ({ routes }) => routes.some((route) => matchRoute(route, call)),
    resembles: (pattern) => restricted(pattern).some((route) => resemblesRoute(route, call)),
    ownClass() {
      const { action, path, parameters } = call;
      // `GET /?Action=…` is how AWS takes writes too.
      const mayNameAction = parameters.actions.length > 0 || parameters.hidden;
      const namesAction = mayNameAction && (/^\/+$/.test(path) || soleValue(parameters, 'Action'));
      return ['GET', 'HEAD', 'OPTIONS'].includes(action.method) && !namesAction ? 'read' : 'unclassed';
    },
    // If the covering rule names this very path, an ask rule for a path that only looks like it does not apply.
    guards(asking, matching) {
      const best = bestOf(matchingRoutes(matching, call));
      if (!best) return [];
      const isExact = hasExactPath(best);
      const namesPath = (route: Route) =>
        route.template === best.template || (route.segments.some(hasChoices) && call.splitPath.fits(route));
      const guards = (route: Route) => (!isExact || namesPath(route)) && resemblesRoute(route, call);
      return asking.filter(({ pattern }) => restricted(pattern).some(guards));
    },
  };
}

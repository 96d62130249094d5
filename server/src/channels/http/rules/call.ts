import type { HttpAction, Input } from '../../../protocol/action';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import { toInput } from '../../../core/input';
import { searchable, type Facts } from '../../../core/rules/facts';
import { checkHeaders, type Header } from './headers';
import { locate } from './locate';
import { methodOverride, readParameters, type Parameters } from './parameters';
import { decode, segmentsOf } from './url';

export interface HttpCall {
  channel: 'http';
  target: string;
  facts: Facts;
  action: HttpAction;
  /** Relative to the target's base, without the query, spelled as it will be sent. */
  path: string;
  parameters: Parameters;
}

export interface HttpRequest {
  method: string;
  url: string;
  headers: Header[];
  body?: Buffer | Input;
}

const longestUrl = 64 * 1024;
const longestPath = 8 * 1024;

export function parseMethod(text: string): string {
  if (!/^[a-z][a-z-]{1,19}$/i.test(text)) {
    throw invalid('That is not an HTTP method.', 'Give the method first, then the path: GET /status.');
  }
  const method = text.toUpperCase();
  if (method === 'CONNECT') throw invalid('CONNECT opens a tunnel, which no rule can cover.');
  return method;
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
  const parameters = readParameters(query ?? '', headers, input?.start);
  const override = methodOverride(parameters);
  if (override) {
    throw invalid(
      `An agent may not set the parameter ${override}.`,
      `Leave out ${override}. Use the method itself.`,
    );
  }
  const sent = query === undefined ? wirePath : `${wirePath}?${query}`;
  return {
    channel: 'http',
    target,
    facts: {
      operation: method,
      submitted: `${method} ${path}`,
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
    path,
    parameters,
  };
}

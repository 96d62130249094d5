/** A call's `query`, which Curfew encodes, and text in a URL that needed it. */
import { oncePer } from '../../core/rules/lookup';
import { invalid } from '../../protocol/errors';
import type { HttpParams } from './schema';

/** Such as `limit`, `match[]` or `$filter`. Anything else is likely a value whose name was forgotten. */
const parameterName = /^[\p{L}\d_.$@:/[\] -]+$/u;

/** The same call with `query` in its URL. It is read only in this form, so rules and approvers see what is sent. */
export const withQueryInUrl = oncePer((params: HttpParams): HttpParams => {
  const { query, ...rest } = params;
  if (!query?.length) return params;
  const [address = ''] = params.url.trim().split('#', 1);
  const joint = /^[^?]*$/.test(address) ? '?' : /^[^?]*\?$|&$/.test(address) ? '' : '&';
  return { ...rest, url: address + joint + query.map(encoded).join('&') };
});

function encoded(parameter: string): string {
  const equals = parameter.indexOf('=');
  const name = equals < 0 ? parameter : parameter.slice(0, equals);
  if (!parameterName.test(name)) {
    throw invalid(
      'A query parameter does not start with a name.',
      'Write each as name=value, with nothing encoded: query=up{job="api"}',
    );
  }
  if (/\p{Cs}/u.test(parameter)) throw invalid('A query parameter is not valid Unicode.', 'Write it again.');
  const value = equals < 0 ? '' : `=${encodeURIComponent(parameter.slice(equals + 1))}`;
  return encodeURIComponent(name) + value;
}

/** What an encoder would not have left. Beside it, a `+` or a `%` was probably meant as itself. */
const unencoded = /[\s"<>[\\\]^`{|}]/;
/** A regular expression, a sum, a time's zone, and base64. */
const meantPlus = /[.)]\+|T\d\d:\d\d[\d:.]*\+\d\d|^(?=.*\d)[A-Za-z\d+/]{16,}={0,2}$/;

/** Each way in which a server reads a query otherwise than it was written. */
const misreadings: [why: string, isIn: (value: string) => boolean][] = [
  [
    '+ is read as a space',
    (value) => value.includes('+') && (unencoded.test(value) || meantPlus.test(value)),
  ],
  ['& ends a value, also between quotes', (value) => value.split('"').length % 2 === 0],
  ['% starts an escape', (value) => /%[\da-f]{2}/i.test(value) && /%(?![\da-f]{2})|\s/i.test(value)],
  ['some servers drop a value that holds ;', (value) => value.includes(';') && unencoded.test(value)],
];

/** The URL is sent as it is all the same: only its writer knows what was meant. */
export function urlWarning({ url }: HttpParams): string | undefined {
  const query = /\?(.*)/s.exec(url.slice(0, 64 * 1024).trim())?.[1];
  if (!query) return undefined;
  const values = query.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1));
  const why = query.includes('#')
    ? 'nothing after # is sent'
    : misreadings.find(([, isIn]) => values.some(isIn))?.[0];
  return (
    why &&
    `The answer may be to another query than you meant: in a URL, ${why}. Give that parameter in query (on the command line, --query) as name=value, and Curfew encodes it.`
  );
}

import { unescape } from 'node:querystring';
import type { WireRequest } from './exchange';
import type { Keys } from './keys';
import type { HttpAction } from './schema';

/** Many APIs turn away a request that has none. */
export const userAgent: [string, string] = ['user-agent', 'curfew'];

/** Whether a server could read `name=value` as setting `key`. Some ignore case, brackets or punctuation. */
export function setsKey(pair: string, key: string): boolean {
  const name = folded(unescape(pair.replace(/=.*/, '').replaceAll('+', ' ')).trim());
  return name === folded(key) || name.startsWith(`${folded(key)}[`);
}

/** The action's head with the credential added. Nothing that the agent wrote is changed. */
export function withKeys({ method, path, headers }: HttpAction, keys: Keys[], cookie = ''): WireRequest {
  const added = keys.flatMap((each) => each.headers ?? []);
  const query = keys.flatMap((each) => each.query ?? []).join('&');
  const all = [...headers, ...added];
  if (!all.some(([name]) => folded(name) === 'user-agent')) all.push(userAgent);
  return {
    method,
    path: query ? `${path}${path.includes('?') ? '&' : '?'}${query}` : path,
    headers: cookie ? withCookie(all, cookie) : all,
  };
}

/** A request has one Cookie header, and the credential may be a cookie too. */
function withCookie(headers: WireRequest['headers'], cookie: string): WireRequest['headers'] {
  const given = headers.find(([name]) => folded(name) === 'cookie');
  return [...headers.filter((each) => each !== given), ['cookie', given ? `${given[1]}; ${cookie}` : cookie]];
}

/** A name as a server that ignores case and punctuation reads it. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[_. ]/g, '-');
}

import { unescape } from 'node:querystring';
import type { CallProblem, Compression } from '../../core/output';
import type { Sent } from '../../core/sender';
import type { Scrubber } from '../../output/scrub';
import type { Credential } from './credential';
import { mayReach } from './endpoint';
import type { ResponseHeaders } from './exchange';
import { setsKey } from './request';
import { isSecretField } from './secret-fields';
import { fieldOf } from './secret-parts';
import type { HttpEndpoint } from './schema';

const redirectStatuses = [301, 302, 303, 307, 308];
const shortestSignature = 12;

/** Cookies, and what describes the connection or the bytes before they were decoded and scrubbed. */
const unshown = new Set([
  'set-cookie',
  'set-cookie2',
  'cookie',
  'connection',
  'keep-alive',
  'transfer-encoding',
  'content-encoding',
  'content-length',
  'location',
]);

export function shownHeaders(
  headers: ResponseHeaders,
  method: string,
  scrubber: Scrubber,
): Record<string, string> {
  // The size is what HEAD is for. A compressed size would tell how much a guess has in common with a secret.
  const showsSize = method === 'HEAD' && !headers['content-encoding'];
  const shown: Record<string, string> = {};
  for (const [name, value = ''] of Object.entries(headers)) {
    if (unshown.has(name) && !(showsSize && name === 'content-length')) continue;
    if (scrubber.text(name) !== name) continue;
    const bytes = Buffer.from(typeof value === 'string' ? value : value.join(', '), 'latin1');
    shown[name] = scrubber.text(bytes.toString());
  }
  return shown;
}

/** Where a Location header points, less any login, fragment or query key of the credential's. */
export function locationOf(headers: ResponseHeaders, base: string, { auth }: Credential): URL | undefined {
  const url = typeof headers.location === 'string' ? URL.parse(headers.location, base) : null;
  if (!url) return undefined;
  url.username = url.password = url.hash = '';
  const pairs = url.search.slice(1).split('&');
  const kept = pairs.filter(
    (pair) => !auth.some((each) => each.kind === 'query' && setsKey(pair, each.name)),
  );
  if (kept.length < pairs.length) url.search = kept.join('&');
  return url;
}

export function shownLocation(url: URL, endpoint: HttpEndpoint, scrubber: Scrubber): string {
  return scrubber.text(url.origin === endpoint.origin ? url.href : url.href.replace(/\?.*/, ''));
}

/** A URL that carries a secret is followed nowhere: it would go to the ledger, or to another host. */
export function redirectOf(
  status: number,
  url: URL,
  endpoint: HttpEndpoint,
  scrubber: Scrubber,
): Sent['redirect'] {
  if (!redirectStatuses.includes(status)) return undefined;
  if (scrubber.text(url.href) !== url.href) return { url, to: 'elsewhere' };
  if (url.origin !== endpoint.origin)
    return { url, to: isListed(url, endpoint) ? 'listed_host' : 'elsewhere' };
  return { url, to: `${url.pathname}/`.startsWith(`${endpoint.base_path}/`) ? 'target' : 'elsewhere' };
}

export function isListed(url: URL, endpoint: HttpEndpoint): boolean {
  return endpoint.redirect_hosts.includes(url.host) && mayReach(url, endpoint);
}

/** Another origin's query, which the redirect's own page may repeat. */
export function querySecrets(url: URL | undefined, endpoint: HttpEndpoint): string[] {
  if (!url || url.origin === endpoint.origin) return [];
  return [...(url.search.length > 4 ? [url.search] : []), ...signaturesIn(url)];
}

/** Storage errors repeat these. The rest of the query, such as a type or a file name, may be in the download too. */
export function signaturesIn({ search }: URL): string[] {
  return (search.match(/[?&][^&]*/g) ?? []).flatMap((pair) => {
    const field = fieldOf(pair.slice(1));
    if (!isSecretField(field, { guarded: true })) return [];
    const value = unescape(field.value);
    return value.length >= shortestSignature ? [pair, value] : [pair];
  });
}

/** The codings that these headers name, in the order in which they were applied. */
export function codingsIn(...headers: ResponseHeaders[string][]): string[] {
  return headers
    .flat()
    .join()
    .toLowerCase()
    .split(/[\s,]+/)
    .filter((coding) => !['', 'identity', 'chunked'].includes(coding));
}

/** How a body is compressed, if it is. `negotiated` means that the request asked for that. */
export function compressionOf(
  status: number,
  { 'content-encoding': content, 'transfer-encoding': transfer }: ResponseHeaders,
  negotiated: () => boolean,
  failed: (problem: CallProblem) => void,
): Compression | undefined {
  const codings = content === undefined && transfer === undefined ? [] : codingsIn(content, transfer);
  if (codings.length === 0) return undefined;
  const arrivesAsStored = status < 300 && codingsIn(transfer).length === 0;
  const stored = arrivesAsStored ? { coding: codings.join(', '), negotiated: negotiated() } : undefined;
  return { codings, stored, failed };
}

export function saysText(contentType = ''): boolean {
  return /^text\/|json|xml|yaml|javascript|urlencoded/i.test(contentType);
}

/** A byte range is too small a piece to scrub, however it was asked for. */
export function isByteRange(status: number, headers: ResponseHeaders): boolean {
  return (
    status === 206 && /bytes|byteranges/i.test([headers['content-range'], headers['content-type']].join())
  );
}

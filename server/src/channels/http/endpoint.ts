import { certificatesIn } from '../../platform/certificates';
import { isLoopback } from '../../machine/paths';
import { unescape } from 'node:querystring';
import { invalid } from '../../protocol/errors';
import type { HttpEndpoint, HttpOptions } from './schema';

// No error here quotes an address: people paste secrets into them.

/** Checks where a target points. The proxy's login is returned apart, for the vault. */
export function prepareEndpoint(spec: HttpOptions & { url: string }): {
  endpoint: HttpEndpoint;
  proxyLogin?: string;
} {
  const url = webUrl(spec.url, "The target's URL");
  if (/[?#]/.test(url.href)) {
    throw invalid(
      "The target's URL cannot have a query or fragment.",
      'Give https://host[:port][/base]. For a key in the query, use --auth query:NAME.',
    );
  }
  if (!isPrivateInTransit(url) && !spec.allow_plain_http) {
    throw invalid(
      'Plain http beyond loopback would show the credential to the network.',
      'Use https, or pass --allow-plain-http.',
    );
  }
  const proxy = spec.proxy === undefined ? undefined : proxyUrl(spec.proxy);
  if (proxy && url.protocol === 'http:' && !spec.allow_plain_http) {
    throw invalid(
      'Plain http would show the credential to the proxy.',
      'Use https, or pass --allow-plain-http.',
    );
  }
  const endpoint: HttpEndpoint = {
    channel: 'http',
    origin: url.origin,
    base_path: url.pathname.replace(/\/+$/, ''),
    ...(spec.ca !== undefined && { ca: certificatesIn(spec.ca) }),
    ...(proxy && { proxy: proxy.origin }),
    redirect_hosts: [...new Set(spec.redirect_hosts?.map(redirectHost))],
    cookies: spec.cookies ?? false,
  };
  if (!proxy?.username && !proxy?.password) return { endpoint };
  return { endpoint, proxyLogin: `${unescape(proxy.username)}:${unescape(proxy.password)}` };
}

/** Parses an http or https URL that holds no login. `what` starts the error's sentence. */
export function webUrl(text: string, what: string): URL {
  const url = URL.parse(text);
  if (!url || !isWeb(url))
    throw invalid(`${what} is not an http or https address.`, 'Give https://host[:port]/….');
  if (url.username || url.password) {
    throw invalid(
      `${what} cannot hold a user or password.`,
      'Give the secret with --auth and --secret-stdin.',
    );
  }
  return url;
}

/** Whether a token server or a redirect host may be reached so: plain http only as far as the target's goes. */
export function mayReach(url: URL, endpoint: HttpEndpoint): boolean {
  if (url.protocol !== 'http:') return url.protocol === 'https:';
  const target = new URL(endpoint.origin);
  if (endpoint.proxy) return target.protocol === 'http:';
  return isPrivateInTransit(url) || !isPrivateInTransit(target);
}

function isWeb({ protocol }: URL): boolean {
  return protocol === 'https:' || protocol === 'http:';
}

function isPrivateInTransit({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || isLoopback(hostname);
}

function proxyUrl(text: string): URL {
  const url = URL.parse(text);
  if (url && isWeb(url) && url.pathname === '/' && !url.search && !url.hash) return url;
  throw invalid(
    'The proxy is not an http or https address.',
    'Give http://[user:password@]host:port, with any / ? # in the password percent-encoded.',
  );
}

function redirectHost(text: string): string {
  const url = /[/\\?#@*\s]/.test(text) ? null : URL.parse(`https://${text}`);
  if (url) return url.host;
  throw invalid(
    'A redirect host is not a host name.',
    'Give HOST or HOST:PORT, with no scheme, path or wildcard.',
  );
}

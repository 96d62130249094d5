/**
 * What trackers, witnesses and streams share. An approver saves each one's definition in the ledger, and its
 * secrets in the vault. No error here quotes an address: people paste secrets into them.
 */
import { isLoopback } from '../machine/paths';
import { certificatesIn } from '../platform/certificates';
import { newId } from '../platform/ids';
import { invalid } from '../protocol/errors';
import type { Event } from '../protocol/events';
import type { FeatureContext } from './feature';

/** Refuses a login, query or fragment, since the address goes to the ledger. */
export function httpAddress(text: string, what: string, hint: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url;
  throw invalid(`${what} is not an http or https address without login, query or fragment.`, hint);
}

/** Whether what is sent to `url` could be read on the network. */
export function isUnencrypted(url: URL, proxy: string | undefined): boolean {
  return url.protocol === 'http:' && (proxy !== undefined || !isLoopback(url.hostname));
}

/** The trusted certificates and the proxy, as the ledger keeps them: without any key or login. */
export function publicRoute(
  { ca, proxy }: { ca?: string; proxy?: string },
  { proxyMayHavePath = false } = {},
) {
  const url = proxy === undefined ? undefined : URL.parse(proxy);
  const hasPath = url && url.pathname + url.search + url.hash !== '/';
  if (url === null || (url && !/^https?:$/.test(url.protocol)) || (hasPath && !proxyMayHavePath)) {
    throw invalid('The proxy is not an http or https address.', 'Give http://[user:password@]host:port.');
  }
  return { ca: ca === undefined ? undefined : certificatesIn(ca), proxy: url?.origin };
}

/**
 * Puts the secrets in the vault, then records `event` with the name of their entry. The entry is a new one each
 * time, so that no crash can pair a token with another version's address.
 */
export async function recordWithSecrets(
  context: FeatureContext,
  event: Unsaved<Event<'tracker_saved' | 'receiver_started' | 'witness_saved' | 'stream_saved'>>,
  secrets: object,
): Promise<void> {
  const secret = newId(event.kind.slice(0, event.kind.indexOf('_')));
  await context.vault.put(secret, JSON.stringify(secrets));
  await context.recorder.record({ ...event, secret }).catch(async (error: unknown) => {
    await discardSecrets(context, secret);
    throw error;
  });
}
type Unsaved<E> = E extends unknown ? Omit<E, 'secret'> : never;

/** Undefined if the vault has lost the entry. */
export function storedSecrets({ vault }: FeatureContext, entry: string): unknown {
  const text = vault.get(entry);
  return text === undefined ? undefined : JSON.parse(text);
}

/** Call once the ledger no longer names the entry. It never rejects. */
export async function discardSecrets(
  { vault, report }: FeatureContext,
  entry: string | undefined,
): Promise<void> {
  if (entry !== undefined) await vault.remove(entry).catch(report);
}

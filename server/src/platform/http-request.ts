/** HTTP that the broker speaks for itself, to trackers, witnesses and collectors. An agent's calls use channels/http. */
import { rootCertificates } from 'node:tls';
import type { Clock } from './clock';

const largestResponse = 2 * 1024 * 1024;

export type HttpHeaders = Record<string, string | string[] | undefined>;

export interface HttpReply {
  status: number;
  headers: HttpHeaders;
  /** Absent if it was too large. */
  body?: Buffer;
}

export class RequestTimedOut extends Error {}

/** One GET, or with a body one POST, on a connection of its own. It follows no redirect. */
export async function sendRequest(
  url: string,
  {
    headers,
    body,
    ca,
    proxy,
  }: { headers: Record<string, string>; body?: string | Buffer; ca?: string; proxy?: string },
  { clock, limitMs, signal }: { clock: Clock; limitMs: number; signal?: AbortSignal },
): Promise<HttpReply> {
  const late = new AbortController();
  const cancelLimit = clock.after(limitMs, () => late.abort());
  const stop = signal ? AbortSignal.any([signal, late.signal]) : late.signal;
  const { Agent, ProxyAgent, request } = await import('undici');
  // Both are stated, because Node's defaults follow the environment.
  const tls = { ca: ca ?? [...rootCertificates], rejectUnauthorized: true, allowPartialTrustChain: true };
  const proxyTls = { ...tls, ca: [...rootCertificates, ...(ca ? [ca] : [])] };
  const dispatcher = proxy
    ? new ProxyAgent({ uri: proxy, requestTls: tls, proxyTls })
    : new Agent({ connect: tls });
  // undici heeds a signal only once it has connected.
  const hangUp = () => void dispatcher.destroy();
  stop.addEventListener('abort', hangUp);
  try {
    stop.throwIfAborted();
    const method = body === undefined ? 'GET' : 'POST';
    const reply = await request(url, { dispatcher, method, headers, body });
    return {
      status: reply.statusCode,
      headers: reply.headers,
      body: await readAtMost(reply.body, largestResponse),
    };
  } catch (error) {
    throw late.signal.aborted ? new RequestTimedOut('it did not answer in time') : error;
  } finally {
    cancelLimit();
    stop.removeEventListener('abort', hangUp);
    hangUp();
  }
}

/** The whole body, or undefined if it has more than `most` bytes. */
export async function readAtMost(body: AsyncIterable<Buffer>, most: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > most) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function firstValue(header: HttpHeaders[string]): string | undefined {
  return Array.isArray(header) ? header[0] : header;
}

/** The wait that Retry-After asks for, as seconds or as a date. Zero if there is none. */
export function retryAfterMs(headers: HttpHeaders, now: number): number {
  const value = firstValue(headers['retry-after']) ?? '';
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - now) || 0;
}

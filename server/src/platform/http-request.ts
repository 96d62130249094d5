import { rootCertificates } from 'node:tls';
import type { Dispatcher } from 'undici';

const largestResponse = 2 * 1024 * 1024;

export interface Question {
  url: string;
  headers: Record<string, string>;
  body?: string | Buffer;
  ca?: string;
  proxy?: string;
}

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** Absent if it was too large. */
  body?: Buffer;
}

/** One request of the broker's own, on a connection that lasts no longer. It follows no redirect. */
export async function exchange(
  { url, headers, body, ca, proxy }: Question,
  signal: AbortSignal,
): Promise<Reply> {
  const { Agent, ProxyAgent, request } = await import('undici');
  // Both are stated, because Node's defaults follow the environment.
  const tls = { ca: ca ?? [...rootCertificates], rejectUnauthorized: true, allowPartialTrustChain: true };
  const proxyTls = { ...tls, ca: [...rootCertificates, ...(ca ? [ca] : [])] };
  const dispatcher = proxy
    ? new ProxyAgent({ uri: proxy, requestTls: tls, proxyTls })
    : new Agent({ connect: tls });
  // undici heeds a signal only once it has connected.
  const hangUp = () => void dispatcher.destroy();
  signal.addEventListener('abort', hangUp);
  try {
    signal.throwIfAborted();
    const method = body === undefined ? 'GET' : 'POST';
    const response = await request(url, { dispatcher, method, headers, body });
    return { status: response.statusCode, headers: response.headers, body: await bytesOf(response.body) };
  } finally {
    signal.removeEventListener('abort', hangUp);
    hangUp();
  }
}

async function bytesOf(body: Dispatcher.ResponseData['body']): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > largestResponse) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

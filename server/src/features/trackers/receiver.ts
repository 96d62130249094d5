import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { isLoopback } from '../../machine/paths';
import { type HttpHeaders, readAtMost } from '../../platform/http-request';
import { invalid } from '../../protocol/errors';

const largestBody = 1024 * 1024;
const mostConnections = 64;
const limitMs = 10_000;

export interface ReceiverAddress {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
}

export interface Webhook {
  tracker: string;
  headers: HttpHeaders;
  body: Buffer;
}

/** A sender learns nothing of tasks or grants from these, and cannot tell a wrong name from a wrong secret. */
const replies = {
  accepted: [202, 'Accepted.'],
  malformed: [400, 'The body is not an event of this kind of tracker.'],
  unsigned: [401, 'No tracker of this name takes this signature.'],
  not_post: [405, 'Send a POST.'],
  too_large: [413, 'The body is over 1 MiB.'],
  failed: [503, 'Send it again later.'],
} as const;
export type WebhookOutcome = keyof typeof replies;

export interface Receiver {
  port: number;
  close(): void;
}

export function receiverUrl({ host, port }: ReceiverAddress, secure: boolean): string {
  return `${secure ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Takes `POST /TRACKER`, and hands each body over as raw bytes. */
export async function startReceiver(
  { host, port, tls }: ReceiverAddress,
  deliver: (webhook: Webhook) => Promise<WebhookOutcome>,
  report: (error: unknown) => void,
): Promise<Receiver> {
  if (!tls && !isLoopback(host)) {
    throw invalid(
      'Beyond loopback the receiver takes TLS.',
      'Give --cert and --key, or put a tunnel in front of it.',
    );
  }
  const answer = (request: IncomingMessage, response: ServerResponse) => {
    void outcomeOf(request, deliver)
      .catch((error: unknown) => {
        if (request.complete) report(error);
        return 'failed' as const;
      })
      .then((outcome) => {
        const [status, text] = replies[outcome];
        response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(`${text}\n`);
      });
  };
  const limits = { requestTimeout: limitMs, headersTimeout: limitMs };
  try {
    const server = tls
      ? createTlsServer({ ...limits, ...tls, handshakeTimeout: limitMs })
      : createServer(limits);
    server.maxConnections = mostConnections;
    await once(server.setTimeout(limitMs).on('request', answer).listen(port, host), 'listening');
    server.on('error', report);
    return {
      port: (server.address() as AddressInfo).port,
      close() {
        server.close().closeAllConnections();
      },
    };
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : 'unknown';
    throw /SSL/.test(code)
      ? invalid(
          `The certificate and key cannot be used (${code}).`,
          'Give a matching pair in PEM, with no passphrase.',
        )
      : invalid(`The receiver cannot listen on port ${port} (${code}).`, 'Choose another host or port.');
  }
}

async function outcomeOf(
  request: IncomingMessage,
  deliver: (webhook: Webhook) => Promise<WebhookOutcome>,
): Promise<WebhookOutcome> {
  if (request.method !== 'POST') return 'not_post';
  if (Number(request.headers['content-length']) > largestBody) return 'too_large';
  const body = await readAtMost(request.iterator({ destroyOnReturn: false }), largestBody);
  if (!body) return 'too_large';
  const tracker = /^\/([^/?]*)\/?(?:\?|$)/.exec(request.url ?? '')?.[1] ?? '';
  return deliver({ tracker, headers: request.headers, body });
}

import { isCurfewError, messageOf } from '../../protocol/errors';
import type { CallProblem } from '../../core/output';
import type { Scrubber } from '../../output/scrub';

/** An error whose class and next step are known. */
export class Failure extends Error {
  constructor(
    readonly kind: string,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }

  static of({ class: kind, message, hint }: CallProblem): Failure {
    return new Failure(kind, message, hint);
  }
}

export const cancelled = new Failure('cancelled', 'The call was cancelled.');

const byCode: [code: RegExp, kind: string, message: string, hint?: string][] = [
  [/^(?:ENOTFOUND|EAI_)/, 'dns', 'The host name did not resolve', 'Check the address, and any VPN.'],
  [/^ECONNREFUSED/, 'connect', 'The connection was refused', 'Check the port, and that the service is up.'],
  [
    /^(?:ETIMEDOUT|E\w+UNREACH)/,
    'connect',
    'The host could not be reached',
    'Check any VPN, or set --proxy.',
  ],
  [/^(?:ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT)/, 'dropped', 'The connection was dropped'],
  [
    /ALERT_(?:\w*CERTIFICATE|UNKNOWN_CA)/,
    'tls',
    'The server wants a client certificate that it trusts',
    'See --auth client-cert.',
  ],
  [
    /^ERR_SSL_WRONG_VERSION/,
    'tls',
    'The server does not speak TLS on this port',
    'Check the scheme and port.',
  ],
  [/^ERR_(?:SSL|TLS)_/, 'tls', 'TLS failed'],
  [/^(?:HPE_|UND_ERR_HEADERS_OVERFLOW)/, 'protocol', 'The response is not valid HTTP/1.1'],
];

/** Any error as a problem. It may quote the remote, so it needs `scrubbed` before it leaves the channel. */
export function problemOf(error: unknown): CallProblem {
  if (error instanceof Failure) return { class: error.kind, message: error.message, hint: error.hint };
  if (isCurfewError(error)) return { class: 'no_credential', message: error.message, hint: error.hint };
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  if (error instanceof URIError || /^UND_ERR_(?:INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT)/.test(code)) {
    return { class: 'invalid_request', message: `The request cannot be sent: ${messageOf(error)}.` };
  }
  const known = byCode.find(([pattern]) => pattern.test(code));
  if (known) return { class: known[1], message: `${known[2]} (${code}).`, hint: known[3] };
  return { class: 'transport', message: messageOf(error) || code };
}

export function scrubbed({ class: kind, message, hint }: CallProblem, scrubber: Scrubber): CallProblem {
  return { class: kind, message: scrubber.text(message).slice(0, 1000), ...(hint && { hint }) };
}

import { TLSSocket } from 'node:tls';
import type { CallProblem, Output } from '../../core/output';
import type { Clock } from '../../platform/clock';
import { CurfewError, invalid } from '../../protocol/errors';
import { visible } from '../../words/text';
import { HttpAccess } from './access';
import { CredentialKeys } from './credential-keys';
import { Failure, problemOf, scrubbed } from './failure';
import { OutgoingCall } from './outgoing-call';
import type { HttpAction, HttpEndpoint } from './schema';

const readTimeoutMs = 30_000;

/** Says what it saw, or throws a CurfewError. The target gets no request but `read`. */
export async function testConnection(
  endpoint: HttpEndpoint,
  stored: string,
  clock: Clock,
  read?: HttpAction,
): Promise<string> {
  const access = new HttpAccess(endpoint, stored, clock);
  try {
    return await (read ? sendRead(read, endpoint, access, clock) : connect(endpoint, access, clock));
  } finally {
    access.close();
  }
}

/** Reads the secrets, fetches any token and connects. */
async function connect(endpoint: HttpEndpoint, access: HttpAccess, clock: Clock): Promise<string> {
  // With no person here, token exchange can be tried only as far as the client's own token.
  const auth = access.credential.auth.map((each) =>
    each.kind === 'token-exchange'
      ? { ...each, kind: 'oauth2' as const, scope: undefined, audience: undefined }
      : each,
  );
  const keys = new CredentialKeys({ ...access.credential, auth }, access.connections, clock);
  try {
    await keys.current(undefined);
    const socket = await access.connections.open(new URL(endpoint.origin));
    const how = socket instanceof TLSSocket ? describeTls(socket) : 'without TLS';
    return [
      'No request was sent, so the target has not judged the credential.',
      `Connected to ${endpoint.origin}${endpoint.proxy ? ` through ${endpoint.proxy}` : ''} ${how}.`,
      ...(auth.some(({ kind }) => kind === 'oauth2') ? ['The token server issued a token.'] : []),
    ].join(' ');
  } catch (error) {
    throw failed(scrubbed(problemOf(error), keys.scrubber));
  }
}

function describeTls(socket: TLSSocket): string {
  const certificate = socket.getPeerX509Certificate();
  const issuer = visible(certificate?.issuer.replaceAll('\n', ', ') ?? '');
  return `with ${socket.getProtocol() ?? 'TLS'}; its certificate, from "${issuer}", is valid until ${certificate?.validTo ?? ''}`;
}

/** Only the status is read, and a redirect is not followed. */
async function sendRead(action: HttpAction, endpoint: HttpEndpoint, access: HttpAccess, clock: Clock) {
  if (access.credential.auth.some(({ kind }) => kind === 'token-exchange'))
    throw invalid(
      'Token exchange needs a person’s token, which a test does not have.',
      'Leave the path out.',
    );
  const { signal } = new AbortController();
  const sending = { action, endpoint, output: noBody, timeoutMs: readTimeoutMs, signal, maySend: () => true };
  const { status, error } = await new OutgoingCall(sending, access, clock).run();
  if (status === undefined) throw failed(error ?? { class: 'transport', message: 'There was no answer.' });

  const answered = `${action.method} ${visible(action.url.replace(/\?.*/s, ''))} answered ${status}`;
  if (status < 300) return `${answered}. If that path needs a login, the credential works.`;
  if (status === 401 || status === 403) {
    const hint = 'Check the credential, and that it may read this path.';
    throw new CurfewError('no_credential', `${answered}: the target refused the credential.`, hint);
  }
  throw new CurfewError(
    'target_unreachable',
    `${answered}, which does not show that the credential works.`,
    status < 400
      ? 'A redirect often leads to a login page. Check the credential and the path.'
      : 'Check the path.',
  );
}

/** Ends the exchange where its body would begin. */
const noBody: Output = {
  begin: () => undefined,
  stopWaitingForClient: () => undefined,
  open() {
    throw new Failure('cancelled', 'A test reads no body.');
  },
};

function failed({ class: kind, message, hint }: CallProblem): CurfewError {
  const reason = ['auth', 'no_credential'].includes(kind) ? 'no_credential' : 'target_unreachable';
  return new CurfewError(reason, message, hint);
}

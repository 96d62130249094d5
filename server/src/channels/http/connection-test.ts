import { TLSSocket } from 'node:tls';
import type { Clock } from '../../platform/clock';
import { CurfewError } from '../../protocol/errors';
import { visible } from '../../words/text';
import { problemOf, scrubbed } from './failure';
import { Login } from './login';
import { Session } from './session';
import type { HttpEndpoint } from './schema';

/** Reads the secrets, fetches any token and connects. It sends the target no request. */
export async function testConnection(endpoint: HttpEndpoint, stored: string, clock: Clock): Promise<string> {
  const session = new Session(endpoint, stored, clock);
  // With no person here, token exchange can be tried only as far as the client's own token.
  const auth = session.credential.auth.map((each) =>
    each.kind === 'token-exchange'
      ? { ...each, kind: 'oauth2' as const, scope: undefined, audience: undefined }
      : each,
  );
  const login = new Login({ ...session.credential, auth }, session.connections, clock);
  try {
    await login.keys(undefined);
    const socket = await session.connections.open(new URL(endpoint.origin));
    const how = socket instanceof TLSSocket ? describeTls(socket) : 'without TLS';
    return [
      `Connected to ${endpoint.origin}${endpoint.proxy ? ` through ${endpoint.proxy}` : ''} ${how}.`,
      ...(auth.some(({ kind }) => kind === 'oauth2') ? ['The token server issued a token.'] : []),
      'No request was sent, so the target has not judged the credential.',
    ].join(' ');
  } catch (error) {
    const { class: kind, message, hint } = scrubbed(problemOf(error), login.scrubber);
    throw new CurfewError(
      ['auth', 'no_credential'].includes(kind) ? 'no_credential' : 'target_unreachable',
      message,
      hint,
    );
  } finally {
    session.close();
  }
}

function describeTls(socket: TLSSocket): string {
  const certificate = socket.getPeerX509Certificate();
  const issuer = visible(certificate?.issuer.replaceAll('\n', ', ') ?? '');
  return `with ${socket.getProtocol() ?? 'TLS'}; its certificate, from "${issuer}", is valid until ${certificate?.validTo ?? ''}`;
}

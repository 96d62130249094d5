import type { Clock } from '../../platform/clock';
import type { Sender, Sending } from '../../core/sender';
import { AccessByGrant } from '../access-by-grant';
import { OutgoingCall } from './outgoing-call';
import { parseCredential, prepareCredential } from './credential';
import { prepareEndpoint } from './endpoint';
import { problemOf, scrubbed } from './failure';
import { HttpAccess } from './access';
import type { HttpAction, HttpEndpoint } from './schema';
import { TLSSocket } from 'node:tls';
import { CurfewError } from '../../protocol/errors';
import { visible } from '../../words/text';
import { CredentialKeys } from './credential-keys';

export function createHttpSender({ clock }: { clock: Clock }): Sender<HttpEndpoint, HttpAction> {
  const accesses = new AccessByGrant<HttpAccess>();

  function accessFor({ grant, action, endpoint, credential }: Sending<HttpEndpoint, HttpAction>): HttpAccess {
    const { target } = action;
    const found = accesses.of(grant.id).find((each) => each.target === target && each.stored === credential);
    return found ?? accesses.add(grant.id, new HttpAccess(endpoint, credential, clock, target));
  }

  return {
    async prepare(spec) {
      const { endpoint, proxyLogin } = prepareEndpoint(spec);
      return { endpoint, credential: await prepareCredential(endpoint, spec, proxyLogin) };
    },
    async prepareCredential(endpoint, spec, current) {
      return prepareCredential(endpoint, spec, current && parseCredential(current).proxy_login);
    },
    test: (endpoint, credential) => testConnection(endpoint, credential, clock),
    send(sending) {
      try {
        const access = accessFor(sending);
        return new OutgoingCall(sending, access, clock).run().finally(() => accesses.used(access));
      } catch (error) {
        return Promise.resolve({ outcome: 'transport_error', sent: false, error: problemOf(error) });
      }
    },
    release: accesses.release,
    close: accesses.close,
  };
}

/** Reads the secrets, fetches any token and connects. It sends the target no request. */
async function testConnection(endpoint: HttpEndpoint, stored: string, clock: Clock): Promise<string> {
  const access = new HttpAccess(endpoint, stored, clock);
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
      `Connected to ${endpoint.origin}${endpoint.proxy ? ` through ${endpoint.proxy}` : ''} ${how}.`,
      ...(auth.some(({ kind }) => kind === 'oauth2') ? ['The token server issued a token.'] : []),
      'No request was sent, so the target has not judged the credential.',
    ].join(' ');
  } catch (error) {
    const { class: kind, message, hint } = scrubbed(problemOf(error), keys.scrubber);
    throw new CurfewError(
      ['auth', 'no_credential'].includes(kind) ? 'no_credential' : 'target_unreachable',
      message,
      hint,
    );
  } finally {
    access.close();
  }
}

function describeTls(socket: TLSSocket): string {
  const certificate = socket.getPeerX509Certificate();
  const issuer = visible(certificate?.issuer.replaceAll('\n', ', ') ?? '');
  return `with ${socket.getProtocol() ?? 'TLS'}; its certificate, from "${issuer}", is valid until ${certificate?.validTo ?? ''}`;
}

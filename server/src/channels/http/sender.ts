import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../platform/clock';
import type { Sender, Sending } from '../../core/sender';
import { AccessByGrant } from '../access-by-grant';
import { OutgoingCall } from './outgoing-call';
import { parseCredential, prepareCredential } from './credential';
import { prepareEndpoint } from './endpoint';
import { problemOf } from './failure';
import { HttpAccess } from './access';
import type { HttpAction, HttpEndpoint } from './schema';
import { testConnection } from './connection-test';

export function createHttpSender({ clock }: { clock: Clock }): Sender<HttpEndpoint, HttpAction> {
  const accesses = new AccessByGrant<HttpAccess>();

  function accessFor({ grant, action, endpoint, credential }: Sending<HttpEndpoint, HttpAction>): HttpAccess {
    const { target } = action;
    // A call outside the rules may be for a target that the grant lacks, which can change while the grant lives.
    const found = accesses
      .of(grant.id)
      .find(
        (each) =>
          each.target === target && each.stored === credential && isDeepStrictEqual(each.endpoint, endpoint),
      );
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
    test: (endpoint, credential, _log, read) => testConnection(endpoint, credential, clock, read),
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

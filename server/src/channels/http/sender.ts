import type { Clock } from '../../platform/clock';
import type { Sender, Released, Sending } from '../../core/sender';
import { RecentlyUsed } from '../recently-used';
import { OutgoingCall } from './outgoing-call';
import { testConnection } from './connection-test';
import { parseCredential, prepareCredential } from './credential';
import { prepareEndpoint } from './endpoint';
import { problemOf } from './failure';
import { HttpAccess } from './access';
import type { HttpAction, HttpEndpoint } from './schema';

interface AccessEntry {
  target: string;
  credential: string;
  access: HttpAccess;
}

export function createHttpSender({ clock }: { clock: Clock }): Sender<HttpEndpoint, HttpAction> {
  /** By grant. After a rotation the old entry stays, unused, so that its tokens are still reported. */
  const byGrant = new Map<string, AccessEntry[]>();
  const recent = new RecentlyUsed<HttpAccess>(({ connections, anonymous }) => {
    connections.closeIdle();
    anonymous.closeIdle();
  });

  function accessFor({ grant, action, endpoint, credential }: Sending<HttpEndpoint, HttpAction>): HttpAccess {
    const held = byGrant.get(grant.id) ?? [];
    const found = held.find((each) => each.target === action.target && each.credential === credential);
    if (found) return found.access;
    const access = new HttpAccess(endpoint, credential, clock);
    byGrant.set(grant.id, [...held, { target: action.target, credential, access }]);
    return access;
  }

  function release(grant: string): Released {
    const held = byGrant.get(grant) ?? [];
    byGrant.delete(grant);
    for (const { access } of held) recent.forget(access);
    return { derived: held.flatMap(({ access }) => access.close()) };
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
        return new OutgoingCall(sending, access, clock).run().finally(() => recent.used(access));
      } catch (error) {
        return Promise.resolve({
          outcome: 'transport_error',
          sent: false,
          error: problemOf(error),
        });
      }
    },
    release,
    close() {
      for (const grant of byGrant.keys()) release(grant);
      return Promise.resolve();
    },
  };
}

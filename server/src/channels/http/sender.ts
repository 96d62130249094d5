import type { Clock } from '../../platform/clock';
import type { Sender, Released, Sending } from '../../core/sender';
import { RecentlyUsed } from '../recently-used';
import { Call } from './call';
import { testConnection } from './connection-test';
import { parseCredential, prepareCredential } from './credential';
import { prepareEndpoint } from './endpoint';
import { problemOf } from './failure';
import { Session } from './session';
import type { HttpAction, HttpEndpoint } from './schema';

interface Held {
  target: string;
  credential: string;
  session: Session;
}

export function createHttpSender({ clock }: { clock: Clock }): Sender<HttpEndpoint, HttpAction> {
  /** By grant. After a rotation the old session stays, unused, so that its tokens are still reported. */
  const sessions = new Map<string, Held[]>();
  const recent = new RecentlyUsed<Session>(({ connections, anonymous }) => {
    connections.closeIdle();
    anonymous.closeIdle();
  });

  function sessionFor({ grant, action, endpoint, credential }: Sending<HttpEndpoint, HttpAction>): Session {
    const held = sessions.get(grant.id) ?? [];
    const found = held.find((each) => each.target === action.target && each.credential === credential);
    if (found) return found.session;
    const session = new Session(endpoint, credential, clock);
    sessions.set(grant.id, [...held, { target: action.target, credential, session }]);
    return session;
  }

  function release(grant: string): Released {
    const held = sessions.get(grant) ?? [];
    sessions.delete(grant);
    for (const { session } of held) recent.forget(session);
    return { derived: held.flatMap(({ session }) => session.close()) };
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
        const session = sessionFor(sending);
        return new Call(sending, session, clock).run().finally(() => recent.used(session));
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
      for (const grant of sessions.keys()) release(grant);
      return Promise.resolve();
    },
  };
}

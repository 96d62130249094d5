import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../platform/clock';
import type { Sender, Sending, Sent } from '../../core/sender';
import { scrubbedStart } from '../input-feed';
import { RecentlyUsed } from '../recently-used';
import { type Interruption, runCommand } from './command';
import { readCredential } from './credential';
import { SshFailure } from './failure';
import { CredentialLogins } from './logins';
import { SshPool } from './pool';
import { prepare, prepareCredential, testLogin } from './prepare';
import type { SshAction, SshEndpoint } from './schema';

type SshSending = Sending<SshEndpoint, SshAction>;

/** What one grant holds for one target and credential. */
interface SshAccess {
  target: string;
  endpoint: SshEndpoint;
  credential: string;
  logins: CredentialLogins;
  pool: SshPool;
}

export function createSshSender({ clock }: { clock: Clock }): Sender<SshEndpoint, SshAction> {
  /** By grant, oldest first. Retired ones stay, since their certificates are still to be reported. */
  const held = new Map<string, SshAccess[]>();
  const recent = new RecentlyUsed<SshPool>((pool) => pool.closeIdle());

  function accessFor({ grant, action: { target }, endpoint, credential, log }: SshSending): SshAccess {
    const accesses = held.get(grant.id) ?? [];
    const latest = accesses.findLast((access) => access.target === target);
    if (latest?.credential === credential && isDeepStrictEqual(latest.endpoint, endpoint)) return latest;
    latest?.pool.retire();
    const logins = new CredentialLogins(readCredential(credential), grant, log, clock);
    const access = { target, endpoint, credential, logins, pool: new SshPool(endpoint, logins, clock) };
    held.set(grant.id, [...accesses, access]);
    return access;
  }

  async function send(call: SshSending): Promise<Sent> {
    const interrupt = new AbortController();
    const cancel = () => interrupt.abort('cancelled' satisfies Interruption);
    const stopTimer = clock.after(call.timeoutMs, () => interrupt.abort('timeout' satisfies Interruption));
    if (call.signal.aborted) cancel();
    call.signal.addEventListener('abort', cancel);
    let access: SshAccess | undefined;
    try {
      access = accessFor(call);
      const session = await access.pool.session(interrupt.signal);
      if (interrupt.signal.aborted || !call.maySend()) {
        session.end();
        return notSent(interrupt.signal.reason === 'timeout' ? 'timeout' : 'cancelled');
      }
      const { scrubber } = access.logins;
      const sent = await runCommand(session, call.action, {
        scrubber,
        clock,
        output: call.output,
        interrupt: interrupt.signal,
      });
      const { input } = call.action;
      return call.keepInput && input ? { ...sent, input: scrubbedStart(input, scrubber) } : sent;
    } catch (error) {
      if (error === 'timeout' || error === 'cancelled') return notSent(error);
      const failure = SshFailure.from(error, 'session');
      const message =
        access?.logins.scrubber.text(failure.message) ?? 'The stored credential cannot be read.';
      return {
        outcome: 'transport_error',
        sent: false,
        error: { class: failure.class, message, hint: failure.hint },
      };
    } finally {
      if (access) recent.used(access.pool);
      stopTimer();
      call.signal.removeEventListener('abort', cancel);
    }
  }

  function release(grant: string) {
    const accesses = held.get(grant) ?? [];
    held.delete(grant);
    for (const { pool } of accesses) {
      pool.close();
      recent.forget(pool);
    }
    return { derived: accesses.flatMap(({ logins }) => logins.derived) };
  }

  return {
    prepare: (spec, log) => prepare(spec, log, clock),
    prepareCredential: (endpoint, spec, current, log) =>
      prepareCredential(endpoint, spec, current, log, clock),
    test: async (endpoint, credential, log) => testLogin(endpoint, credential, log, clock),
    send,
    release,
    close() {
      for (const grant of held.keys()) release(grant);
      return Promise.resolve();
    },
  };
}

function notSent(outcome: Interruption): Sent {
  const what = outcome === 'timeout' ? 'The time limit passed' : 'The call was cancelled';
  const error = { class: outcome, message: `${what} before the command was sent.` };
  return { outcome, sent: false, error };
}

import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../platform/clock';
import type { Sender, Sending, Sent } from '../../core/sender';
import { scrubbedStart } from '../input-feed';
import { AccessByGrant } from '../access-by-grant';
import { type Interruption, runCommand } from './command';
import { readCredential } from './credential';
import { SshFailure } from './failure';
import { CredentialLogins } from './logins';
import { SshPool } from './pool';
import { sshSetup } from './prepare';
import type { SshAction, SshEndpoint } from './schema';

type SshSending = Sending<SshEndpoint, SshAction>;

export function createSshSender({ clock }: { clock: Clock }): Sender<SshEndpoint, SshAction> {
  const pools = new AccessByGrant<SshPool>();

  function poolFor({ grant, action: { target }, endpoint, credential, log }: SshSending): SshPool {
    const key = { target, endpoint, credential };
    const latest = pools.of(grant.id).findLast((pool) => pool.key.target === target);
    if (latest && isDeepStrictEqual(latest.key, key)) return latest;
    latest?.retire();
    const logins = new CredentialLogins(readCredential(credential), grant, log, clock);
    return pools.add(grant.id, new SshPool(key, logins, clock));
  }

  async function send(call: SshSending): Promise<Sent> {
    const interrupt = new AbortController();
    const cancel = () => interrupt.abort('cancelled' satisfies Interruption);
    const stopTimer = clock.after(call.timeoutMs, () => interrupt.abort('timeout' satisfies Interruption));
    if (call.signal.aborted) cancel();
    call.signal.addEventListener('abort', cancel);
    let pool: SshPool | undefined;
    const captured = (sent: Sent) => (call.keepInput && pool ? withContent(sent, call.action, pool) : sent);
    try {
      pool = poolFor(call);
      const session = await pool.session(interrupt.signal);
      if (interrupt.signal.aborted || !call.maySend()) {
        session.end();
        return captured(notSent(interrupt.signal.reason === 'timeout' ? 'timeout' : 'cancelled'));
      }
      const { scrubber } = pool.logins;
      const sent = await runCommand(session, call.action, {
        scrubber,
        clock,
        output: call.output,
        interrupt: interrupt.signal,
      });
      return captured(sent);
    } catch (error) {
      if (error === 'timeout' || error === 'cancelled') return captured(notSent(error));
      const failure = SshFailure.from(error, 'session');
      const message = pool?.logins.scrubber.text(failure.message) ?? 'The stored credential cannot be read.';
      return captured({
        outcome: 'transport_error',
        sent: false,
        error: { class: failure.kind, message, hint: failure.hint },
      });
    } finally {
      if (pool) pools.used(pool);
      stopTimer();
      call.signal.removeEventListener('abort', cancel);
    }
  }

  return { ...sshSetup(clock), send, release: pools.release, close: pools.close };
}

/** For a capture. Until a login has read the credential it cannot be scrubbed, so unsent input is left out. */
function withContent(sent: Sent, { command, input }: SshAction, { logins: { scrubber } }: SshPool): Sent {
  const request = scrubber.text(command);
  return { ...sent, request, ...(input && sent.sent && { input: scrubbedStart(input, scrubber) }) };
}

function notSent(outcome: Interruption): Sent {
  const what = outcome === 'timeout' ? 'The time limit passed' : 'The call was cancelled';
  const error = { class: outcome, message: `${what} before the command was sent.` };
  return { outcome, sent: false, error };
}

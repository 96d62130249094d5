import type { Sent } from '../sender';
import { refusalByChannel } from '../../channels/refusal';
import { endedRefusal, type Refusal } from '../grants/refusals';
import type { Secrets } from '../../platform/secrets';
import type { Call, Finished } from './call';
import type { CallLog } from './call-log';
import type { Channels } from './channels';
import type { Permit } from './judge';

const replaced: Refusal = {
  reason: 'no_credential',
  hint: 'The credential has just been replaced. Try again.',
};

/** Why the channel would refuse the call, if that can be known before trying. */
export function unsendable(call: Call, permit: Permit, secrets: Secrets, now: number): Refusal | undefined {
  const credential = secrets.get(permit.credential.secret);
  if (credential === undefined) return replaced;
  const { action, target } = permit;
  const subjectToken = call.caller.delegation?.proof?.token;
  return refusalByChannel({ action, endpoint: target.endpoint, credential, subjectToken }, now);
}

/** Hands a call whose intent is on disk to its channel. A refusal means that it was stopped there, unsent. */
export async function send(
  call: Call,
  permit: Permit,
  { channels, secrets, log }: { channels: Channels; secrets: Secrets; log: CallLog },
  objection: () => Refusal | undefined,
): Promise<Sent | Refusal> {
  const { grant, target, action, timeoutMs } = permit;
  const credential = secrets.get(permit.credential.secret);
  if (credential === undefined) return replaced;

  let barred: Refusal | undefined;
  const channel = await channels.get(action.channel);
  const sent = await channel.send({
    endpoint: target.endpoint,
    credential,
    action,
    grant: {
      id: grant.id,
      run: grant.run,
      subject: grant.terms.subject,
      endsAt: Date.parse(grant.approval?.ends.at ?? ''),
    },
    log: { certificate: (issued) => log.certificate(call, permit, issued) },
    subjectToken: call.caller.delegation?.proof?.token,
    redirectTo: call.origin.redirect?.to,
    keepInput: call.captured,
    timeoutMs,
    signal: call.cancel.signal,
    maySend() {
      barred = objection();
      if (!barred) call.sent = permit.onEnd;
      return !barred;
    },
  });
  if (sent.sent) return sent;
  return barred ?? (sent.outcome === 'cancelled' ? objection() : channelRefusal(sent)) ?? sent;
}

/** What showed only when the channel tried, such as a secret command that failed. */
function channelRefusal({ error }: Sent): Refusal | undefined {
  if (error?.class !== 'invalid_request' && error?.class !== 'no_credential') return undefined;
  return { reason: error.class, hint: [error.message, error.hint].filter(Boolean).join(' ') };
}

export function resultOf({ cancel, under }: Call, sent: Sent): Finished['result'] {
  const { outcome, status, headers, exitCode, signal, remote, error } = sent;
  const interrupted = cancel.signal.aborted && outcome !== 'ok' && outcome !== 'remote_error';
  return {
    outcome,
    status,
    headers,
    exit_code: exitCode,
    signal,
    remote,
    error: error?.message,
    error_class: error?.class,
    hint: error?.hint,
    ...(interrupted && under && endedRefusal(under)),
  };
}

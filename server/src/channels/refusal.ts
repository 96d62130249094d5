/** What a channel would refuse to send, known from the call and the stored credential. It loads no library for I/O. */
import { isCurfewError } from '../protocol/errors';
import type { Sending } from '../core/sender';
import { parseCredential } from './http/credential';
import { Failure } from './http/failure';
import { checkSendable } from './http/sendable';
import { readCredential } from './ssh/credential';
import { lineFor, mostLineBytes } from './ssh/login-shell';

export interface ChannelRefusal {
  reason: 'invalid_request' | 'no_credential';
  hint: string;
}

const tooLong: ChannelRefusal = {
  reason: 'invalid_request',
  hint: 'The command is over 128 KiB once it is quoted for the login shell. Send the long part as stdin.',
};

export function refusalByChannel(
  {
    action,
    endpoint,
    credential,
    subjectToken,
  }: Pick<Sending, 'action' | 'endpoint' | 'credential' | 'subjectToken'>,
  now: number,
): ChannelRefusal | undefined {
  if (action.channel === 'ssh' && Buffer.byteLength(lineFor(action).line) > mostLineBytes) return tooLong;
  try {
    if (action.channel === 'http' && endpoint.channel === 'http')
      checkSendable(action, endpoint, parseCredential(credential), { subjectToken, now });
    else readCredential(credential);
    return undefined;
  } catch (error) {
    if (!(error instanceof Failure) && !isCurfewError(error)) throw error;
    const blamesCall = error instanceof Failure && error.kind === 'invalid_request';
    return {
      reason: blamesCall ? 'invalid_request' : 'no_credential',
      hint: [error.message, error.hint].filter(Boolean).join(' '),
    };
  }
}

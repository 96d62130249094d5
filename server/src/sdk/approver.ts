import { createPrivateKey, type KeyObject, sign } from 'node:crypto';
import type { ApproverView, Enrolee } from '../protocol/approver';
import type { Result } from '../protocol/methods';
import type { PendingRequest } from '../protocol/request';
import { loginMessage, publicKeyOf, signDecision, signEnrolment } from '../protocol/signing';
import type { Narrowing } from '../protocol/terms';
import type { Requester } from './client';

/** An enrolled key on one connection. A new connection needs a new login. */
export interface Approver {
  readonly view: ApproverView;
  /**
   * Signs `request` exactly as given, so pass the very value that the person saw. With `transcript`, a grant's
   * approval also starts a capture of its task. With `addRules`, a call's approval also grants its `wider`.
   */
  approve(
    request: PendingRequest,
    narrowing?: Narrowing,
    options?: { transcript?: boolean; addRules?: boolean },
  ): Promise<Result<'request/decide'>>;
  deny(request: PendingRequest, note?: string): Promise<Result<'request/decide'>>;
  enrol(enrolee: Enrolee): Promise<ApproverView>;
}

export { generateKey } from '../protocol/signing';

/** The private key as PKCS #8 PEM, for a secret store. */
export function exportKey(key: KeyObject): string {
  return key.export({ type: 'pkcs8', format: 'pem' }).toString();
}

export function importKey(pem: string): KeyObject {
  return createPrivateKey(pem);
}

/** Gives the connection the duties of `key`. */
export async function logIn(client: Requester, key: KeyObject): Promise<Approver> {
  const { store, challenge } = await client.request('approver/challenge', {});
  const signature = sign(null, loginMessage(store, challenge), key).toString('base64');
  return {
    view: await client.request('approver/login', { public_key: publicKeyOf(key), signature }),
    approve: async (request, narrowing, { transcript, addRules } = {}) =>
      client.request(
        transcript ? 'transcript/approve' : 'request/decide',
        signDecision(key, request, { decision: 'approve', narrowing, addRules }),
      ),
    deny: async (request, note) =>
      client.request('request/decide', signDecision(key, request, { decision: 'deny', note })),
    enrol: (enrolee) => client.request('approver/enrol', signEnrolment(key, store, trimmed(enrolee))),
  };
}

/** The broker trims names before it checks the signature, so they are signed trimmed. */
export function trimmed({ public_key, person, duties, label }: Enrolee): Enrolee {
  return { public_key, person: person.trim(), duties, label: label.trim() };
}

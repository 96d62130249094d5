import { CurfewError } from '../../protocol/errors';
import type { Issuer } from '../../protocol/subject';
import type { Run } from './runs';
import type { SavedCredential, Registry } from '../targets/registry';

/** A token that has been verified, with what can make it lapse while its call waits. */
export interface PersonProof {
  subject: string;
  token: string;
  issuer: string;
  expires: number;
}

/** Whose authority a request carries, and which run makes it. */
export interface Caller {
  run: Run;
  subject: string;
  /** Where an agent serves many people: its own subject, and with each call the person's verified token. */
  delegation?: { agent: string; proof?: PersonProof };
}

/** What a record says of the process: for a delegation, the agent's own identity too. */
export function actorOf({ run, delegation }: Caller): string {
  return delegation ? `${delegation.agent} as ${run.actor}` : run.actor;
}

/** The refusal for a token that was good when its call arrived, and is not now. */
export function lapseOf(
  proof: PersonProof,
  issuer: Issuer | undefined,
  now: number,
): CurfewError | undefined {
  if (proof.issuer !== issuer?.issuer) return tokenRefused('its issuer is no longer trusted');
  return now < proof.expires ? undefined : tokenRefused('it expired while the call waited');
}

export function tokenRefused(why: string, hint = 'Send a current token for that person.'): CurfewError {
  return new CurfewError('unauthenticated', `The person's token was refused: ${why}.`, hint);
}

/**
 * The subject's own credential for a target. An agent's token exchange also serves the people that it
 * acts for, because the target then sees that person's identity. Nothing else is ever borrowed.
 */
export function credentialFor(
  { subject, delegation }: Caller,
  target: string,
  registry: Registry,
): SavedCredential | undefined {
  const own = registry.credential(target, subject);
  if (own || !delegation) return own;
  const agents = registry.credential(target, delegation.agent);
  return agents?.kinds.includes('token-exchange') ? agents : undefined;
}

export function noCredential({ subject }: Caller, target: string): CurfewError {
  return new CurfewError(
    'no_credential',
    `${subject} has no credential for ${target}.`,
    `An approver can add one with: curfew target rotate ${target} --subject SUBJECT`,
  );
}

import type { Caller } from '../identity/caller';
import { CurfewError } from '../../protocol/errors';
import type { SavedCredential, Registry } from '../targets/registry';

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

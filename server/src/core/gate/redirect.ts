import { newId } from '../../platform/ids';
import type { Sent } from '../sender';
import type { Call, Recorded, Submission } from './call';

const mostHops = 5;

/**
 * The call that a redirect leads to, if it is to be followed. Within the target that is a new
 * submission; to a listed host it is the same call, sent there with no credential.
 */
export function redirectOf(
  { call, grant, channel, action, approver }: Recorded,
  sent: Sent,
): Submission | Call | undefined {
  const step = { of: call.id, task: grant.terms.task, hops: (call.redirect?.hops ?? 0) + 1 };
  const next = step.hops > mostHops ? undefined : channel.redirect?.(action, sent);
  if (!next) return undefined;
  if ('to' in next) return { ...call, id: newId('c'), redirect: { ...step, to: next.to, approver } };
  // A listed host has no say in which of the target's routes is called with the credential.
  if (call.redirect?.to) return undefined;
  return {
    // If the gate chose the grant it chooses again, so that an `ask` rule in the task's other grants still wins.
    grant: call.given.grant && grant.id,
    channel: call.channel,
    timeout: call.given.timeout,
    redirect: step,
    parse: (targets) => channel.parseCall(next.params, targets),
  };
}

import type { Reason } from '../protocol/errors';

export const exitCodes = { done: 0, failed: 1, usage: 2, unreachable: 69, pending: 75, refused: 77 } as const;

const refusals: Reason[] = [
  'grant_unknown',
  'grant_ended',
  'grant_ambiguous',
  'stopped',
  'wrong_run',
  'not_permitted',
  'out_of_scope',
  'call_limit',
  'rate_limit',
  'approval_denied',
  'approval_expired',
  'too_many_pending',
  'no_credential',
  'unauthenticated',
  'wrong_passphrase',
];
const unreachable: Reason[] = ['broker_unreachable', 'target_unreachable', 'sandboxed', 'not_set_up'];

/** For an error. A call that the gate turned down is `refused`, whatever its reason. */
export function exitCodeFor(reason: Reason): number {
  if (reason === 'invalid_request' || reason === 'too_large') return exitCodes.usage;
  if (reason === 'grant_pending') return exitCodes.pending;
  if (unreachable.includes(reason)) return exitCodes.unreachable;
  return refusals.includes(reason) ? exitCodes.refused : exitCodes.failed;
}

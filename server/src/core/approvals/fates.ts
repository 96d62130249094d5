/** What to tell someone who comes to decide a request that no longer waits. */
import { CurfewError } from '../../protocol/errors';
import type { Grant } from '../grants/grant';

export interface Fate {
  kind: 'approve' | 'deny' | 'lapsed' | 'ended';
  approver?: string;
}

export function fateOf({ end, approval, deniedBy }: Grant): Fate {
  if (deniedBy !== undefined) return { kind: 'deny', approver: deniedBy };
  if (!end || approval) return { kind: 'approve', approver: approval?.approver };
  return { kind: end.source === 'lapsed' ? 'lapsed' : 'ended' };
}

export function gone({ kind, approver }: Partial<Fate> = {}): CurfewError {
  const again = 'Nothing was run. The agent can ask again.';
  if (kind === 'lapsed')
    return new CurfewError('approval_expired', 'Lapsed: nobody decided it in time.', again);
  if (kind === 'ended') return new CurfewError('grant_ended', 'Its grant has ended.', again);
  // A decision that is still on its way to the ledger has no approver yet.
  const how = approver === undefined ? '' : `: ${approver} ${kind === 'deny' ? 'denied' : 'approved'} it`;
  if (kind)
    return new CurfewError('already_decided', `It has already been decided${how}.`, 'See: curfew pending');
  return new CurfewError('not_found', 'No such request is waiting.', 'See: curfew pending');
}

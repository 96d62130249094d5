import { isUtf8 } from 'node:buffer';
import { deadlineIn } from '../grants/deadline';
import type { HeldCall } from '../approvals/queue';
import type { State } from '../state';
import { cardBasis } from '../grants/views';
import { type Clock, isoTime } from '../../platform/clock';
import { limits } from '../../protocol/limits';
import type { CallContent } from '../../protocol/request';
import type { Permit } from './judge';

/**
 * What a person is shown of a call that waits for them. What they sign is fixed when the call is `held`.
 * Who may approve it, its class and its warnings follow the `current` policy.
 */
export function callCard(
  id: string,
  { held, current }: { held: Permit; current: () => Permit },
  content: CallContent,
  state: State,
  clock: Clock,
): Omit<HeldCall, 'answer'> {
  const { grant, action } = held;
  const { task, purpose, owner, done_when } = grant.terms;
  const requested_at = isoTime(clock.now());
  const lapses = deadlineIn(limits.pendingMs, clock);
  const bytes = action.input?.start;
  return {
    id,
    grant,
    lapses,
    input:
      bytes &&
      (isUtf8(bytes)
        ? { encoding: 'text', data: bytes.toString() }
        : { encoding: 'base64', data: bytes.toString('base64') }),
    card() {
      const permit = current();
      const basis = cardBasis(grant, state);
      return {
        kind: 'call',
        id,
        ...basis,
        warnings: [...basis.warnings, ...permit.warnings],
        targets: [state.registry.view(permit.target)],
        requested_at,
        lapses_at: lapses.at,
        content,
        task,
        purpose,
        owner: owner ?? grant.approval?.approver ?? '',
        done_when,
        ends_at: grant.approval?.ends.at ?? '',
        class: permit.class,
        on_end: content.on_end,
        by: permit.by,
      };
    },
  };
}

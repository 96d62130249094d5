/** Calls that wait for a person: what the person signs, what they are shown, and their answer. */
import { isoTime } from '../../platform/clock';
import type { CallContent } from '../../protocol/request';
import { digestOf } from '../../protocol/signing';
import type { Answer, ApprovalQueue, HeldCall, Signed } from '../approvals/queue';
import { deadlineIn } from '../grants/deadline';
import { deniedHint, endedRefusal, type Refusal, refusalOf } from '../grants/refusals';
import { callCard } from '../approvals/cards';
import { widen } from '../approvals/widening';
import type { Grant } from '../grants/grant';
import { oncePer } from '../rules/lookup';
import type { ApproverIdentity } from '../identity/approvers';
import { shownInput } from '../input';
import type { Context } from '../state';
import { targetDigest } from '../targets/registry';
import { isRefusal, type Permitted } from './call';
import type { CallLog } from './call-log';
import type { Finished, InFlightCall } from './in-flight';

/** A refusal, with the signed decision if a person made it. */
export type Denial = Refusal & { denial?: Signed };

const lapsed: Refusal = {
  reason: 'approval_expired',
  hint: 'Nobody decided the call in time. Make it again to ask again.',
};

export class HeldCalls {
  /** Each with the digest of what it sends. */
  private readonly waiting = new Map<InFlightCall, string>();

  constructor(
    private readonly context: Context,
    private readonly queue: ApprovalQueue,
    private readonly log: CallLog,
  ) {}

  /**
   * Resolves with the approver once their approval is on disk. If an identical call is waiting already, that
   * one is given as `next`. `judge` says what the checks make of the call now, for the card.
   */
  async ask(
    permitted: Permitted,
    progress: InFlightCall,
    judge: () => Permitted | Refusal,
  ): Promise<ApproverIdentity | Denial | Required<Pick<Finished, 'result' | 'next'>>> {
    const { grant } = permitted;
    const content = contentOf(permitted);
    // A new mark or a wider grant can change these while the call waits, and must not make a repeat look like another call.
    const key = digestOf({ ...content, on_end: undefined, grant: undefined, outside_rules: undefined });
    this.queue.sweep();
    const [identical] =
      [...this.waiting].find(([{ call }, its]) => its === key && call.grant === grant) ?? [];
    if (identical) {
      await identical.takenUp;
      return { result: { outcome: 'pending' }, next: identical };
    }
    const tooMany = this.queue.tooManyPending(grant.run);
    if (tooMany) return refusalOf(tooMany);

    const stopWaiting = () => {
      this.waiting.delete(progress);
      progress.moveTo({ name: 'answered' });
    };
    this.waiting.set(progress, key);
    progress.moveTo({ name: 'held' });
    return new Promise((resolve, reject) => {
      // The person's decision is acknowledged only when its record is on disk.
      const answer = async (given: Answer) => {
        stopWaiting();
        if (given.kind === 'approve') {
          const written = this.log.approved(permitted, given);
          resolve(written.then(() => ({ person: given.approver, public_key: given.approval.public_key })));
          await written;
        } else {
          resolve(
            given.kind === 'deny' ? deniedBy(given) : (endedRefusal(progress.call.grant ?? grant) ?? lapsed),
          );
          await progress.done;
        }
      };
      const show = async () => {
        await this.log.held(permitted);
        this.queue.hold({ ...this.offer(permitted, content, judge), answer });
        progress.takeUp();
      };
      const shown = this.queue.reserve(grant.run, show);
      shown.catch(stopWaiting);
      shown.catch(reject);
    });
  }

  /** What a person signs is fixed now. Who may approve the call, its class and its warnings follow the policy. */
  private offer(
    held: Permitted,
    content: CallContent,
    judge: () => Permitted | Refusal,
  ): Omit<HeldCall, 'answer'> {
    const { state, clock } = this.context;
    const { lapseMs } = state.settings;
    const lapses = deadlineIn(lapseMs, clock);
    const times = { requested_at: isoTime(clock.now()), lapses_at: lapses.at };
    const grant = () => held.call.grant ?? held.grant;
    const widerThan = oncePer((own: Grant) => widen(own, held, state));
    return {
      id: held.call.id,
      grant,
      lapses,
      lapseMs,
      shownInput: shownInput(held.action.input),
      card() {
        const judged = judge();
        return { ...callCard(isRefusal(judged) ? held : judged, content, state), ...times };
      },
      wider() {
        const judged = judge();
        return isRefusal(judged) || !judged.missing ? undefined : widerThan(grant());
      },
    };
  }
}

/** What a person approves: everything that the agent or the grant decides about how the call runs. */
function contentOf({ call, grant, channel, target, action, timeoutMs, onEnd }: Permitted): CallContent {
  const { input } = action;
  return {
    grant: grant.id,
    target: target.name,
    target_digest: targetDigest(target),
    ...channel.contentOf(action),
    input: input && { size: input.size, sha256: input.sha256 },
    timeout_ms: timeoutMs,
    on_end: onEnd,
    outside_rules: call.outside && true,
  };
}

function deniedBy(denial: Signed): Denial {
  return { reason: 'approval_denied', hint: deniedHint(denial.approver, denial.note), denial };
}

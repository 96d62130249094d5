/** A transcript is an ordinary capture of one task, which an approver starts as they approve one of its grants. */
import type { Grant } from '../../core/grants/grant';
import { sameTask } from '../../words/grant';
import { findGrant, requireGrant } from '../../core/grants/lookup';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { trackedView } from '../../fronts/rpc/grant-views';
import { isoTime } from '../../platform/clock';
import type { ApproverView } from '../../protocol/approver';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import { endOf } from '../../protocol/narrow';
import { formatDuration, parseDuration } from '../../words/time';
import type { Handlers } from '../feature';
import type { RetentionState } from './feature';
import type { transcriptMethods, TranscriptOffer } from './protocol/capture-methods';
import type { CaptureView } from './protocol/schema';

const usualMs = parseDuration('14d');
/** A case's name has 200 characters at most, and may need room for a number. */
const longestNumbered = 190;

export function transcriptHandlers(
  parts: BrokerParts,
  { captures, policy }: RetentionState,
): Handlers<typeof transcriptMethods> {
  const { state, clock, approvals } = parts;
  const periodMs = () => Math.min(usualMs, policy.periodMs('capture'));

  /** It takes the duties that starting and reading any capture take. */
  function refusalFor({ person, duties }: ApproverView): string | undefined {
    if (!duties.includes('retain')) return 'Starting a transcript takes a key with the retain duty.';
    const canRead = state.approvers
      .list()
      .some((key) => key.person === person && key.duties.includes('audit'));
    return canRead ? undefined : 'Reading a transcript takes a key with the audit duty.';
  }

  function offerFor({ terms, approval }: Grant, approver: ApproverView): TranscriptOffer {
    const now = clock.now();
    const grantEnd = approval ? Date.parse(approval.ends.at) : endOf(terms, now);
    const existing = captures.views(now).filter((capture) => isOfWholeTask(capture, terms.task));
    const needless = existing.some(
      ({ readers, expires_at }) => readers.includes(approver.person) && Date.parse(expires_at) >= grantEnd,
    );
    return { existing, needless, period: formatDuration(periodMs()), refusal: refusalFor(approver) };
  }

  function eventsFor(grant: Grant, approver: ApproverView): Event<'capture_approved'>[] {
    const { needless, refusal } = offerFor(grant, approver);
    if (refusal) {
      throw new CurfewError('not_permitted', refusal, 'Nothing was approved. Approve it with no transcript.');
    }
    if (needless) return [];
    const { task } = grant.terms;
    const expires_at = isoTime(clock.now() + periodMs());
    return [
      {
        kind: 'capture_approved',
        by: approver.person,
        case: unusedCase(task, captures.views(clock.now())),
        selector: { task },
        readers: [approver.person],
        reason: `A transcript of the task, started with the approval of ${grant.id}`,
        expires_at,
        review_at: expires_at,
      },
    ];
  }

  return {
    'transcript/offer': async ({ grant }, { approver }) =>
      offerFor(await requireGrant(parts, grant), approver),
    async 'transcript/approve'(decided, { approver }) {
      // So that the refusal for an old request says what became of it.
      await findGrant(parts, decided.id);
      const grant = await approvals.decide(approver, decided, (pending) => eventsFor(pending, approver));
      return { id: grant.id, kind: 'grant', grant: await trackedView(parts, grant) };
    },
  };
}

function isOfWholeTask({ selector }: CaptureView, task: string): boolean {
  return Object.keys(selector).length === 1 && selector.task !== undefined && sameTask(selector.task, task);
}

/** The task, or `TASK (2)` if another capture has that name. */
function unusedCase(task: string, active: CaptureView[]): string {
  let name = task;
  for (let number = 2; active.some((capture) => sameTask(capture.case, name)); number++)
    name = `${task.slice(0, longestNumbered)} (${number})`;
  return name;
}

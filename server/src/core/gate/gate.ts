/** The one path to a target: identify, decide, record, execute, scrub, record. */
import type { Sent } from '../sender';
import type { Answer, ApprovalQueue, Signed } from '../approvals/queue';
import type { Endings } from '../grants/endings';
import { deniedHint, endedRefusal, type Refusal } from '../grants/refusals';
import type { Context } from '../state';
import type { TaskTracking } from '../grants/tracking';
import type { Caller } from '../identity/caller';
import { faulted } from '../../store/unavailable';
import type { Secrets } from '../../platform/secrets';
import { type CurfewError, isCurfewError } from '../../protocol/errors';
import { digestOf } from '../../protocol/signing';
import { Allowance } from './allowance';
import { approvalRefusal, cameToAsk } from './approval';
import { attemptOf, type Submission } from './attempt';
import { Call, type Finished, type Origin } from './call';
import { CallLog } from './call-log';
import { callCard } from './card';
import type { Channels } from './channels';
import { contentOf } from './content';
import { InFlightCalls } from './in-flight';
import { afterFreshLook } from './fresh-look';
import { judge, type Judgment, type Permit, refusalOf, refuse } from './judge';
import { streamsOf } from '../../output/kept';
import { redirectOf } from './redirect';
import { resultOf, send, unsendable } from './send';

const disarmed: Refusal = {
  reason: 'probe_disarmed',
  hint: 'The checks let a probe through, and it was not sent.',
};
const lapsed: Refusal = {
  reason: 'approval_expired',
  hint: 'Nobody decided the call in time. Make it again to ask again.',
};
const broken: Refusal = { reason: 'internal', hint: 'The broker failed. See broker.log in the store.' };

export class Gate {
  readonly inFlight: InFlightCalls;
  readonly log: CallLog;
  tracking: TaskTracking | undefined;
  /** Puts in force what was taken away without asking this broker. An error refuses the call. */
  obeyMarkers: () => CurfewError | undefined = () => undefined;
  private readonly allowance: Allowance;
  /** Calls that wait for a person, by the digest of their content. */
  private readonly holding = new Map<string, Promise<Call>>();

  constructor(
    private readonly context: Context,
    private readonly parts: {
      endings: Endings;
      approvals: ApprovalQueue;
      channels: Channels;
      secrets: Secrets;
    },
  ) {
    this.inFlight = new InFlightCalls(context);
    this.log = new CallLog(context);
    this.allowance = new Allowance(context.state.openCalls, context.clock);
  }

  /** Resolves once the call is being refused, is running, or is on a person's desk. `done` has its result. */
  async submit(caller: Caller, submission: Submission, origin: Origin = {}): Promise<Call> {
    const { recorder } = this.context;
    const call = this.callOf(caller, submission, origin);
    // A flood waits here, unjudged, and not in the ledger's queue ahead of someone's revoke.
    for (let backlog; (backlog = recorder.backlog()); await backlog) {
      call.queued ||= !call.grant?.end;
      this.inFlight.add(call);
    }
    return this.admit(call);
  }

  /** What would become of a call. Nothing is recorded or sent. */
  check(caller: Caller, grant: string, parse: Submission['parse']): Judgment {
    // Only a record would use the channel.
    return this.judgeWithLimits(this.callOf(caller, { grant, channel: 'http', parse }, {}));
  }

  private callOf(caller: Caller, submission: Submission, origin: Origin): Call {
    const { grants, registry } = this.context.state;
    const { grant: id, channel, timeout } = submission;
    const grant = grants.get(id);
    return new Call(
      caller,
      { grant: id, channel, timeout },
      grant,
      attemptOf(submission, grant, registry),
      origin,
    );
  }

  private async admit(call: Call): Promise<Call> {
    const judgment = this.judgeWithLimits(call);
    if (judgment.verdict === 'ask' && call.approver === undefined && !call.origin.probe)
      return this.hold(call, judgment);
    this.inFlight.add(call);
    this.proceed(call, judgment);
    return call;
  }

  private judge(call: Call): Judgment {
    const { state, clock, ledger } = this.context;
    if (ledger.fault) return refuse(refusalOf(faulted(ledger)));
    const unread = this.obeyMarkers();
    if (unread) return refuse(refusalOf(unread));
    if (call.origin.unproven) return refuse(call.origin.unproven);
    const ended = call.grant ? undefined : state.succession.refusal(call.submission.grant);
    if (ended) return refuse(ended);
    if (call.grant) this.parts.endings.settle(call.grant);
    const judgment = judge(state, call.grant, call.caller, call.attempt, clock.now());
    if (judgment.verdict === 'refuse') return judgment;
    call.described = judgment.facts;
    const unapproved = approvalRefusal(call, judgment, state.approvers);
    return unapproved ? refuse(unapproved) : judgment;
  }

  private judgeWithLimits(call: Call): Judgment {
    const judgment = this.judge(call);
    if (judgment.verdict === 'refuse') return judgment;
    const refusal =
      unsendable(call, judgment, this.parts.secrets, this.context.clock.now()) ??
      this.allowance.refusal(judgment.grant);
    return refusal ? refuse(refusal) : judgment;
  }

  /** Must follow the judgment in the same tick, so that no other call can take the same allowance. */
  private proceed(call: Call, judgment: Judgment): void {
    const work =
      judgment.verdict === 'refuse'
        ? this.refuse(call, judgment)
        : call.origin.probe
          ? this.refuse(call, disarmed)
          : this.run(call, judgment);
    work.then(call.finish, (error: unknown) => this.fail(call, error));
  }

  /** Every call gets a result, whatever goes wrong on its way. */
  private fail(call: Call, error: unknown): void {
    if (!isCurfewError(error)) this.context.report(error);
    const problem = isCurfewError(error) ? refusalOf(error) : broken;
    if (call.begun)
      (call.sent ? this.log.lost(call) : this.log.refused(call, problem)).catch(this.context.report);
    call.finish({ result: { outcome: call.sent ? 'unknown' : 'denied', ...problem } });
  }

  private async hold(call: Call, permit: Permit): Promise<Call> {
    const { state, clock } = this.context;
    const { approvals } = this.parts;
    const content = contentOf(permit);
    // A new mark can change `on_end` while the call waits, and must not make a repeat look like another call.
    const key = digestOf({ ...content, on_end: undefined });
    approvals.sweep();
    const same = this.holding.get(key);
    if (same) {
      // The first stands for both, so whoever waits for this one to settle need not.
      call.finish({ result: { outcome: 'pending' } });
      return same;
    }

    this.inFlight.add(call);
    const crowded = approvals.crowding(permit.grant.run);
    if (crowded) {
      this.proceed(call, refuse(refusalOf(crowded)));
      return call;
    }
    const answer = (given: Answer) => {
      this.holding.delete(key);
      call.held = false;
      return this.answered(call, permit, given);
    };
    const current = () => {
      const judgment = this.judge(call);
      return judgment.verdict === 'refuse' ? permit : judgment;
    };
    call.held = true;
    const admitted = approvals.reserve(permit.grant.run, async () => {
      try {
        await this.log.held(call, permit);
        approvals.hold({ ...callCard(call.id, { held: permit, current }, content, state, clock), answer });
      } catch (error) {
        this.holding.delete(key);
        call.held = false;
        this.fail(call, error);
      }
      return call;
    });
    this.holding.set(key, admitted);
    return admitted;
  }

  /** Resolves when the answer is on disk. An approved call then goes through every check again. */
  private async answered(call: Call, shown: Permit, answer: Answer): Promise<void> {
    try {
      if (answer.kind === 'approve') {
        await this.log.approved(call, answer);
        call.approver = { person: answer.approver, public_key: answer.approval.public_key };
        const again = this.judgeWithLimits(call);
        const { action, onEnd } = shown;
        this.proceed(call, again.verdict === 'refuse' ? again : { ...again, action, onEnd });
      } else if (answer.kind === 'deny') {
        call.finish(
          await this.refuse(
            call,
            { reason: 'approval_denied', hint: deniedHint(answer.approver, answer.note) },
            answer,
          ),
        );
      } else {
        call.finish(await this.refuse(call, endedRefusal(shown.grant) ?? lapsed));
      }
    } catch (error) {
      this.fail(call, error);
      throw error;
    }
  }

  private async refuse(call: Call, refusal: Refusal, denial?: Signed): Promise<Finished> {
    call.refused = true;
    await this.log.refused(call, refusal, denial);
    const { reason, hint, ended_at, superseded_by, nearest_rule, request, retry_after_ms } = refusal;
    return {
      result: {
        outcome: 'denied',
        reason,
        hint,
        ended_at,
        superseded_by,
        nearest_rule,
        request,
        retry_after_ms,
      },
    };
  }

  private async run(call: Call, permit: Permit): Promise<Finished> {
    const { clock } = this.context;
    call.inputBytes = permit.action.input?.start.length ?? 0;
    await this.allowance.claim(permit.grant, call.id, (uptime) => this.log.intent(call, permit, uptime));

    let started = 0;
    const look = () => this.tracking?.freshLook(permit.grant);
    const sent = await afterFreshLook(look, { clock, signal: call.cancel.signal }, (needsLook) => {
      started = clock.uptime();
      return send(call, permit, { ...this.parts, log: this.log }, () => this.objection(call) ?? needsLook());
    });
    if ('reason' in sent) return this.refuse(call, sent);

    const streams = streamsOf(sent);
    await this.log.result(call, sent, streams, clock.uptime() - started);
    return { result: resultOf(call, sent), streams, next: await this.follow(call, permit, sent) };
  }

  /** The checks once more, at the moment of sending. */
  private objection(call: Call): Refusal | undefined {
    const judgment = this.judge(call);
    if (judgment.verdict === 'refuse') return judgment;
    return judgment.verdict === 'ask' && call.approver === undefined ? cameToAsk : undefined;
  }

  /** A redirect is a call of its own, with its own checks and records. */
  private async follow(call: Call, permit: Permit, sent: Sent): Promise<Call | undefined> {
    const redirect = redirectOf(call, permit.action, sent);
    if (!redirect) return undefined;
    if (redirect.submission) return this.submit(call.caller, redirect.submission, redirect.origin);
    const next = new Call(call.caller, call.submission, call.grant, call.attempt, redirect.origin);
    next.approver = call.approver;
    return this.admit(next);
  }
}

/** The one path to a target. `pass` is the checklist, and docs/architecture.md says what to read with it. */
import type { Secrets } from '../../platform/secrets';
import { within } from '../../platform/wait';
import { type CurfewError, isCurfewError } from '../../protocol/errors';
import { faulted } from '../../store/unavailable';
import type { ApprovalQueue } from '../approvals/queue';
import type { Endings } from '../grants/endings';
import { findGrant } from '../grants/lookup';
import { type Refusal, refusalOf } from '../grants/refusals';
import type { TaskTracking } from '../grants/grant';
import type { Caller } from '../identity/caller';
import type { Sent, Senders } from '../sender';
import type { Context } from '../state';
import { withNextStep } from './advice';
import {
  type Approved,
  type Call,
  isApproved,
  isRefusal,
  type Permitted,
  type Recorded,
  type Submission,
} from './call';
import { CallLimits } from './call-limits';
import type { CallLog } from './call-log';
import { type Earlier, nowNeedsApproval, runChecks } from './checks';
import { type Denial, HeldCalls } from './held-calls';
import { type Finished, type InFlightCall, type InFlightCalls, resultOf } from './in-flight';
import { callOf } from './parse';
import { redirectOf } from './redirect';

interface GateParts {
  inFlight: InFlightCalls;
  log: CallLog;
  endings: Endings;
  approvals: ApprovalQueue;
  senders: Senders;
  secrets: Secrets;
  tracking: Pick<TaskTracking, 'waitUntilFresh'>;
  /** What was taken away without asking this broker. A front obeys them as each request arrives. */
  markers: { obeyNew(): void; failure(): CurfewError | undefined };
}

const probeNotSent: Refusal = {
  reason: 'probe_disarmed',
  hint: 'The checks let a probe through, and it was not sent.',
};
const credentialReplaced: Refusal = {
  reason: 'no_credential',
  hint: 'The credential has just been replaced. Try again.',
};
const redirectRefused = 'Your call was sent, and the target redirected it. This refusal is of the redirect.';
const brokerFailed: Refusal = { reason: 'internal', hint: 'The broker failed. See broker.log in the store.' };

export class Gate {
  private readonly limits: CallLimits;
  private readonly held: HeldCalls;

  constructor(
    private readonly context: Context,
    private readonly parts: GateParts,
  ) {
    this.limits = new CallLimits(context.state.openCalls, context.clock);
    this.held = new HeldCalls(context, parts.approvals, parts.log);
  }

  /** Resolves once the call is running, waits for a person, or has its result. */
  async submit(caller: Caller, submission: Submission): Promise<InFlightCall> {
    return this.start(await this.parse(caller, submission));
  }

  /** What would become of a call. Nothing is recorded or sent. */
  async check(caller: Caller, submission: Submission): Promise<Permitted | Refusal> {
    const call = await this.parse(caller, submission);
    const checked = this.permit(call);
    return isRefusal(checked) ? withNextStep(this.context, this.parts.endings, call, checked) : checked;
  }

  private async pass(call: Call, progress: InFlightCall): Promise<Finished> {
    // 1. Permitted: the grant is in force and covers it, the channel can send it, and no limit is used up.
    // A call outside the rules gets this far only if the agent asked for it, and then always needs a person.
    const permitted = this.permit(call, { approver: call.redirect?.approver });
    if (isRefusal(permitted)) return this.refuse(progress, permitted);
    if (call.probe) return this.refuse(progress, probeNotSent);

    // 2. Approved: by an `allow` rule, or by a person. After a person's approval, every check runs again.
    let approved: Approved | Refusal;
    if (isApproved(permitted)) approved = permitted;
    else {
      const answer = await this.held.ask(permitted, progress, () => this.judge(call));
      if ('next' in answer) return answer;
      if (isRefusal(answer)) return this.refuse(progress, answer);
      const again = this.permit(call, { approver: answer });
      // What was signed is what is sent.
      const signed = { action: permitted.action, onEnd: permitted.onEnd, approver: answer };
      approved = isRefusal(again) ? again : { ...again, ...signed };
    }
    if (isRefusal(approved)) return this.refuse(progress, approved);

    // 3. Recorded: its intent is on disk. With no `await` since the checks, no other call has taken its place in a limit.
    progress.moveTo({ name: 'approved', approved });
    const recorded = await this.limits.claim(approved, (uptime) => this.parts.log.intent(approved, uptime));

    // 4. Sent: unless the checks refuse it at the very moment of sending.
    const { sent: returned, ms } = await this.send(recorded, progress);
    if (isRefusal(returned)) return this.refuse(progress, returned);

    // 5. Its result is recorded. A redirect is a call of its own, and starts again from the top.
    const { sent, streams } = progress.output.finish(returned);
    await this.parts.log.result(recorded, sent, streams, ms);
    return { result: resultOf(progress, sent), streams, next: await this.follow(recorded, sent) };
  }

  /** Every reason to refuse that can be known before a person is asked and before the call counts. */
  private permit(call: Call, earlier?: Earlier): Permitted | Refusal {
    const permitted = this.judge(call, earlier);
    if (isRefusal(permitted)) return permitted;
    return this.checkSendable(permitted) ?? this.limits.check(permitted.grant) ?? permitted;
  }

  /** Brings the state up to date, and runs the checks on it. */
  private judge(call: Call, earlier: Earlier = {}): Permitted | Refusal {
    const { state, clock, ledger } = this.context;
    const stateUnsure = ledger.fault ? faulted(ledger) : this.parts.markers.failure();
    if (stateUnsure) return refusalOf(stateUnsure);
    if (call.grant) this.parts.endings.endIfDue(call.grant);
    return runChecks(state, call, clock.now(), earlier);
  }

  private checkSendable(permitted: Permitted): Refusal | undefined {
    const { call, channel, action, target } = permitted;
    const credential = this.parts.secrets.get(permitted.credential.secret);
    if (credential === undefined) return credentialReplaced;
    const subjectToken = call.caller.delegation?.proof?.token;
    return channel.refusal?.(
      { action, endpoint: target.endpoint, credential, subjectToken },
      this.context.clock.now(),
    );
  }

  /** The last check, in the same tick as the first byte. It matches the rules again only if they have changed. */
  private checkAtSending(recorded: Recorded): Refusal | undefined {
    this.parts.markers.obeyNew();
    const permitted = this.judge(recorded.call, { approver: recorded.approver, permitted: recorded });
    if (isRefusal(permitted)) return permitted;
    return isApproved(permitted) ? undefined : nowNeedsApproval;
  }

  /**
   * If the grant's task has a tracker that has not been read lately, the call first waits for that. The machine
   * may also sleep while the call connects, so a read that is due at the moment of sending holds it back once more.
   */
  private async send(
    recorded: Recorded,
    progress: InFlightCall,
  ): Promise<{ sent: Sent | Refusal; ms: number }> {
    const { clock } = this.context;
    const { senders, secrets, tracking, log } = this.parts;
    const { call, grant, channel, target, action, timeoutMs } = recorded;
    const { signal } = progress.cancel;
    for (let mayHoldBack = true; ; mayHoldBack = false) {
      const reading = tracking.waitUntilFresh(grant);
      if (reading) await within(clock, reading, { signal });
      const credential = secrets.get(recorded.credential.secret);
      if (credential === undefined) return { sent: credentialReplaced, ms: 0 };

      const stopped: { refusal?: Refusal; forTracker?: unknown } = {};
      const started = clock.uptime();
      const sender = await senders.of(channel);
      const sent = await sender.send({
        endpoint: target.endpoint,
        credential,
        action,
        grant: {
          id: grant.id,
          run: grant.run,
          subject: grant.terms.subject,
          endsAt: Date.parse(grant.approval?.ends.at ?? ''),
        },
        log: { certificate: (issued) => log.certificate(recorded, issued) },
        subjectToken: call.caller.delegation?.proof?.token,
        redirectTo: call.redirect?.to,
        keepInput: recorded.captured,
        output: progress.output.forSender(recorded.captured),
        timeoutMs,
        signal,
        maySend: () => {
          stopped.refusal = this.checkAtSending(recorded);
          if (stopped.refusal) return false;
          stopped.forTracker = mayHoldBack && tracking.waitUntilFresh(grant)?.catch(() => undefined);
          if (stopped.forTracker) return false;
          progress.moveTo({ name: 'sent', approved: recorded });
          return true;
        },
      });
      const ms = clock.uptime() - started;
      if (sent.sent) return { sent, ms };
      if (!stopped.forTracker) return { sent: stopped.refusal ?? this.whyUnsent(recorded, sent) ?? sent, ms };
    }
  }

  /** The refusal behind a call that was cancelled before it left, or that its channel found it could not send. */
  private whyUnsent(recorded: Recorded, { outcome, error }: Sent): Refusal | undefined {
    if (outcome === 'cancelled') return this.checkAtSending(recorded);
    if (error?.class !== 'invalid_request' && error?.class !== 'no_credential') return undefined;
    return { reason: error.class, hint: [error.message, error.hint].filter(Boolean).join(' ') };
  }

  private async parse(caller: Caller, submission: Submission): Promise<Call> {
    const { state } = this.context;
    const { grant: id } = submission;
    if (id !== undefined)
      return callOf(state, caller, submission, state.grants.get(id) ?? (await findGrant(this.context, id)));
    // The choice must not fall on a grant whose time has run out.
    for (const grant of state.grants.ofRun(caller.run.run)) this.parts.endings.endIfDue(grant);
    return callOf(state, caller, submission, undefined);
  }

  private async start(call: Call): Promise<InFlightCall> {
    const progress = this.parts.inFlight.add(call);
    // A flood of calls waits here, and not in the ledger's queue ahead of someone's revoke.
    for (let backlog; (backlog = this.context.recorder.backlog()); await backlog)
      if (!call.grant?.end) progress.moveTo({ name: 'queued' });
    this.pass(call, progress).then(progress.finish, (error: unknown) => this.fail(progress, error));
    await progress.takenUp;
    return progress;
  }

  private follow(recorded: Recorded, sent: Sent): Promise<InFlightCall> | undefined {
    const next = redirectOf(recorded, sent);
    return next && ('parse' in next ? this.submit(recorded.call.caller, next) : this.start(next));
  }

  private async refuse(progress: InFlightCall, { denial, ...refusal }: Denial): Promise<Finished> {
    const queued = progress.stage.name === 'queued';
    progress.moveTo({ name: 'refused' });
    await this.parts.log.refused(progress.call, refusal, { queued, denial });
    const hint = progress.call.redirect ? `${redirectRefused} ${refusal.hint}` : refusal.hint;
    const advised = await withNextStep(this.context, this.parts.endings, progress.call, { ...refusal, hint });
    return { result: { outcome: 'denied', ...advised } };
  }

  /** Every call gets a result, whatever goes wrong on its way. */
  private fail(progress: InFlightCall, error: unknown): void {
    const { report } = this.context;
    if (!isCurfewError(error)) report(error);
    const refusal = isCurfewError(error) ? refusalOf(error) : brokerFailed;
    const wasSent = progress.stage.name === 'sent';
    this.parts.log.failed(progress.call, wasSent ? undefined : refusal).catch(report);
    progress.finish({ result: { outcome: wasSent ? 'unknown' : 'denied', ...refusal } });
  }
}

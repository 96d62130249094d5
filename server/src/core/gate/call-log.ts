import type { IssuedCertificate, Sent } from '../sender';
import type { Signed } from '../approvals/queue';
import type { Refusal } from '../grants/refusals';
import { scopeOf } from '../grants/scope';
import type { Context } from '../state';
import { isoTime } from '../../platform/clock';
import type { Event } from '../../protocol/events';
import { CallFacts } from '../../protocol/events/calls';
import { credentialName } from '../targets/registry';
import { decideByPolicy } from '../rules';
import type { Call } from './call';
import { capturePart, errorText, inputDigest, outputDigests, protectedPart } from './content';
import type { Permit } from './judge';
import type { Streams } from '../../output/kept';

/** Writes a call's records. Each resolves when its record is on disk, and rejects if the call must not go on. */
export class CallLog {
  /** Names the cases under which a call's content is to be kept. */
  capturesFor: (facts: CallFacts) => string[] = () => [];

  constructor(private readonly context: Context) {}

  async held(call: Call, { facts, action }: Permit): Promise<void> {
    await this.context.recorder.record({
      kind: 'call_held',
      ...this.facts(call),
      protected: protectedPart(facts, action),
    });
    call.begun = true;
  }

  async approved(call: Call, { approver, approval, salt }: Signed): Promise<void> {
    await this.context.recorder.record({
      kind: 'call_approved',
      ...this.facts(call),
      approver,
      approval,
      protected: { salt },
    });
  }

  async intent(call: Call, permit: Permit, uptime_ms: number): Promise<void> {
    const facts = this.facts(call);
    const { state, clock, recorder } = this.context;
    const { grant, action } = permit;
    const { rules } = scopeOf(grant.terms, state.registry);
    await recorder.record({
      kind: 'call_intent',
      ...facts,
      approver: call.approver?.person ?? grant.approval?.approver ?? '',
      mode: call.approver === undefined ? 'allow' : 'ask',
      rules: permit.rules.map((rule) => rules.indexOf(rule)),
      effect: permit.class,
      on_end: permit.onEnd,
      credential: call.origin.redirect?.to ? undefined : credentialName(permit.credential),
      evaluated_at: isoTime(clock.now()),
      uptime_ms,
      input: inputDigest(action),
      protected: protectedPart(permit.facts, action),
    });
    call.begun = true;
    call.captured = this.capturesFor(facts).length > 0;
  }

  async certificate(call: Call, { grant, target }: Permit, issued: IssuedCertificate): Promise<void> {
    const { task, run, subject, actor } = this.facts(call);
    const about = { grant: grant.id, task, run, subject, actor, target: target.name };
    await this.context.recorder.record({ ...certificateEvent(issued), ...about });
  }

  async result(call: Call, sent: Sent, streams: Streams, durationMs: number): Promise<void> {
    const facts = this.facts(call);
    const cases = this.capturesFor(facts);
    await this.context.recorder.recordEventually({
      kind: 'call_result',
      ...facts,
      outcome: sent.outcome,
      sent: sent.sent,
      uncounted: sent.sent ? undefined : true,
      status: sent.status,
      exit_code: sent.exitCode,
      error_class: sent.error?.class,
      remote: sent.remote,
      ...outputDigests(streams),
      diagnostic: { duration_ms: Math.round(durationMs), error: sent.error && errorText(sent.error.message) },
      ...(cases.length > 0 && { captured_for: cases, capture: capturePart(sent.input, streams) }),
    });
  }

  async refused(call: Call, { reason, hint, ended_at }: Refusal, denial?: Signed): Promise<void> {
    const { state, clock, recorder } = this.context;
    const { grant, attempt } = call;
    // The rules know the route's template, also for a call that never got as far as them.
    if (grant && attempt.call)
      call.described = decideByPolicy(scopeOf(grant.terms, state.registry), attempt.call).facts;
    const event: Event<'call_refused'> = {
      kind: 'call_refused',
      ...this.facts(call),
      outcome: 'denied',
      reason,
      ended_at,
      evaluated_at: isoTime(clock.now()),
      probe: call.origin.probe,
      uncounted: state.openCalls.isIntended(call.id) ? true : undefined,
      under_way: call.begun || call.queued || call.origin.redirect ? true : undefined,
      approver: denial?.approver,
      approval: denial?.approval,
      protected: call.described && protectedPart(call.described),
      diagnostic: denial || reason === 'invalid_request' ? { error: errorText(hint) } : undefined,
    };
    await (call.begun ? recorder.recordEventually(event) : recorder.record(event));
  }

  /** Gives an outcome to a call that was sent, if the broker failed before it had one. */
  async lost(call: Call): Promise<void> {
    const { state, recorder } = this.context;
    if (state.openCalls.isIntended(call.id)) await recorder.recordEventually(unknownResult(this.facts(call)));
  }

  /** Gives an outcome to each call that the last broker left without one. None is ever sent again. */
  async closeInterrupted(): Promise<void> {
    const { state, clock, recorder } = this.context;
    const closing = state.openCalls.list().map((begun) => {
      const facts = CallFacts.parse(begun);
      return recorder.recordEventually(
        begun.kind === 'call_intent'
          ? unknownResult(facts)
          : {
              kind: 'call_refused',
              ...facts,
              outcome: 'denied',
              reason: 'approval_expired',
              evaluated_at: isoTime(clock.now()),
              diagnostic: {
                error: 'The broker restarted while the call waited. Nothing was sent; make it again.',
              },
            },
      );
    });
    await Promise.all(closing);
  }

  private facts(call: Call): CallFacts {
    return call.facts(this.context.state.registry);
  }
}

export function certificateEvent({ serial, keyId, lapsesAt }: IssuedCertificate) {
  return {
    kind: 'certificate_issued' as const,
    serial,
    key_id: keyId,
    lapses_at: isoTime(lapsesAt),
    protected: { identifiers: [serial] },
  };
}

function unknownResult(facts: CallFacts): Event<'call_result'> {
  return {
    kind: 'call_result',
    ...facts,
    outcome: 'unknown',
    sent: true,
    error_class: 'interrupted',
    remote: 'may_still_run',
  };
}

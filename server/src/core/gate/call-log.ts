/** A call's records. Of a body or an output they keep only a salted digest, unless a capture covers the call. */
import { hash } from 'node:crypto';
import { isoTime } from '../../platform/clock';
import { freshBytes } from '../../platform/ids';
import type { Event } from '../../protocol/events';
import { CallFacts, type Digest, type Protected } from '../../protocol/events/calls';
import { limits } from '../../protocol/limits';
import type { Signed } from '../approvals/queue';
import { addressOf } from '../channel';
import { byBroker, isOwn } from '../grants/grant';
import type { Refusal } from '../grants/refusals';
import { isLateAttempt } from '../../words/grant';
import { scopeOf } from '../grants/scope';
import { actorOf } from '../identity/caller';
import { decideByPolicy, type LoggedFacts, redact, redactionVersion } from '../rules';
import { entriesOf, type KeptStreams } from '../output';
import type { IssuedCertificate, Sent } from '../sender';
import type { Context } from '../state';
import { credentialName } from '../targets/registry';
import type { Approved, Call, Permitted, Recorded } from './call';

const errorChars = 1000;

/** Each method resolves when its record is on disk, and rejects if the call must not go on. */
export class CallLog {
  /** `capturesFor` names the cases under which a call's content is to be kept. */
  constructor(
    private readonly context: Context,
    private readonly capturesFor: (about: CallFacts) => string[],
  ) {}

  async held({ call, facts, respelled }: Permitted): Promise<void> {
    const about = this.about(call, facts);
    await this.context.recorder.record({
      kind: 'call_held',
      ...about,
      outside_rules: call.outside && true,
      protected: protectedPart(facts, respelled),
    });
  }

  async approved({ call, facts }: Permitted, { approver, approval, salt }: Signed): Promise<void> {
    const about = this.about(call, facts);
    await this.context.recorder.record({
      kind: 'call_approved',
      ...about,
      approver,
      approval,
      outside_rules: call.outside && true,
      protected: { salt },
    });
  }

  async intent(approved: Approved, uptime_ms: number): Promise<Recorded> {
    const { clock, recorder } = this.context;
    const { call, grant, policy, approver, action, facts, respelled } = approved;
    const about = this.about(call, facts);
    await recorder.record({
      kind: 'call_intent',
      ...about,
      approver: approver?.person ?? grant.approval?.approver ?? '',
      mode: approver ? 'ask' : 'allow',
      outside_rules: call.outside && true,
      rules: approved.rules.map((rule) => policy.rules.indexOf(rule)),
      effect: approved.class,
      on_end: approved.onEnd,
      credential: call.redirect?.to ? undefined : credentialName(approved.credential),
      evaluated_at: isoTime(clock.now()),
      uptime_ms,
      input: action.input && salted(action.input),
      protected: protectedPart(facts, respelled),
    });
    return { about, captured: this.capturesFor(about).length > 0, ...approved };
  }

  async certificate({ about, grant, target }: Recorded, issued: IssuedCertificate): Promise<void> {
    const { task, run, subject, actor } = about;
    const use = { grant: grant.id, task, run, subject, actor, target: target.name };
    await this.context.recorder.record({ ...certificateEvent(issued), ...use });
  }

  async result({ about }: Recorded, sent: Sent, streams: KeptStreams, durationMs: number): Promise<void> {
    const cases = this.capturesFor(about);
    await this.context.recorder.recordEventually({
      kind: 'call_result',
      ...about,
      outcome: sent.outcome,
      sent: sent.sent,
      uncounted: sent.sent ? undefined : true,
      status: sent.status,
      exit_code: sent.exitCode,
      error_class: sent.error?.class,
      remote: sent.remote,
      ...outputDigests(streams),
      diagnostic: { duration_ms: Math.round(durationMs), error: sent.error && errorText(sent.error.message) },
      ...(cases.length > 0 && { captured_for: cases, capture: capturePart(sent, streams) }),
    });
  }

  async refused(
    call: Call,
    refusal: Refusal,
    { queued, denial }: { queued?: boolean; denial?: Signed } = {},
  ) {
    const { state, clock, recorder } = this.context;
    const { grant, parsed } = call;
    const { reason, hint, ended_at } = refusal;
    // The rules know the route's template, also for a call that never got as far as them.
    const facts =
      grant && parsed ? decideByPolicy(scopeOf(grant.terms, state.registry), parsed).facts : parsed?.facts;
    const begun = state.openCalls.get(call.id) !== undefined;
    const keepsHint = denial !== undefined || reason === 'invalid_request' || reason === 'grant_ambiguous';
    const event: Event<'call_refused'> = {
      kind: 'call_refused',
      ...this.about(call, facts),
      outcome: 'denied',
      reason,
      ended_at,
      evaluated_at: isoTime(clock.now()),
      probe: call.probe,
      uncounted: state.openCalls.isIntended(call.id) ? true : undefined,
      under_way: begun || queued || call.redirect || call.wasUploading ? true : undefined,
      outside_rules: begun ? call.outside && true : undefined,
      approver: denial?.approver,
      approval: denial?.approval,
      protected: facts && protectedPart(facts),
      diagnostic: keepsHint ? { error: errorText(hint) } : undefined,
    };
    if (isLateAttempt(event) && this.tellsOfSuccessor(call)) event.told_of_successor = true;
    // A call that has a beginning in the ledger is owed an outcome.
    await (begun ? recorder.recordEventually(event) : recorder.record(event));
  }

  /** Gives an outcome to a call that had begun when the broker failed on it. With no refusal, it had been sent. */
  async failed(call: Call, refusal: Refusal | undefined): Promise<void> {
    const { state, recorder } = this.context;
    const begun = state.openCalls.get(call.id);
    if (begun)
      await (refusal ? this.refused(call, refusal) : recorder.recordEventually(unknownResult(begun)));
  }

  /** Gives an outcome to each call that the last broker left without one. None is ever sent again. */
  async closeInterrupted(): Promise<void> {
    const { state, clock, recorder } = this.context;
    const outcomes = state.openCalls
      .list()
      .map((begun) =>
        begun.kind === 'call_intent' ? unknownResult(begun) : lapsedInRestart(begun, clock.now()),
      );
    await Promise.all(outcomes.map((outcome) => recorder.recordEventually(outcome)));
  }

  /**
   * An agent learns of a renewal by trying the old id, so that is expected until a refusal has told it the new
   * one. If the access has ended since, there is nothing to move on to, and the call is late like any other.
   */
  private tellsOfSuccessor({ grant, caller }: Call): boolean {
    const { grants, grantIndex } = this.context.state;
    if (!grant || !isOwn(grant, caller) || grantIndex.get(grant.id)?.toldOfSuccessor) return false;
    for (let next = grant.supersededBy; next; next = grantIndex.get(next)?.supersededBy) {
      const successor = grants.get(next);
      if (successor && !successor.end) return true;
    }
    return false;
  }

  /** What each of a call's records says. */
  private about(call: Call, facts: LoggedFacts | undefined): CallFacts {
    const { registry } = this.context.state;
    const { grant, caller, given, redirect } = call;
    const name = call.parsed?.target ?? '';
    const target = (grant && scopeOf(grant.terms, registry).catalog.target(name)) ?? registry.target(name);
    const destination = redirect?.to?.origin ?? (target && addressOf(target, registry.channels));
    const operation = facts?.operation;
    const task = grant?.terms.task;
    return {
      call: call.id,
      grant: grant?.id ?? redact(given.grant ?? ''),
      task,
      run: call.probe ? 'broker' : caller.run.run,
      subject: call.probe ? byBroker.by : caller.subject,
      actor: call.probe ? 'the broker, proving an end' : actorOf(caller),
      correlation:
        task &&
        operation &&
        `x_${hash('sha256', JSON.stringify([task, operation, destination])).slice(0, 20)}`,
      channel: call.channel,
      target: target?.name,
      environment: target?.environment,
      account: target?.account,
      destination,
      operation,
      redirect_of: redirect?.of,
      redaction: redactionVersion,
    };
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

function unknownResult(begun: CallFacts): Event<'call_result'> {
  return {
    kind: 'call_result',
    ...CallFacts.parse(begun),
    outcome: 'unknown',
    sent: true,
    error_class: 'interrupted',
    remote: 'may_still_run',
  };
}

function lapsedInRestart(begun: CallFacts, now: number): Event<'call_refused'> {
  return {
    kind: 'call_refused',
    ...CallFacts.parse(begun),
    outcome: 'denied',
    reason: 'approval_expired',
    evaluated_at: isoTime(now),
    diagnostic: { error: 'The broker restarted while the call waited. Nothing was sent; make it again.' },
  };
}

function protectedPart(facts: LoggedFacts, respelled?: string): Protected {
  const { submitted, query_omitted, identifiers, values } = facts;
  const redacted = redact(submitted);
  // A value that is a secret only by its context would pass redaction on its own.
  const survives = (value: string) => redacted === submitted || redacted.includes(value);
  return {
    submitted: redacted,
    query_omitted,
    sent: respelled && redact(respelled),
    identifiers: identifiers.filter(survives),
    values: values && Object.fromEntries(Object.entries(values).filter(([, value]) => survives(value))),
  };
}

function errorText(text: string): string {
  return redact(text).slice(0, errorChars);
}

function salted({ size, sha256 }: { size: number; sha256: string }): Digest {
  const salt = freshBytes(16);
  const digest = hash('sha256', Buffer.concat([salt, Buffer.from(sha256, 'hex')]));
  return { size, salt: salt.toString('base64'), digest };
}

function outputDigests(streams: KeptStreams) {
  const filled = entriesOf(streams).filter(([, { size }]) => size > 0);
  return Object.fromEntries(filled.map(([name, stream]) => [name, salted(stream)]));
}

/** The request, and the first MiB of the input and of each stream. The channel has scrubbed the credential from them all. */
function capturePart({ request = '', input }: Sent, streams: KeptStreams): Event<'call_result'>['capture'] {
  const contents = [
    ['request', Buffer.from(redact(request))] as const,
    ['input', input] as const,
    ...entriesOf(streams).map(([name, { bytes }]) => [name, bytes] as const),
  ];
  return Object.fromEntries(
    contents.flatMap(([name, bytes]) =>
      bytes?.length ? [[name, bytes.toString('base64', 0, limits.capturedBytes)]] : [],
    ),
  );
}

import { lacksDuty, type ApproverIdentity } from '../identity/approvers';
import { BoundedMap } from '../../platform/bounded-map';
import type { SerialQueue } from '../../platform/queues';
import { formatDuration } from '../../words/time';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { Deadline } from '../../protocol/events/grants';
import { limits } from '../../protocol/limits';
import type { Params } from '../../protocol/methods';
import { endOf } from '../../protocol/narrow';
import type {
  PendingCall,
  PendingGrant,
  PendingRequest,
  SignedStatement,
  Statement,
} from '../../protocol/request';
import { decidedContent, isStatementSigned, statementFor, widerStatementFor } from '../../protocol/signing';
import type { Narrowing, Terms } from '../../protocol/terms';
import { deadlineIn, timeLeft } from '../grants/deadline';
import type { Endings } from '../grants/endings';
import { about, type Grant, stateOf, type TaskTracking } from '../grants/grant';
import { alreadySuperseded } from '../grants/end-causes';
import { narrowedTerms, scopeOf } from '../grants/scope';
import type { ShownInput } from '../input';
import type { Context } from '../state';
import { redactionVersion } from '../rules';
import { grantCard, widerCard } from './cards';
import { type Fate, fateOf, gone } from './fates';
import { prepareRuleViews } from './rule-views';
import type { Widening } from './widening';

type Decided = Params<'request/decide'>;
/** Gives more events for a grant's approval. They are recorded with it, so all take effect or none does. */
type Alongside = (grant: Grant) => Event[];

export interface Signed {
  approver: string;
  approval: SignedStatement;
  salt: string;
  note?: string;
}

type ByRole = { approver: string; role: string };

export type Answer =
  ({ kind: 'approve' } & Signed) | ({ kind: 'deny' } & Signed) | { kind: 'lapsed' | 'ended' };

/** A call that waits for a person. It lives in memory only, so a restart lets it lapse. */
export interface HeldCall {
  id: string;
  /** Its own, or the one that has widened that since. */
  grant(): Grant;
  /** Drawn from the policy at the time of the call, so it is the authority on who may approve. */
  card(): PendingCall;
  /** Only `show` gives these two. `wider` stays the same for as long as `grant` does. */
  wider(): Widening | undefined;
  shownInput: ShownInput;
  lapses: Deadline;
  lapseMs: number;
  /** Called exactly once. Resolves when the answer is on disk. */
  answer(answer: Answer): Promise<void>;
}

/** Where requests wait for a person, and the one place that takes a decision. */
export class ApprovalQueue {
  private readonly held = new Map<string, HeldCall>();
  /** What became of the latest held calls, to tell someone who clicks too late. */
  private readonly fates = new BoundedMap<string, Fate>(1000);
  private readonly deciding = new Set<string>();
  /** A run for each request that is on its way to the ledger. */
  private readonly arriving: string[] = [];

  constructor(
    private readonly context: Context,
    private readonly endings: Endings,
    /** Shared with changes to keys and roles, so that no decision is checked while one of those is being written. */
    private readonly changes: SerialQueue,
    readonly tracking: Pick<TaskTracking, 'describe'>,
  ) {
    context.state.grants.events.on('ended', () => this.sweep());
  }

  cardOf(grant: Grant, narrowing?: Narrowing): PendingGrant {
    return this.tracked(grantCard(grant, this.context.state, narrowing), grant);
  }

  list(): PendingRequest[] {
    this.endings.endAllDue();
    this.sweep();
    const grants = this.pendingGrants().map((grant) => this.cardOf(grant));
    const calls = [...this.held.values()].map((call) => this.tracked(call.card(), call.grant()));
    return [...grants, ...calls].sort((a, b) => a.requested_at.localeCompare(b.requested_at));
  }

  /** Works out the rule views that `show` will need, without holding up other clients. */
  async prepare(id: string): Promise<void> {
    const held = this.held.get(id);
    const terms = held?.wider()?.content;
    const pending = this.pendingGrants().filter((grant) => grant.id === id);
    await prepareRuleViews(held && terms ? [{ run: held.grant().run, terms }] : pending, this.context.state);
  }

  /** Throws, saying what became of it, unless the request is still pending. */
  show(id: string, narrowing?: Narrowing): PendingRequest {
    this.endings.endAllDue();
    this.sweep();
    const held = this.held.get(id);
    const card = held && { ...held.card(), ...held.shownInput, wider: widerCard(held, this.context.state) };
    // Drawing the card checks the grant's deadline again, which may release the call.
    if (held && card && this.held.has(id)) return this.tracked(card, held.grant());
    const grant = this.context.state.grants.get(id);
    if (grant && stateOf(grant) === 'pending' && !this.deciding.has(id)) return this.cardOf(grant, narrowing);
    if (!grant) throw gone(this.fates.get(id));
    const fate = fateOf(grant);
    throw (fate.kind === 'ended' && alreadySuperseded(grant.terms, this.context.state)) || gone(fate);
  }

  /** Takes a signed decision, once, and returns the grant that it concerns. */
  decide(approver: ApproverIdentity, decided: Decided, alongside?: Alongside): Promise<Grant> {
    return this.changes.take(async () => {
      if (!this.context.state.approvers.canApprove(approver)) throw lacksDuty('approve');
      const request = this.show(decided.id);
      const { decision, narrowing, salt, signature, wider_signature, note } = decided;
      const statement = statementFor(request, decision, decidedContent(request, narrowing), salt);
      const signed = {
        approver: approver.person,
        approval: checkSigned(statement, approver, signature),
        salt,
        note,
      };
      const ofWider =
        wider_signature && checkSigned(widerStatementFor(request, salt), approver, wider_signature);
      if (request.kind === 'grant') return this.decideGrant(decided, signed, alongside);
      if (alongside) throw invalid('That is a call, not a grant.', 'Approve it by itself.');

      const call = this.held.get(request.id) as HeldCall;
      if (decision === 'approve') {
        checkBy(request.by, approver.person);
        if (ofWider && request.wider)
          await this.approveWider(call, request.wider, { ...signed, approval: ofWider });
      }
      await this.release(request.id, { kind: decision, ...signed });
      return call.grant();
    });
  }

  /** Approves a request with nobody present, unless it has ended or been decided meanwhile. */
  approveByRole(grant: Grant, role: string): Promise<void> {
    return this.changes.take(async () => {
      if (stateOf(grant) === 'pending')
        await this.approve(grant, grant.terms, { approver: `role:${role}`, role });
    });
  }

  hold(call: HeldCall): void {
    this.held.set(call.id, call);
    this.sweep();
  }

  /** Lets go of the held calls that have lapsed, or whose grant has ended. */
  sweep(): void {
    for (const [id, call] of this.held) {
      if (this.deciding.has(id)) continue;
      const kind = call.grant().end
        ? 'ended'
        : timeLeft(call.lapses, this.context.clock) === 0
          ? 'lapsed'
          : undefined;
      if (kind) this.release(id, { kind }).catch(this.context.report);
    }
  }

  /** The refusal for a run that has too many requests waiting. */
  tooManyPending(run: string): CurfewError | undefined {
    const runs = [...this.pendingGrants(), ...[...this.held.values()].map((call) => call.grant())].map(
      (grant) => grant.run,
    );
    if ([...runs, ...this.arriving].filter((other) => other === run).length < limits.pendingPerRun)
      return undefined;
    const message = `This run has ${limits.pendingPerRun} requests waiting for a person.`;
    return new CurfewError('too_many_pending', message, 'Wait for those first.');
  }

  /** Counts a request against its run while `arrive` records it. */
  async reserve<T>(run: string, arrive: () => Promise<T>): Promise<T> {
    this.arriving.push(run);
    try {
      return await arrive();
    } finally {
      this.arriving.splice(this.arriving.indexOf(run), 1);
    }
  }

  private async decideGrant({ id, decision, narrowing }: Decided, signed: Signed, alongside?: Alongside) {
    const grant = this.context.state.grants.require(id);
    if (decision === 'deny') {
      await this.record(id, { kind: 'grant_denied', ...about(grant), ...signed });
      return grant;
    }
    const terms = narrowedTerms(grant.terms, narrowing);
    this.checkMayGrant(terms, signed.approver);
    await this.approve(grant, terms, signed, alongside?.(grant));
    return grant;
  }

  private async approve(grant: Grant, terms: Terms, by: Signed | ByRole, alongside?: Event[]) {
    const { clock } = this.context;
    const ends = deadlineIn(endOf(terms, clock.now()) - clock.now(), clock);
    await this.record(grant.id, { kind: 'grant_approved', ...about(grant), ...by, terms, ends }, alongside);
  }

  /** Records the wider grant, which supersedes the call's own. The call moves to it: see `InFlightCalls`. */
  private async approveWider(call: HeldCall, { id, content: terms }: Widening, signed: Signed) {
    const { clock } = this.context;
    const old = call.grant();
    if (old.end || !old.approval) throw gone({ kind: 'ended' });
    const { ends } = old.approval;
    const forTimeLeft = { ...terms, duration_ms: timeLeft(ends, clock) };
    this.checkMayGrant(forTimeLeft, signed.approver, 'Approve the call once.');
    const grant = { ...about(old), grant: id, terms };
    const asked = {
      lapses: call.lapses,
      lapse_ms: call.lapseMs,
      links_any_word: old.linksAnyWord,
      redaction: redactionVersion,
    };
    const request: Event = { kind: 'grant_requested', ...grant, ...asked };
    await this.record(call.id, { kind: 'grant_approved', ...grant, ...signed, ends }, [request]);
    if (call.grant().end) throw gone({ kind: 'ended' });
  }

  private checkMayGrant(terms: Terms, approver: string, ifTooLong?: string): void {
    const { registry, settings } = this.context.state;
    for (const rule of scopeOf(terms, registry).rules) if (rule.mode === 'allow') checkBy(rule.by, approver);
    if (terms.duration_ms <= settings.maxGrantMs) return;
    const longest = formatDuration(settings.maxGrantMs);
    throw invalid(
      `A grant lasts ${longest} at most.`,
      ifTooLong ?? `Shorten it as you approve, with --for ${longest}.`,
    );
  }

  /** Records a decision on the request with this id. */
  private async record(
    id: string,
    decision: Event<'grant_approved' | 'grant_denied'>,
    alongside: Event[] = [],
  ) {
    this.deciding.add(id);
    try {
      await this.context.recorder.recordAll([...alongside, decision]);
    } finally {
      this.deciding.delete(id);
    }
    if (decision.kind === 'grant_denied' || decision.terms.supersedes === undefined) return;
    // Other requests to supersede the same grant end before the next decision is taken.
    for (const other of this.context.state.grants.open())
      if (other.terms.supersedes === decision.terms.supersedes) this.endings.endIfMissed(other);
  }

  private async release(id: string, answer: Answer): Promise<void> {
    const call = this.held.get(id);
    this.held.delete(id);
    this.fates.set(id, { kind: answer.kind, approver: 'approver' in answer ? answer.approver : undefined });
    await call?.answer(answer);
  }

  private tracked<Card extends PendingRequest>(card: Card, grant: Grant): Card {
    return { ...card, tracking: this.tracking.describe(grant) };
  }

  pendingGrants(): Grant[] {
    return this.context.state.grants.open().filter((grant) => !grant.approval);
  }
}

function checkSigned(
  statement: Statement,
  { public_key }: ApproverIdentity,
  signature: string,
): SignedStatement {
  const approval = { statement, public_key, signature };
  if (!isStatementSigned(approval))
    throw new CurfewError(
      'not_permitted',
      'The signature does not cover this request.',
      'Look at it again, then decide.',
    );
  return approval;
}

function checkBy(by: string | undefined, approver: string): void {
  if (by !== undefined && by !== approver) {
    throw new CurfewError('not_permitted', `Only ${by} may approve this.`, `Ask ${by} to decide it.`);
  }
}

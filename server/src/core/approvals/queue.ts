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
import type { PendingCall, PendingGrant, PendingRequest, SignedStatement } from '../../protocol/request';
import { decidedContent, isStatementSigned, statementFor } from '../../protocol/signing';
import type { Narrowing, Terms } from '../../protocol/terms';
import { deadlineIn, timeLeft } from '../grants/deadline';
import type { Endings } from '../grants/endings';
import { about, type Grant, stateOf, type TaskTracking } from '../grants/grant';
import { alreadySuperseded } from '../grants/end-causes';
import { narrowedTerms, scopeOf } from '../grants/scope';
import type { ShownInput } from '../input';
import type { Context } from '../state';
import { grantCard } from './cards';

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

type Fate = { kind: Answer['kind']; approver?: string };

/** A call that waits for a person. It lives in memory only, so a restart lets it lapse. */
export interface HeldCall {
  id: string;
  grant: Grant;
  /** Drawn from the policy at the time of the call, so it is the authority on who may approve. */
  card(): PendingCall;
  /** Only `show` gives it. */
  shownInput: ShownInput;
  lapses: Deadline;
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
    const calls = [...this.held.values()].map((call) => this.tracked(call.card(), call.grant));
    return [...grants, ...calls].sort((a, b) => a.requested_at.localeCompare(b.requested_at));
  }

  /** Throws, saying what became of it, unless the request is still pending. */
  show(id: string, narrowing?: Narrowing): PendingRequest {
    this.endings.endAllDue();
    this.sweep();
    const held = this.held.get(id);
    const card = held?.card();
    // Drawing the card checks the grant's deadline again, which may release the call.
    if (held && card && this.held.has(id)) return this.tracked({ ...card, ...held.shownInput }, held.grant);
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
      const { decision, narrowing, salt, signature, note } = decided;
      const statement = statementFor(request, decision, decidedContent(request, narrowing), salt);
      const approval = { statement, public_key: approver.public_key, signature };
      if (!isStatementSigned(approval)) {
        throw new CurfewError(
          'not_permitted',
          'The signature does not cover this request.',
          'Look at it again, then decide.',
        );
      }
      const signed = { approver: approver.person, approval, salt, note };
      if (request.kind === 'grant') return this.decideGrant(decided, signed, alongside);
      if (alongside) throw invalid('That is a call, not a grant.', 'Approve it by itself.');

      if (decision === 'approve') checkBy(request.by, approver.person);
      const { grant } = this.held.get(request.id) as HeldCall;
      await this.release(request.id, { kind: decision, ...signed });
      return grant;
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
    for (const [id, { grant, lapses }] of this.held) {
      const kind = grant.end ? 'ended' : timeLeft(lapses, this.context.clock) === 0 ? 'lapsed' : undefined;
      if (kind) this.release(id, { kind }).catch(this.context.report);
    }
  }

  /** The refusal for a run that has too many requests waiting. */
  tooManyPending(run: string): CurfewError | undefined {
    const runs = [...this.pendingGrants(), ...[...this.held.values()].map(({ grant }) => grant)].map(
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
    const { grants, registry, settings } = this.context.state;
    const grant = grants.require(id);
    if (decision === 'deny') {
      await this.record({ kind: 'grant_denied', ...about(grant), ...signed });
      return grant;
    }
    const terms = narrowedTerms(grant.terms, narrowing);
    for (const rule of scopeOf(terms, registry).rules)
      if (rule.mode === 'allow') checkBy(rule.by, signed.approver);
    if (terms.duration_ms > settings.maxGrantMs) {
      const longest = formatDuration(settings.maxGrantMs);
      throw invalid(`A grant lasts ${longest} at most.`, `Shorten it as you approve, with --for ${longest}.`);
    }
    await this.approve(grant, terms, signed, alongside?.(grant));
    return grant;
  }

  private async approve(grant: Grant, terms: Terms, by: Signed | ByRole, alongside?: Event[]) {
    const { state, clock } = this.context;
    const ends = deadlineIn(endOf(terms, clock.now()) - clock.now(), clock);
    await this.record({ kind: 'grant_approved', ...about(grant), ...by, terms, ends }, alongside);
    if (terms.supersedes === undefined) return;
    // Other requests to supersede the same grant end before the next decision is taken.
    for (const other of state.grants.open())
      if (other.terms.supersedes === terms.supersedes) this.endings.endIfMissed(other);
  }

  private async record(
    decision: Event<'grant_approved' | 'grant_denied'>,
    alongside: Event[] = [],
  ): Promise<void> {
    this.deciding.add(decision.grant);
    try {
      await this.context.recorder.recordAll([...alongside, decision]);
    } finally {
      this.deciding.delete(decision.grant);
    }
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

function checkBy(by: string | undefined, approver: string): void {
  if (by !== undefined && by !== approver) {
    throw new CurfewError('not_permitted', `Only ${by} may approve this.`, `Ask ${by} to decide it.`);
  }
}

function fateOf({ end, approval, deniedBy }: Grant): Fate {
  if (deniedBy !== undefined) return { kind: 'deny', approver: deniedBy };
  if (!end || approval) return { kind: 'approve', approver: approval?.approver };
  return { kind: end.source === 'lapsed' ? 'lapsed' : 'ended' };
}

function gone({ kind, approver }: Partial<Fate> = {}): CurfewError {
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

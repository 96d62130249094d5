import { actorOf, type Caller, credentialFor, noCredential } from '../identity/caller';
import { disabledError, oidcPrefix, systemPrefix } from '../identity/subjects';
import { newId } from '../../platform/ids';
import { within } from '../../platform/wait';
import { CurfewError, invalid } from '../../protocol/errors';
import type { GrantRequest } from '../../protocol/grant';
import type { Role } from '../../protocol/subject';
import type { Terms } from '../../protocol/terms';
import { redactionVersion } from '../rules';
import { deadlineIn } from './deadline';
import type { ApprovalQueue } from '../approvals/queue';
import type { Endings } from './endings';
import { byBroker, type Grant, isOwn } from './grant';
import { alreadySuperseded } from './end-causes';
import { copyRuleViews, prepareRuleViews } from '../approvals/rule-views';
import { RepeatLimit } from '../../platform/rate-limit';
import type { Context } from '../state';
import { termsFor, requestOf, withFile } from './terms';
import { leftByRestart } from './restarts';
import { unattendedObjection } from './role-bounds';
import { findGrant, requireGrant, requireRun } from './lookup';

/** Turns what is asked for into a pending grant. */
export class Requests {
  private readonly repeats: RepeatLimit;

  constructor(
    private readonly context: Context,
    private readonly approvals: ApprovalQueue,
    private readonly endings: Endings,
  ) {
    this.repeats = new RepeatLimit(context.clock);
  }

  /** An agent asks. A system identity with an unattended role is answered at once, either way. */
  async ask(caller: Caller, request: GrantRequest): Promise<Grant> {
    const { grantIndex } = this.context.state;
    const unapproved = caller.run.grants.filter((id) => grantIndex.get(id)?.approvedBy === undefined);
    await this.repeats.wait(caller.run, unapproved.length);
    const old =
      request.supersedes === undefined ? undefined : await requireGrant(this.context, request.supersedes);
    if (old && !isOwn(old, caller) && !(await leftByRestart(this.context, caller, [old])).length) {
      throw new CurfewError(
        'wrong_run',
        'A run can supersede only its own grants.',
        'Ask without --supersedes.',
      );
    }
    const terms = this.termsOf(request, caller.subject, old);
    const unattended = caller.subject.startsWith(systemPrefix)
      ? (this.context.state.subjects.rolesOf(caller.subject) ?? []).filter((role) => role.unattended)
      : [];
    return unattended.length > 0
      ? this.grantUnattended(caller, terms, unattended)
      : this.submit(caller, terms);
  }

  /** An approver makes a request on a run's behalf. */
  async propose(approver: string, run: string, request: GrantRequest): Promise<Grant> {
    const old = await findGrant(this.context, request.supersedes ?? '');
    const caller = await this.callerIn(run);
    return this.submit(caller, this.termsOf(request, caller.subject, old), approver);
  }

  /** An approver requests the same scope again. Rules that were dropped from it stay dropped. */
  async renew(
    approver: string,
    old: Grant,
    changes: { purpose?: string; duration?: string; run?: string },
  ): Promise<Grant> {
    if (!old.approval)
      throw invalid('Only a grant that was approved can be renewed.', 'Have the agent ask again.');
    const { subject } = old.terms;
    const before = requestOf(old.terms);
    const { purpose = before.purpose, duration = before.duration, run = old.run } = changes;
    const checked = this.termsOf(
      { ...before, verify: [], purpose, duration, supersedes: old.id },
      subject,
      old,
    );
    const terms = { ...checked, verify: before.verify };
    return this.submit(await this.callerIn(run, subject), terms, approver);
  }

  /** Resolves once `done` holds of the grant, or the wait is over. */
  async until(grant: Grant, done: () => boolean, wait: { ms?: number; signal?: AbortSignal }): Promise<void> {
    if (done() || wait.ms === 0) return;
    const { events } = this.context.state.grants;
    let listener!: (changed: Grant) => void;
    const reached = new Promise<void>((resolve) => {
      listener = (changed) => {
        if (changed === grant && done()) resolve();
      };
    });
    events.on('changed', listener);
    await within(this.context.clock, reached, wait);
    events.off('changed', listener);
  }

  /** The caller that this run would be if it asked for `subject` itself. By default that is its own subject. */
  private async callerIn(id: string, subject?: string): Promise<Caller> {
    const { tokens, settings } = this.context.state;
    const run = await requireRun(this.context, id);
    const own = run.token === undefined ? settings.person : tokens.get(run.token)?.subject;
    if (own === undefined) throw exited();
    if (subject === undefined || subject === own) return { run, subject: own };
    if (subject.startsWith(oidcPrefix)) return { run, subject, delegation: { agent: own } };
    throw new CurfewError(
      'wrong_run',
      `That run acts for ${own}, not for ${subject}.`,
      'Give it a grant of its own.',
    );
  }

  private termsOf(request: GrantRequest, subject: string, superseded: Grant | undefined): Terms {
    const { registry, settings } = this.context.state;
    const now = this.context.clock.now();
    const bounds = { registry, maxGrantMs: settings.maxGrantMs, now };
    return termsFor(withFile(request, registry, now), subject, bounds, superseded?.terms);
  }

  private async grantUnattended(caller: Caller, asked: Terms, roles: Role[]): Promise<Grant> {
    const { state } = this.context;
    const offers = roles.map((role) => {
      const terms = { ...asked, max_calls: asked.max_calls ?? role.unattended?.max_calls };
      return { role: role.name, terms, objection: unattendedObjection(role, terms, state.registry) };
    });
    const offer = offers.find(({ objection }) => objection === undefined);
    if (!offer) {
      const why = offers.map(({ role, objection = '' }) => `${role}: ${objection}`).join('; ');
      const hint = 'Ask for less, or have an approver widen the role.';
      return this.refuse(
        caller,
        asked,
        new CurfewError('not_permitted', `No role allows this unattended (${why}).`, hint),
      );
    }
    const { role } = offer;
    const terms = { ...offer.terms, owner: asked.owner ?? state.tokens.get(caller.run.token ?? '')?.owner };
    const grant = await this.submit(caller, terms);
    try {
      await this.approvals.approveByRole(grant, role);
    } catch (error) {
      // The agent is told that its request failed, so the request must not stay for a person to approve.
      const reason = 'Its approval could not be recorded.';
      await this.endings.end([grant], { source: 'revoked', ...byBroker, reason });
      throw error;
    }
    return grant;
  }

  private async submit(caller: Caller, terms: Terms, proposedBy?: string): Promise<Grant> {
    const { state, clock, recorder } = this.context;
    const refusal = this.refusalOf(caller, terms);
    if (refusal) return this.refuse(caller, terms, refusal);
    const grant = newId('g');
    const { lapseMs } = state.settings;
    const event = {
      kind: 'grant_requested',
      grant,
      ...whoAsked(caller, terms),
      terms,
      lapses: deadlineIn(lapseMs, clock),
      lapse_ms: lapseMs,
      proposed_by: proposedBy,
      links_any_word: true,
      redaction: redactionVersion,
    } as const;
    const { run } = caller.run;
    await this.approvals.reserve(run, async () => {
      // Before it is pending, so that an approver's list of requests never waits for it.
      await prepareRuleViews([{ run, terms }], state);
      await recorder.record(event);
    });
    const recorded = await requireGrant(this.context, grant);
    copyRuleViews(terms, recorded.terms);
    this.endings.endIfMissed(recorded);
    return recorded;
  }

  private refusalOf(caller: Caller, terms: Terms): CurfewError | undefined {
    const { state, runs } = this.context;
    if (!runs.isAlive(caller.run)) return exited();
    if (state.subjects.get(caller.subject).disabled) return disabledError(caller.subject);
    const lacking = terms.targets.find(({ name }) => !credentialFor(caller, name, state.registry));
    return (
      state.stops.refusal(caller.run.run) ??
      alreadySuperseded(terms, state) ??
      (lacking && noCredential(caller, lacking.name)) ??
      this.approvals.tooManyPending(caller.run.run)
    );
  }

  private async refuse(caller: Caller, terms: Terms, error: CurfewError): Promise<never> {
    const { recorder } = this.context;
    const rules = terms.rules.map(({ text }) => text);
    for (let backlog; (backlog = recorder.backlog());) await backlog;
    await recorder.record({
      kind: 'request_refused',
      ...whoAsked(caller, terms),
      reason: error.reason,
      rules,
    });
    await this.repeats.wait(caller.run, this.context.state.runs.refusalsOf(caller.run));
    throw error;
  }
}

function exited(): CurfewError {
  return new CurfewError('wrong_run', 'That run has exited.', 'Ask from a run that is alive.');
}

function whoAsked(caller: Caller, { task, subject }: Terms) {
  return { task, run: caller.run.run, subject, actor: actorOf(caller) };
}

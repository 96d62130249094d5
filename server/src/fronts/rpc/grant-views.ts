/** What a client is shown of a grant, and which grants it may see. */
import { type Grant, stateOf } from '../../core/grants/grant';
import { prepareRuleViews, ruleViews } from '../../core/approvals/rule-views';
import { endedRefusal, unapprovedRefusal } from '../../core/grants/refusals';
import type { State } from '../../core/state';
import { CurfewError } from '../../protocol/errors';
import type { GrantView } from '../../protocol/grant';
import type { BrokerParts } from './broker-parts';
import type { ClientSession } from './client-session';
import { noSuchGrant } from '../../core/grants/grants';
import { requireGrant } from '../../core/grants/lookup';

/** Await `prepareRuleViews` first. */
export function grantView(grant: Grant, state: State): GrantView {
  const { terms, approval, end } = grant;
  const catalog = state.registry.catalogFor(terms);
  const refusal = endedRefusal(grant) ?? unapprovedRefusal(grant);
  return {
    grant: grant.id,
    state: stateOf(grant),
    reason: end?.source === 'lapsed' ? 'approval_expired' : refusal?.reason,
    hint: refusal?.hint,
    task: terms.task,
    purpose: terms.purpose,
    done_when: terms.done_when,
    owner: terms.owner ?? approval?.approver,
    subject: terms.subject,
    run: grant.run,
    actor: grant.actor,
    approver: approval?.approver ?? grant.deniedBy,
    note: grant.note,
    ...ruleViews(grant, state),
    targets: catalog
      .targets()
      .map(({ name, environment, production }) => ({ name, environment, production })),
    max_calls: terms.max_calls,
    rate_per_min: terms.rate_per_min,
    calls_used: grant.callsUsed,
    attempts_after_end: state.grantIndex.get(grant.id)?.attemptsAfterEnd ?? 0,
    supersedes: terms.supersedes,
    superseded_by: grant.supersededBy,
    requested_at: grant.requestedAt,
    approved_at: approval?.at,
    ends_at: approval?.ends.at,
    ended_at: end?.at,
    end_source: end?.source,
    ended_by: end && (end.via ? `${end.by}, through ${end.via}` : end.by),
    end_reason: end?.reason,
    closure: grant.closure,
  };
}

export function notOwn(): CurfewError {
  return new CurfewError(
    'wrong_run',
    'The grant belongs to another run or person.',
    'Each requests its own.',
  );
}

export function seesAllGrants({ key }: ClientSession): boolean {
  return key?.duties.some((duty) => duty === 'approve' || duty === 'audit') ?? false;
}

/** Which grants the client may see: an agent its own, and a key with `approve` or `audit` all. */
export async function visibleTo(
  session: ClientSession,
  personToken?: string,
): Promise<(grant: { run: string; subject: string }) => boolean> {
  if (seesAllGrants(session)) return () => true;
  const caller = await session.caller(personToken);
  return ({ run, subject }) => run === caller.run.run && subject === caller.subject;
}

/** The grant as it is at this instant, if the client may see it. */
export async function requireVisibleGrant(
  parts: BrokerParts,
  session: ClientSession,
  { grant: id, person_token }: { grant: string; person_token?: string },
): Promise<Grant> {
  const summary = parts.state.grantIndex.get(id);
  if (!summary) throw noSuchGrant();
  if (!(await visibleTo(session, person_token))(summary)) throw notOwn();
  const grant = await requireGrant(parts, id);
  parts.endings.endIfDue(grant);
  return grant;
}

export async function whenDecided(
  parts: BrokerParts,
  grant: Grant,
  wait: { ms?: number; signal: AbortSignal },
): Promise<GrantView> {
  const { requests, endings } = parts;
  await requests.until(grant, () => stateOf(grant) !== 'pending', wait);
  endings.endIfDue(grant);
  return trackedView(parts, grant);
}

const closureWaitMs = 2000;

/** A closure follows its end within moments, so whoever looks just then waits for it. */
export function closureWritten({ requests }: BrokerParts, grant: Grant, signal: AbortSignal): Promise<void> {
  const owesNoClosure = () => !grant.end || !grant.approval || grant.closure !== undefined;
  return requests.until(grant, owesNoClosure, { ms: closureWaitMs, signal });
}

/** A grant's view, with whether closing its task's item ends it. */
export async function trackedView({ state, approvals }: BrokerParts, grant: Grant): Promise<GrantView> {
  await prepareRuleViews([grant], state);
  return { ...grantView(grant, state), tracking: approvals.tracking.describe(grant) };
}

import { type Grant, stateOf } from '../../../core/grants/grant';
import { prepareRuleViews } from '../../../core/grants/rule-views';
import { grantView } from '../../../core/grants/views';
import { CurfewError } from '../../../protocol/errors';
import type { GrantView } from '../../../protocol/grant';
import type { BrokerParts } from '../broker-parts';
import type { ClientSession } from '../client-session';
import { noSuchGrant } from '../../../core/grants/grants';
import { requireGrant } from '../../../core/grants/lookup';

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
export async function seenGrant(
  parts: BrokerParts,
  session: ClientSession,
  { grant: id, person_token }: { grant: string; person_token?: string },
): Promise<Grant> {
  const summary = parts.state.grantIndex.get(id);
  if (!summary) throw noSuchGrant();
  if (!(await visibleTo(session, person_token))(summary)) throw notOwn();
  const grant = await requireGrant(parts, id);
  parts.endings.settle(grant);
  return grant;
}

export async function whenDecided(
  parts: BrokerParts,
  grant: Grant,
  wait: { ms?: number; signal: AbortSignal },
): Promise<GrantView> {
  const { requests, endings } = parts;
  await requests.until(grant, () => stateOf(grant) !== 'pending', wait);
  endings.settle(grant);
  return trackedView(parts, grant);
}

/** A grant's view, with whether closing its task's item ends it. */
export async function trackedView({ state, approvals }: BrokerParts, grant: Grant): Promise<GrantView> {
  await prepareRuleViews([grant], state);
  return { ...grantView(grant, state), tracking: approvals.tracking?.describe(grant) };
}

import { beyondRoles } from '../identity/roles';
import { runView } from '../identity/run-book';
import type { GrantView } from '../../protocol/grant';
import { limits } from '../../protocol/limits';
import type { PendingGrant } from '../../protocol/request';
import type { RunView } from '../../protocol/run';
import type { Narrowing } from '../../protocol/terms';
import { type Grant, stateOf } from './grant';
import { endedRefusal, unapprovedRefusal } from './refusals';
import { narrowedRuleViews, ruleViews } from './rule-views';
import type { State } from '../state';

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

/** What the cards for a grant and for its calls have in common. */
export function cardBasis(grant: Grant, state: State) {
  const run = state.runs.require(grant.run);
  const warnings: string[] = [];
  if (!run.process.attested)
    warnings.push('The operating system does not vouch for which process is asking.');
  const host = hostWarning(run);
  if (host) warnings.push(host);
  if (run.token && state.runs.isShared(run.token))
    warnings.push('Several agents have used this token at once.');
  return { store: state.settings.store, run: runView(run), subject: grant.terms.subject, warnings };
}

/** For a process that outlives the conversation in which the person is asked. */
function hostWarning({ process, conversation, mcp_server }: RunView): string | undefined {
  if (process.editor_host)
    return 'This is a long-lived host. Every chat in that window shares this run, until the window is reloaded or closed.';
  if (!process.shared_host) return undefined;
  const reach = conversation
    ? 'Only this conversation can use the grant'
    : 'Other conversations share this run';
  const end = mcp_server
    ? 'it ends about a minute after you quit Codex'
    : 'quitting Codex does not end the grant';
  return `This is a long-lived host. ${reach}, and ${end}. To avoid the host, start Codex with: curfew run -- codex`;
}

export function grantCard(grant: Grant, state: State, narrowing?: Narrowing): PendingGrant {
  const { terms } = grant;
  const catalog = state.registry.catalogFor(terms);
  const basis = cardBasis(grant, state);
  return {
    kind: 'grant',
    id: grant.id,
    ...basis,
    warnings: [...basis.warnings, ...warningsOf(grant, state)],
    targets: catalog.targets().map((target) => state.registry.view(target)),
    requested_at: grant.requestedAt,
    lapses_at: grant.lapses.at,
    content: terms,
    ...(narrowing ? narrowedRuleViews(grant, narrowing, state) : ruleViews(grant, state)),
    proposed_by: grant.proposedBy,
  };
}

function* warningsOf({ terms }: Grant, { stops, subjects, registry }: State): Generator<string> {
  if (terms.rules.length >= limits.rulesBeforeWarning)
    yield `It has ${terms.rules.length} rules. Read them all.`;
  if (stops.wasClosed(terms.task)) yield 'This task has been closed before.';
  const roles = subjects.rolesOf(terms.subject);
  const beyond = roles ? beyondRoles(roles, terms, registry) : [];
  if (beyond.length > 0) yield `The subject's roles may refuse calls under: ${beyond.join('; ')}`;
}

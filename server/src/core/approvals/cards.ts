import { beyondRoles } from '../grants/role-bounds';
import { runView } from '../identity/runs';
import { limits } from '../../protocol/limits';
import type { CallContent, PendingCall, PendingGrant } from '../../protocol/request';
import type { RunView } from '../../protocol/run';
import type { Narrowing } from '../../protocol/terms';
import { outsideWarning } from '../../words/call';
import type { Permitted } from '../gate/call';
import { inputWarnings } from '../input';
import type { Grant } from '../grants/grant';
import type { HeldCall } from './queue';
import { narrowedRuleViews, ruleViews } from './rule-views';
import type { State } from '../state';

/** What the cards for a grant and for its calls have in common. */
function cardBasis(grant: Grant, state: State) {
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

export function callCard(
  permitted: Permitted,
  content: CallContent,
  state: State,
): Omit<PendingCall, 'requested_at' | 'lapses_at'> {
  const { call, grant, action, channel, target, by } = permitted;
  const { task, purpose, owner, done_when } = grant.terms;
  const basis = cardBasis(grant, state);
  // As a warning, it is shown also by a client that does not know of such calls.
  const outside = content.outside_rules ? [outsideWarning] : [];
  return {
    kind: 'call',
    id: call.id,
    ...basis,
    warnings: [...outside, ...basis.warnings, ...permitted.warnings, ...inputWarnings(action.input)],
    targets: [state.registry.view(target)],
    content,
    labels: channel.labels,
    task,
    purpose,
    owner: owner ?? grant.approval?.approver ?? '',
    done_when,
    ends_at: grant.approval?.ends.at ?? '',
    class: permitted.class,
    on_end: content.on_end,
    by,
  };
}

export function widerCard(call: HeldCall, state: State): PendingCall['wider'] {
  const wider = call.wider();
  return wider && { ...wider, ...ruleViews({ run: call.grant().run, terms: wider.content }, state) };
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

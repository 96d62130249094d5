import { html } from 'lit';
import { environmentsOf, targetNotes } from '../../../server/src/words/labels';
import { localTime } from '../../../server/src/words/time';
import type { PendingRequest } from '../../../server/src/protocol/request';
import type { RunView } from '../../../server/src/protocol/run';
import { code, facts, icon, literal, notice, section } from './parts';

/** What does not rest on the agent's word: where the access is, and which process asks. */
export function header(request: PendingRequest) {
  const { run, targets, subject, warnings } = request;
  const environments = environmentsOf(targets).map(
    ({ name, production }) =>
      html`<span class="environment ${production ? 'production' : ''}"
        >${icon(production ? 'warning' : 'beaker')}${literal(name)}</span
      >`,
  );
  const addresses = targets.map(
    (target) =>
      html`<div>
        <b>${target.name}</b> ${code(target.address)}
        <span class="quiet">${literal(targetNotes(target).join(' · '))}</span>
      </div>`,
  );
  return html`
    <header>
      <div class="environments">${environments}</div>
      <h1>${title(request)}</h1>
      ${facts({ Agent: agent(run), 'On behalf of': subject, [targets.length > 1 ? 'Targets' : 'Target']: addresses })}
    </header>
    ${warnings.map((warning) => notice('warning', warning))}
  `;
}

function title(request: PendingRequest): string {
  if (request.kind === 'call') return 'Approve this call?';
  return request.content.supersedes && request.proposed_by ? 'Renew this grant?' : 'Grant this access?';
}

function agent({ actor, process, claimed_name }: RunView) {
  const { attested, executable, script, npm_package, os_package, signer, sha256, parent, user, started_at } =
    process;
  const details = facts({
    Executable: executable && code(executable),
    Script: script && code(script),
    Package: [os_package, npm_package].filter(Boolean).join(', ') || undefined,
    'Signed by': signer,
    'SHA-256': sha256 && code(sha256),
    Parent: parent && code(`${parent.executable ?? 'unknown'} (pid ${parent.pid})`),
    User: user,
    Started: started_at && localTime(started_at, Date.now()),
    'Its own claim': claimed_name,
  });
  return html`
    <b>${literal(actor)}</b>
    <details>
      <summary>
        ${attested ? 'Attested by the operating system' : 'Unattested: the operating system could not name it'}
      </summary>
      ${details}
    </details>
  `;
}

interface Claims {
  task: string;
  purpose: string;
  owner?: string;
  done_when?: string;
}

export function purposeSection({ task, purpose, owner, done_when }: Claims, whose: unknown) {
  const body = facts({
    Task: task,
    Purpose: purpose,
    'Done when': done_when ?? 'Not stated',
    Owner: owner ?? 'You, as approver',
  });
  return section('Why', html`<div class="claim">${body}</div>`, whose);
}

/** Whether closing the task's item ends the grant. */
export function tracking({ tracking }: PendingRequest) {
  return (
    tracking && html`<span class=${tracking.ends_grant ? '' : 'quiet'}>${literal(tracking.words)}</span>`
  );
}

export const agentsClaim = 'The agent’s claim, not checked';

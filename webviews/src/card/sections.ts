/** The parts of a card that the person only reads. */
import { html, nothing } from 'lit';
import type { CallCard, RequestCard } from '../../../server/src/words/card';
import { localTime } from '../../../server/src/words/time';
import { code, facts, icon, literal, notice, section } from '../parts';

/** Stays in view. `aside` goes at the end of its line. */
export function header(card: RequestCard, title: string, aside: unknown) {
  const environments = card.environments.map(
    ({ name, production }) =>
      html`<span class="environment ${production ? 'production' : ''}"
        >${icon(production ? 'warning' : 'beaker')}${literal(name)}</span
      >`,
  );
  return html`<header>
    ${environments}
    <h1>${literal(title)}</h1>
    ${aside}
  </header>`;
}

/** What does not rest on the agent's word: which process asks, and where the access is. */
export function attestedFacts(card: RequestCard) {
  const targets = card.targets.map(
    ({ name, address, via, notes }) =>
      html`<div>
        <b>${name}</b> ${code(address)}
        <span class="quiet">${literal(notes.join(' · '))}</span>
        ${via ? html`<div class="via"><span class="quiet">through</span> ${code(via)}</div>` : nothing}
      </div>`,
  );
  return html`
    ${facts({ Agent: agentDetails(card), 'On behalf of': card.subject, [targets.length > 1 ? 'Targets' : 'Target']: targets })}
    ${card.warnings.map((warning) => notice('warning', warning))}
  `;
}

function agentDetails({ agent }: RequestCard) {
  const { executable, script, sha256, parent, started_at } = agent;
  const details = facts({
    Executable: executable && code(executable),
    Script: script && code(script),
    Package: agent.package,
    'Signed by': agent.signer,
    'SHA-256': sha256 && code(sha256),
    Parent: parent && code(parent),
    User: agent.user,
    Started: started_at && localTime(started_at, Date.now()),
    'Its own claim': agent.claimedName,
  });
  return html`
    <b>${literal(agent.name)}</b>
    <details>
      <summary>
        ${agent.attested ? 'Attested by the operating system' : 'Unattested: the operating system could not name it'}
      </summary>
      ${details}
    </details>
  `;
}

/** `revise` is given if the person may change the purpose. */
export function purposeSection(card: RequestCard, revise?: () => void) {
  const body = facts({
    Task: card.task,
    Purpose: card.purpose,
    'Done when': card.doneWhen ?? 'Not stated',
    Owner: card.owner ?? 'The approver',
  });
  const button = revise ? html`<button class="link" @click=${revise}>Revise the purpose</button>` : nothing;
  const author = card.proposedBy
    ? html`Drawn up in an editor. Approve only if you asked for it. ${button}`
    : 'The agent’s claim, not checked';
  return section('Why', html`<div class="claim">${body}</div>`, author);
}

export function tracking({ tracking }: RequestCard) {
  return (
    tracking && html`<span class=${tracking.ends_grant ? '' : 'quiet'}>${literal(tracking.words)}</span>`
  );
}

/** Nothing here folds, or scrolls by itself, so one look down the card shows all that will be sent. */
export function callSections(card: CallCard, isWaiting: boolean) {
  const { input, effects } = card;
  const block = (text: string) => html`<div class="block signed">${code(text)}</div>`;
  const consequences = facts({
    Effect: effects.change,
    'Time limit': card.timeLimit,
    'Grant ends': localTime(card.grantEndsAt, Date.now()),
    Tracker: tracking(card),
    'In flight': effects.inFlight,
    Approver: effects.approver,
  });
  return [
    section(card.heading, block(card.sent), isWaiting && 'Sent once, exactly as shown'),
    input ? section(card.inputHeading, block(input.data), input.about) : nothing,
    section('What follows', consequences),
  ];
}

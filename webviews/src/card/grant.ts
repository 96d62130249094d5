import { html, nothing } from 'lit';
import { localTime } from '../../../server/src/words/time';
import { endOf } from '../../../server/src/protocol/narrow';
import type { PendingGrant } from '../../../server/src/protocol/request';
import type { RuleView } from '../../../server/src/protocol/rule';
import { classWords, inFlightWords } from '../../../server/src/words/rules';
import type { Terms } from '../../../server/src/protocol/terms';
import { plural, visible } from '../../../server/src/words/text';
import { type Choices, resolve, toggled } from './choices';
import { agentsClaim, purposeSection, tracking } from './header';
import { code, facts, isChecked, literal, notice, section, valueOf } from './parts';

interface Form {
  terms: Terms;
  choices: Choices;
  change: (change: Partial<Choices>) => void;
  revise?: () => void;
  locked: boolean;
}

export function grantSections(request: PendingGrant, form: Form, now: number) {
  const rules = request.rules.map((view, place) => rule(view, place, form));
  return [
    purposeSection(request.content, request.proposed_by ? proposal(form) : agentsClaim),
    section(
      'What it may do',
      html`<ul class="rules">
          ${rules}
        </ul>
        ${refused(request)}`,
      form.locked ? undefined : 'Untick a rule to drop it',
    ),
    section('For how long', limits(request, form, now)),
  ];
}

function refused({ excluded }: PendingGrant) {
  const lines = excluded?.map(
    ({ text, except }) => html`<div>${code(text)}${except.map((kept) => html`, except ${code(kept)}`)}</div>`,
  );
  return lines ? facts({ 'Always refused': lines }) : nothing;
}

function proposal({ revise }: Form) {
  const button = revise ? html`<button class="link" @click=${revise}>Revise the purpose</button>` : nothing;
  return html`Drawn up in an editor. Approve only if you asked for it. ${button}`;
}

function rule(view: RuleView, place: number, form: Form) {
  const { choices, change, locked } = form;
  const kept = !choices.drop.includes(place);
  const notes = [
    classWords[view.class],
    inFlightWords[view.on_end],
    view.by && `Only ${view.by} may approve`,
  ];
  return html`<li class=${kept ? '' : 'dropped'}>
    <vscode-checkbox
      class="keep"
      ?checked=${kept}
      ?disabled=${locked}
      @change=${(event: Event) => change({ drop: toggled(choices.drop, place, !isChecked(event)) })}
      ><span class="unseen">Keep ${visible(view.text)}</span></vscode-checkbox
    >
    <div class="rule">
      ${code(view.text)}
      <div>${literal(view.words)}</div>
      <div class="quiet">${literal(notes.filter(Boolean).join(' · '))}</div>
      ${view.warnings.map((warning) => notice('warning', warning))}
    </div>
    ${mode(view, place, form)}
  </li>`;
}

function mode(view: RuleView, place: number, { terms, choices, change, locked }: Form) {
  if (choices.drop.includes(place)) return html`<span class="mode">Dropped</span>`;
  if (view.refused) return html`<span class="mode">Refused</span>`;
  const isChosen = choices.ask.includes(place);
  // The box stays while the answer to unticking it is on its way, and so keeps the focus.
  const asksByChoice = isChosen || view.mode !== terms.rules[place]?.mode;
  if (view.asks && !asksByChoice) return html`<span class="mode">Asks each time</span>`;
  return html`<vscode-checkbox
    class="mode"
    ?checked=${isChosen}
    ?disabled=${locked}
    @change=${(event: Event) => change({ ask: toggled(choices.ask, place, isChecked(event)) })}
    >Ask each time<span class="unseen"> for ${visible(view.text)}</span></vscode-checkbox
  >`;
}

function limits(request: PendingGrant, { choices, change, locked }: Form, now: number) {
  const { content } = request;
  const { terms } = resolve(content, choices);
  const { max_calls, rate_per_min, supersedes, verify } = content;
  const lines = (texts: string[]) => texts.length > 0 && texts.map((text) => html`<div>${code(text)}</div>`);
  return facts({
    Duration: html`<div class="duration">
      <vscode-textfield
        .label=${'Duration'}
        .value=${choices.duration}
        ?disabled=${locked}
        @input=${(event: Event) => change({ duration: valueOf(event) })}
      ></vscode-textfield>
      ${terms && !locked ? html`<span>Ends at <b>${localTime(endOf(terms, now), now)}</b>, or sooner if the agent exits or the task is closed in Curfew</span>` : nothing}
    </div>`,
    Tracker: tracking(request),
    'At most': [
      max_calls && plural(max_calls, 'call'),
      rate_per_min && `${plural(rate_per_min, 'call')} a minute`,
    ]
      .filter(Boolean)
      .join(', '),
    'End proved with': lines(verify),
    Replaces: supersedes && code(supersedes),
  });
}

/** The parts of a grant's card in which the person can narrow it. */
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { TranscriptOffer } from '../../../server/src/features/retention/protocol/capture-methods';
import { isCurfewError } from '../../../server/src/protocol/errors';
import { narrow } from '../../../server/src/protocol/narrow';
import type { Narrowing, Terms } from '../../../server/src/protocol/terms';
import {
  type CallCard,
  type CardRule,
  type GrantCard,
  transcriptWords,
} from '../../../server/src/words/card';
import { visible } from '../../../server/src/words/text';
import { formatDuration, localTime, parseDuration, withShortUnits } from '../../../server/src/words/time';
import { code, facts, icon, isChecked, literal, notice, section, valueOf } from '../parts';
import { tracking } from './sections';

/** What the person has changed on the card. Rules are named by their place. */
export interface Choices {
  duration: string;
  drop: number[];
  ask: number[];
  transcript?: boolean;
  /** The rule that they changed last. */
  latest?: number;
}

/** The narrowing that some choices make, or why they cannot be approved. */
export interface CheckedChoices {
  narrowing?: Narrowing;
  problem?: string;
}

export function checkChoices(terms: Terms, { duration, drop, ask }: Choices): CheckedChoices {
  try {
    const typed = withShortUnits(duration);
    const duration_ms = typed === formatDuration(terms.duration_ms) ? undefined : parseDuration(typed);
    const narrowing = { duration_ms, drop, ask: ask.filter((place) => !drop.includes(place)) };
    narrow(terms, narrowing);
    return { narrowing };
  } catch (error) {
    if (!isCurfewError(error)) throw error;
    return { problem: `${error.message} ${error.hint ?? ''}` };
  }
}

interface GrantForm extends CheckedChoices {
  choices: Choices;
  change: (change: Partial<Choices>) => void;
  locked: boolean;
}

/** The box for a transcript, with what it keeps. Once there is nothing to choose, only the transcripts that exist. */
export function transcriptChoice(offer: TranscriptOffer, { choices, change, locked }: GrantForm) {
  const words = transcriptWords({ ...offer, needless: offer.needless || locked }, Date.now()).join(' ');
  if (locked) return words ? html`<p>A transcript of this task: ${literal(words)}</p>` : nothing;
  return html`<div class="transcript">
    <vscode-checkbox
      .checked=${live(offer.needless || wantsTranscript(offer, choices))}
      ?disabled=${offer.needless || offer.refusal !== undefined}
      @change=${(event: Event) => change({ transcript: isChecked(event) })}
      >Keep a transcript of this task</vscode-checkbox
    >
    <span class="quiet">${literal(words)}</span>
  </div>`;
}

export function wantsTranscript(offer: TranscriptOffer | undefined, choices: Choices | undefined): boolean {
  return Boolean(choices?.transcript && offer && offer.refusal === undefined);
}

export function grantSections(card: GrantCard, form: GrantForm) {
  const excluded = excludedItems(card);
  return [
    section(
      'What it may do',
      html`<ul class="rules">
          ${card.rules.map((rule, place) => ruleItem(rule, place, form, card.rules))}
        </ul>
        ${excluded.length > 0 ? facts({ 'Always refused': excluded }) : nothing}`,
      form.locked ? undefined : 'Untick a rule to drop it',
    ),
    section('For how long', limits(card, form)),
  ];
}

/** For a call outside the grant: the rules that the person may add, and all else that the new grant would have. */
export function widerSection({ wider, grantEndsAt }: CallCard) {
  if (!wider) return nothing;
  const added = wider.added.map(
    (rule) =>
      html`<li class="signed">
        ${icon('add')}
        <div class="rule">${ruleWords(rule)}</div>
        <span class="mode">${modeWords[rule.verdict]}</span>
      </li>`,
  );
  const rest = facts({
    'It keeps': wider.kept.map(
      ({ text, verdict }) => html`<div>${code(text)} <span class="quiet">${modeWords[verdict]}</span></div>`,
    ),
    'Always refused': wider.excluded.length > 0 && excludedItems(wider),
    'Same end': localTime(grantEndsAt, Date.now()),
    'At most': wider.limits,
    Replaces: wider.replaces && code(wider.replaces),
  });
  const body = html`<ul class="rules">
      ${added}
    </ul>
    ${rest}`;
  return section(`If you add ${wider.what}`, body, 'Approve Once adds nothing');
}

function excludedItems({ excluded }: Pick<GrantCard, 'excluded'>) {
  return excluded.map(
    ({ text, except }) => html`<div>${code(text)}${except.map((kept) => html`, except ${code(kept)}`)}</div>`,
  );
}

function ruleWords(rule: CardRule) {
  return html`${code(rule.text)}
    <div>${literal(rule.meaning)}</div>
    <div class="quiet">${literal(rule.effects.line)}</div>
    ${rule.sideEffect ? html`<div class="side-effect">With your changes, it ${rule.sideEffect}.</div>` : nothing}
    ${rule.warnings.map((warning) => notice('warning', warning))}`;
}

function ruleItem(rule: CardRule, place: number, form: GrantForm, all: CardRule[]) {
  const { choices, change, locked } = form;
  const kept = rule.verdict !== 'dropped';
  return html`<li class="signed ${kept ? '' : 'dropped'}">
    <vscode-checkbox
      class="keep"
      .checked=${live(kept)}
      ?disabled=${locked}
      @change=${(event: Event) => change({ drop: toggled(choices.drop, place, !isChecked(event)), latest: place })}
      ><span class="unseen">Keep ${visible(rule.text)}</span></vscode-checkbox
    >
    <div class="rule">
      ${ruleWords(rule)}
      <div role="status">
        ${place === choices.latest ? sideEffects(all.filter((other) => other !== rule)) : nothing}
      </div>
    </div>
    ${mode(rule, place, form)}
  </li>`;
}

/** Shown where the person is looking, because the rules that it names may be out of view. */
function sideEffects(rules: CardRule[]) {
  const affected = rules.filter(({ sideEffect }) => sideEffect);
  if (affected.length === 0) return nothing;
  return html`<div class="notice info">
    ${icon('info')}
    <div>
      With your changes:
      ${affected.map(({ text, sideEffect }) => html`<div>${code(text)} ${sideEffect}.</div>`)}
    </div>
  </div>`;
}

const modeWords = { allow: 'No prompt', dropped: 'Dropped', refused: 'Refused', ask: 'Asks each time' };

function mode(
  { text, verdict, asksByChoice }: CardRule,
  place: number,
  { choices, change, locked }: GrantForm,
) {
  const isChosen = choices.ask.includes(place);
  // The box stays while the answer to unticking it is on its way, and so keeps the focus.
  const hasBox = verdict === 'allow' || (verdict === 'ask' && (isChosen || asksByChoice));
  if (locked || !hasBox) return html`<span class="mode">${modeWords[verdict]}</span>`;
  return html`<vscode-checkbox
    class="mode"
    .checked=${live(isChosen)}
    @change=${(event: Event) => change({ ask: toggled(choices.ask, place, isChecked(event)), latest: place })}
    >Ask each time<span class="unseen"> for ${visible(text)}</span></vscode-checkbox
  >`;
}

function toggled(places: number[], place: number, present: boolean): number[] {
  return [...places.filter((other) => other !== place), ...(present ? [place] : [])];
}

function limits(card: GrantCard, { choices, change, locked, narrowing }: GrantForm) {
  const now = Date.now();
  return facts({
    Duration: locked
      ? card.duration
      : html`<div class="duration">
          <vscode-textfield
            .label=${'Duration'}
            .value=${choices.duration}
            @input=${(event: Event) => change({ duration: valueOf(event) })}
          ></vscode-textfield>
          ${narrowing ? html`<span>Ends at <b>${localTime(card.endsAt(now), now)}</b>, or sooner if the agent exits or the task is closed in Curfew</span>` : nothing}
        </div>`,
    Tracker: tracking(card),
    'At most': card.limits,
    'End proved with': card.proofs.length > 0 && card.proofs.map((text) => html`<div>${code(text)}</div>`),
    Replaces: card.replaces && code(card.replaces),
  });
}

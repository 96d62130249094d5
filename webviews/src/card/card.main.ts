import { html, nothing } from 'lit';
import type { FromCard, ToCard } from '../../../server/src/protocol/request';
import { cardOf, type RequestCard, type Wider } from '../../../server/src/words/card';
import { formatDuration, localTime } from '../../../server/src/words/time';
import { connectToHost, icon, link, notice, GuardedPage, useStyles, valueOf } from '../parts';
import {
  checkChoices,
  type CheckedChoices,
  type Choices,
  grantSections,
  transcriptChoice,
  wantsTranscript,
  widerSection,
} from './grant';
import { attestedFacts, callSections, header, purposeSection } from './sections';
import { styles } from './styles';
import '@vscode-elements/elements/dist/vscode-button/index.js';
import '@vscode-elements/elements/dist/vscode-checkbox/index.js';
import '@vscode-elements/elements/dist/vscode-textfield/index.js';

class CardPage extends GuardedPage {
  private shown?: ToCard;
  private choices?: Choices;
  private note = '';
  /** The buttons stay in view, so the card says when the person has yet to come to the end of what they would sign. */
  private hasMoreBelow = false;
  private hasScrolledToEnd = false;
  private readonly send = connectToHost<ToCard, FromCard>((shown) => {
    this.shown = shown;
    if (shown.settled) this.choices = undefined;
    this.holdBack();
  });

  constructor() {
    super();
    useStyles(styles);
    setInterval(() => this.requestUpdate(), 5000);
    addEventListener('resize', this.lookForEnd);
  }

  override updated(): void {
    this.lookForEnd();
  }

  private readonly lookForEnd = (event?: Event) => {
    const last = [...this.querySelectorAll('.signed')].at(-1);
    const isBelow = last !== undefined && last.getBoundingClientRect().bottom > innerHeight;
    this.hasScrolledToEnd ||= event?.type === 'scroll' && !isBelow;
    const hasMore = isBelow && !this.hasScrolledToEnd;
    if (hasMore !== this.hasMoreBelow) this.requestUpdate();
    this.hasMoreBelow = hasMore;
  };

  private readonly pageDown = () => {
    const details = this.querySelector('.details');
    details?.scrollBy({ top: details.clientHeight * 0.8 });
  };

  private readonly change = (change: Partial<Choices>) => {
    if (!this.choices) return;
    const { drop, ask } = (this.choices = { ...this.choices, ...change });
    if (change.drop ?? change.ask) this.send({ do: 'describe', narrowing: { drop, ask } });
    this.requestUpdate();
  };

  override render() {
    if (!this.shown) return nothing;
    const { request, narrowing: described = {}, settled, revisable, error, transcript } = this.shown;
    let checked: CheckedChoices = {};
    if (request.kind === 'grant') {
      const { drop = [], ask = [] } = described;
      this.choices ??= { duration: formatDuration(request.content.duration_ms), drop, ask };
      checked = checkChoices(request.content, this.choices);
    }
    const { choices, change } = this;
    const card = cardOf(request, settled ? described : (checked.narrowing ?? { drop: choices?.drop }));
    const form = choices && { ...checked, choices, change, locked: settled !== undefined };
    const revise = revisable && !settled ? () => this.send({ do: 'revise' }) : undefined;
    const problem = checked.problem ?? error;
    const more =
      card.kind === 'call'
        ? `The ${card.wider ? 'call and its rules go' : 'call goes'} on below`
        : `Scroll to see ${['the rule', 'both rules'][card.rules.length - 1] ?? `all ${card.rules.length} rules`}`;
    const cue = html`<span class="more">${link([icon('arrow-down'), more], this.pageDown)}</span>`;
    const lapse = html`<p class="lapse quiet">
      Closing this tab decides nothing. The request lapses at ${localTime(card.lapsesAt, Date.now())}.
    </p>`;
    // The footer is drawn above the details, where no notification covers it. Tab still reaches it last.
    return html`<main>
      ${header(card, settled?.title ?? card.title, this.hasMoreBelow && !settled ? cue : nothing)}
      <div class="details" role="region" aria-label="The request" tabindex="0" @scroll=${this.lookForEnd}>
        ${attestedFacts(card)} ${purposeSection(card, revise)}
        ${card.kind === 'call' ? callSections(card, !settled) : form && grantSections(card, form)}
        ${settled ? nothing : [card.kind === 'call' ? widerSection(card) : nothing, lapse]}
      </div>
      <footer>
        ${settled ? nothing : this.decision(card, checked)}
        <div role="status">
          ${settled ? notice('info', settled.words) : problem ? notice('error', problem) : nothing}
        </div>
        ${transcript && form ? transcriptChoice(transcript, form) : nothing}
      </footer>
    </main>`;
  }

  /** False until the broker has described the rules under the person's latest choices. */
  private get isDescribed(): boolean {
    const { drop = [], ask = [] } = this.shown?.narrowing ?? {};
    return (
      !this.choices || (this.choices.drop.join() === drop.join() && this.choices.ask.join() === ask.join())
    );
  }

  private addRulesButton({ id, added }: Wider, ready: boolean) {
    const addRules = () => {
      if (ready) this.send({ do: 'add-rules', wider: id });
    };
    return html`<vscode-button
      secondary
      ?disabled=${!ready}
      aria-disabled=${String(!ready)}
      @click=${addRules}
    >
      Approve and Add ${added.length === 1 ? 'the Rule' : `${added.length} Rules`}
    </vscode-button>`;
  }

  private decision(card: RequestCard, { narrowing, problem }: CheckedChoices) {
    const ready = this.armed && this.isDescribed && problem === undefined;
    const approve = () => {
      const transcript = wantsTranscript(this.shown?.transcript, this.choices);
      if (ready) this.send({ do: 'approve', narrowing, transcript });
    };
    // The duration's own field may be out of view.
    const now = Date.now();
    const label =
      card.kind === 'call'
        ? 'Approve Once'
        : narrowing
          ? `Approve for ${formatDuration(card.endsAt(now) - now)}`
          : 'Approve';
    const deny = () => this.send({ do: 'deny', note: this.note.trim() || undefined });
    return html`
      <div class="actions">
        <vscode-button ?disabled=${!ready} aria-disabled=${String(!ready)} @click=${approve}>
          ${label}
        </vscode-button>
        ${card.kind === 'call' && card.wider ? this.addRulesButton(card.wider, ready) : nothing}
        <vscode-button secondary @click=${deny}>Deny</vscode-button>
        <vscode-textfield
          .label=${'Note for the agent, sent with a denial'}
          placeholder="Why, if you deny"
          maxlength="4000"
          @input=${(event: Event) => (this.note = valueOf(event))}
        ></vscode-textfield>
      </div>
    `;
  }
}

customElements.define('curfew-card', CardPage);

import { html, nothing } from 'lit';
import type { FromCard, ToCard } from '../../../server/src/protocol/request';
import { cardOf, type RequestCard } from '../../../server/src/words/card';
import { formatDuration, localTime } from '../../../server/src/words/time';
import { connectToHost, notice, PageElement, useStyles, valueOf } from '../parts';
import { checkChoices, type CheckedChoices, type Choices, grantSections } from './grant';
import { callSections, header, purposeSection } from './sections';
import { styles } from './styles';
import '@vscode-elements/elements/dist/vscode-button/index.js';
import '@vscode-elements/elements/dist/vscode-checkbox/index.js';
import '@vscode-elements/elements/dist/vscode-textfield/index.js';

/** An agent can bring a card to the front. A click that was meant for what it covered must not approve it. */
const armingMs = 600;

class CardPage extends PageElement {
  private shown?: ToCard;
  private choices?: Choices;
  private note = '';
  private armed = false;
  private arming?: ReturnType<typeof setTimeout>;
  private readonly send = connectToHost<ToCard, FromCard>((shown) => {
    this.shown = shown;
    this.rearm();
  });

  constructor() {
    super();
    useStyles(styles);
    setInterval(() => this.requestUpdate(), 5000);
  }

  private rearm(): void {
    clearTimeout(this.arming);
    const set = (armed: boolean) => {
      this.armed = armed;
      this.requestUpdate();
    };
    set(false);
    this.arming = setTimeout(() => set(true), armingMs);
  }

  private readonly change = (change: Partial<Choices>) => {
    if (!this.choices) return;
    const { drop, ask } = (this.choices = { ...this.choices, ...change });
    if (change.drop ?? change.ask) this.send({ do: 'describe', narrowing: { drop, ask } });
    this.requestUpdate();
  };

  override render() {
    if (!this.shown) return nothing;
    const { request, narrowing: described = {}, settled, revisable, error } = this.shown;
    let checked: CheckedChoices = {};
    if (request.kind === 'grant') {
      const { drop = [], ask = [] } = described;
      this.choices ??= { duration: formatDuration(request.content.duration_ms), drop, ask };
      checked = checkChoices(request.content, this.choices);
    }
    const { choices, change } = this;
    const card = cardOf(request, checked.narrowing ?? { drop: choices?.drop });
    const form = choices && { ...checked, choices, change, locked: settled !== undefined };
    const revise = revisable && !settled ? () => this.send({ do: 'revise' }) : undefined;
    const problem = checked.problem ?? error;
    return html`<main>
      ${header(card)} ${purposeSection(card, revise)}
      ${card.kind === 'call' ? callSections(card) : form && grantSections(card, form)}
      <footer>
        <div role="status">
          ${settled ? notice('info', settled) : problem ? notice('error', problem) : nothing}
        </div>
        ${settled ? nothing : this.decision(card, checked)}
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

  private decision(card: RequestCard, { narrowing, problem }: CheckedChoices) {
    const ready = this.armed && this.isDescribed && problem === undefined;
    const approve = () => {
      if (ready) this.send({ do: 'approve', narrowing });
    };
    const deny = () => this.send({ do: 'deny', note: this.note.trim() || undefined });
    return html`
      <div class="actions">
        <vscode-button ?disabled=${!ready} aria-disabled=${String(!ready)} @click=${approve}>
          ${card.kind === 'call' ? 'Approve Once' : 'Approve'}
        </vscode-button>
        <vscode-button secondary @click=${deny}>Deny</vscode-button>
        <vscode-textfield
          .label=${'Note for the agent, sent with a denial'}
          placeholder="Note for the agent, if you deny"
          maxlength="4000"
          @input=${(event: Event) => (this.note = valueOf(event))}
        ></vscode-textfield>
      </div>
      <p class="quiet">
        Closing this tab decides nothing. The request lapses at ${localTime(card.lapsesAt, Date.now())}.
      </p>
    `;
  }
}

customElements.define('curfew-card', CardPage);

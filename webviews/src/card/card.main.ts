import '@vscode-elements/elements/dist/vscode-button/index.js';
import '@vscode-elements/elements/dist/vscode-checkbox/index.js';
import '@vscode-elements/elements/dist/vscode-textfield/index.js';
import { html, LitElement, nothing } from 'lit';
import type { FromCard, ToCard } from '../../../server/src/protocol/card';
import { localTime } from '../../../server/src/words/time';
import type { PendingRequest } from '../../../server/src/protocol/request';
import { connectToHost } from '../host';
import { callSections } from './call';
import { type Choices, initialChoices, isDescribed, resolve } from './choices';
import { grantSections } from './grant';
import { header } from './header';
import { notice, valueOf } from './parts';
import { styles } from './styles';

/** An agent can bring a card to the front. A click that was meant for what it covered must not approve it. */
const armingMs = 600;

class Card extends LitElement {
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
    document.adoptedStyleSheets = styles.styleSheet ? [styles.styleSheet] : [];
    setInterval(() => this.requestUpdate(), 5000);
  }

  /** In the page itself, where the icon font and the theme's classes apply. */
  protected override createRenderRoot() {
    return this;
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
    const { request, settled, revisable } = this.shown;
    const now = Date.now();
    const revise = revisable && !settled ? () => this.send({ do: 'revise' }) : undefined;
    if (request.kind === 'call') return this.page(request, callSections(request, now), {});
    const choices = (this.choices ??= initialChoices(request.content, this.shown.narrowing));
    const form = {
      terms: request.content,
      choices,
      change: this.change,
      revise,
      locked: settled !== undefined,
    };
    return this.page(request, grantSections(request, form, now), resolve(request.content, choices));
  }

  private page(request: PendingRequest, sections: unknown, outcome: ReturnType<typeof resolve>) {
    const { settled, error } = this.shown ?? {};
    const problem = outcome.problem ?? error;
    return html`<main>
      ${header(request)} ${sections}
      <footer>
        <div role="status">
          ${settled ? notice('info', settled) : problem ? notice('error', problem) : nothing}
        </div>
        ${settled ? nothing : this.decision(request, outcome)}
      </footer>
    </main>`;
  }

  private decision(request: PendingRequest, { narrowing, problem }: ReturnType<typeof resolve>) {
    const isCurrent = !this.choices || isDescribed(this.choices, this.shown?.narrowing);
    const ready = this.armed && isCurrent && problem === undefined;
    const approve = () => {
      if (ready) this.send({ do: 'approve', narrowing });
    };
    const deny = () => this.send({ do: 'deny', note: this.note.trim() || undefined });
    return html`
      <div class="actions">
        <vscode-button ?disabled=${!ready} aria-disabled=${String(!ready)} @click=${approve}>
          ${request.kind === 'call' ? 'Approve Once' : 'Approve'}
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
        Closing this tab decides nothing. The request lapses at ${localTime(request.lapses_at, Date.now())}.
      </p>
    `;
  }
}

customElements.define('curfew-card', Card);

import { html, nothing } from 'lit';
import { repeat } from 'lit/directives/repeat.js';
import type { FieldView, FromForm, ToForm } from '../../../server/src/protocol/form';
import { connectToHost, literal, notice, GuardedPage, useStyles, valueOf } from '../parts';
import { field, idOf } from './field';
import { styles } from './styles';

/** The edits that the editor's commands can make in the field that has focus. They cannot type. */
const byCommand = /^(insertFromPaste|deleteByCut|history)/;

class FormPage extends GuardedPage {
  private shown?: ToForm;
  /** What has been typed here, which is ahead of what the editor last sent. */
  private readonly edits = new Map<string, string>();
  private readonly send = connectToHost<ToForm, FromForm>((shown) => void this.show(shown));

  constructor() {
    super();
    useStyles(styles);
  }

  private async show(shown: ToForm): Promise<void> {
    const before = this.shown;
    this.shown = shown;
    if (shown.interruptions !== before?.interruptions) this.holdBack();
    this.requestUpdate();
    await this.updateComplete;
    if (shown.focus && shown.focus.turn !== before?.focus?.turn) this.focusOn(shown.focus.label);
    const hasJustFailed = shown.failure && !shown.busy && (before?.busy ?? before?.failure !== shown.failure);
    if (hasJustFailed) this.querySelector('footer')?.scrollIntoView({ block: 'nearest' });
  }

  private focusOn(label: string): void {
    document.getElementById(idOf(label))?.focus();
  }

  private change({ label, kind }: FieldView, event: Event): void {
    if (event instanceof InputEvent && byCommand.test(event.inputType)) this.holdBack();
    const value = valueOf(event);
    if (kind === 'text' || kind === 'lines') this.edits.set(label, value);
    this.send({ do: 'change', label, value });
    this.requestUpdate();
  }

  /** Enter leads to the next answer that is needed, or to the main button. It never sends the form from a field. */
  private next({ label: from }: FieldView): void {
    const isEmpty = ({ label, value }: FieldView) => (this.edits.get(label) ?? value) === '';
    const fields = this.shown?.fields ?? [];
    const later = fields.slice(fields.findIndex(({ label }) => label === from) + 1);
    const wanted = later.find((each) => !each.optional && isEmpty(each));
    if (wanted?.kind === 'secret' || wanted?.kind === 'file') this.send({ do: 'ask', label: wanted.label });
    else this.focusOn(wanted?.label ?? this.shown?.buttons[0] ?? '');
  }

  override render() {
    if (!this.shown) return nothing;
    const { title, intro, fields, buttons, busy, failure } = this.shown;
    const show = (view: FieldView) =>
      field(
        { ...view, value: this.edits.get(view.label) ?? view.value },
        {
          locked: busy !== undefined,
          change: (event) => this.change(view, event),
          next: () => this.next(view),
          ask: () => this.send({ do: 'ask', label: view.label }),
        },
      );
    const ready = this.armed && !busy;
    const button = (label: string, index: number) =>
      html`<button
        id=${idOf(label)}
        class=${index === 0 ? 'main' : ''}
        aria-disabled=${String(!ready)}
        @keydown=${(event: KeyboardEvent) => {
          if (event.repeat && event.key === 'Enter') event.preventDefault();
        }}
        @click=${() => {
          if (this.armed) this.send({ do: 'press', label });
        }}
      >
        ${label}
      </button>`;
    return html`<main>
      <h1>${literal(title)}</h1>
      <p>${literal(intro)}</p>
      ${repeat(fields, ({ label }) => label, show)}
      <footer>
        <div role="alert">${failure && !busy ? notice('error', failure) : nothing}</div>
        <div class="row">${buttons.map(button)} <span role="status">${busy}</span></div>
      </footer>
    </main>`;
  }
}

customElements.define('curfew-form', FormPage);

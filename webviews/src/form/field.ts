import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { FieldView } from '../../../server/src/protocol/form';
import { visible } from '../../../server/src/words/text';
import { literal, notice } from '../parts';

interface Handling {
  locked: boolean;
  /** The event's target has the new value. */
  change: (event: Event) => void;
  next: () => void;
  ask: () => void;
}

export const idOf = (label: string) => label.replace(/\W+/g, '-');

/** A label, a control, and under it what there is to say of the answer. */
export function field(view: FieldView, handling: Handling) {
  const { label, optional, help, problem, warning } = view;
  const id = idOf(label);
  return html`<div class="field">
    <label id="${id}-label" for=${id}>${label}${optional ? html` <span>(optional)</span>` : nothing}</label>
    <div>
      ${control(id, view, handling)}
      <div id="${id}-notes">
        <div aria-live="polite">
          ${problem ? notice('error', problem) : warning ? notice('warning', warning) : nothing}
        </div>
        ${help ? html`<p class="quiet">${literal(help)}</p>` : nothing}
      </div>
    </div>
  </div>`;
}

function control(id: string, view: FieldView, { locked, change, next, ask }: Handling) {
  const { kind, value, placeholder = '', options = [], optional } = view;
  const notes = `${id}-notes`;
  const invalid = String(view.problem !== undefined);
  switch (kind) {
    case 'text':
      return html`<input
        id=${id}
        type="text"
        autocomplete="off"
        spellcheck="false"
        placeholder=${placeholder}
        aria-describedby=${notes}
        aria-invalid=${invalid}
        ?readonly=${locked}
        .value=${live(value)}
        @input=${change}
        @keydown=${(event: KeyboardEvent) => {
          if (event.key !== 'Enter' || event.isComposing) return;
          // Or this very key would press the button that gets the focus.
          event.preventDefault();
          next();
        }}
      />`;
    case 'lines':
      return html`<textarea
        id=${id}
        rows="5"
        spellcheck="false"
        placeholder=${placeholder}
        aria-describedby=${notes}
        aria-invalid=${invalid}
        ?readonly=${locked}
        .value=${live(value)}
        @input=${change}
      ></textarea>`;
    case 'choice':
      return html`<select id=${id} aria-describedby=${notes} ?disabled=${locked} @change=${change}>
        ${options.map(
          (option) =>
            html`<option value=${option.value} .selected=${live(option.value === value)}>
              ${visible(option.label)}
            </option>`,
        )}
      </select>`;
    case 'secret':
    case 'file':
      return html`<div class="row">
        <button
          id=${id}
          aria-labelledby="${id}-label ${id}-verb"
          aria-describedby="${id}-value ${notes}"
          @click=${ask}
        >
          <span id="${id}-verb">${value ? 'Change…' : kind === 'file' ? 'Choose…' : 'Enter…'}</span>
        </button>
        ${value && optional ? html`<button value="" ?disabled=${locked} @click=${change}>Remove</button>` : nothing}
        <span id="${id}-value">${literal(value)}</span>
      </div>`;
  }
}

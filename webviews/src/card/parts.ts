import { html, nothing } from 'lit';
import { exact, visible } from '../../../server/src/words/text';

/** Text from outside, whole, with hidden characters spelt out, and unable to reorder its neighbours. */
export const literal = (text: string) =>
  html`<bdi class="literal">${visible(text, { multiline: true })}</bdi>`;

/** The same, for a command, rule or address: left to right, character by character. */
export const code = (text: string) => html`<code class="literal">${exact(text)}</code>`;

export const icon = (name: string) => html`<span class="codicon codicon-${name}" aria-hidden="true"></span>`;

export function notice(tone: 'info' | 'warning' | 'error', text: string) {
  return html`<p class="notice ${tone}">${icon(tone)}${literal(text)}</p>`;
}

export function section(heading: string, body: unknown, aside?: unknown) {
  return html`<section>
    <div class="heading">
      <h2>${heading}</h2>
      ${aside ? html`<span class="quiet">${aside}</span>` : nothing}
    </div>
    ${body}
  </section>`;
}

/** A list of names and values. One with no value is left out. */
export function facts(entries: Record<string, unknown>) {
  const rows = Object.entries(entries).filter(([, value]) => Boolean(value));
  const cell = (value: unknown) => (typeof value === 'string' ? literal(value) : value);
  return html`<dl>
    ${rows.map(
      ([name, value]) =>
        html`<dt>${name}</dt>
          <dd>${cell(value)}</dd>`,
    )}
  </dl>`;
}

export const valueOf = (event: Event) => (event.currentTarget as HTMLInputElement).value;
export const isChecked = (event: Event) => (event.currentTarget as HTMLInputElement).checked;

import { html, LitElement } from 'lit';
import { visible } from '../../../server/src/words/text';

/** Draws into the page itself, where the icon font and the theme's classes apply. */
export class Plain extends LitElement {
  protected override createRenderRoot() {
    return this;
  }
}

/** Text from outside on one line, with hidden characters spelt out, and unable to reorder its neighbours. */
export const line = (text = '') => html`<bdi>${visible(text.slice(0, 400))}</bdi>`;

export function tool(icon: string, label: string, click: () => void) {
  return html`<vscode-toolbar-button
    icon=${icon}
    label=${label}
    title=${label}
    @click=${click}
  ></vscode-toolbar-button>`;
}

export const link = (label: unknown, click: () => void) =>
  html`<button class="link" @click=${click}>${label}</button>`;

/// <reference types="vscode-webview" />
/** What the card and the timeline are both made of. */
import { css, type CSSResult, html, LitElement, nothing } from 'lit';
import { exact, visible } from '../../server/src/words/text';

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

/** Draws into the page itself and not a shadow root, so that the icon font and the theme's classes apply. */
export class PageElement extends LitElement {
  protected override createRenderRoot() {
    return this;
  }
}

const armingMs = 600;

/**
 * A page with a button that gives access. An agent can bring it to the front, or change it, and a click that was
 * meant for what was there before must not land on that button.
 */
export class GuardedPage extends PageElement {
  /** Whether the button may act. */
  protected armed = false;
  private arming?: ReturnType<typeof setTimeout>;

  /** Disarms the button for a moment. */
  protected holdBack(): void {
    const set = (armed: boolean) => {
      this.armed = armed;
      this.requestUpdate();
    };
    clearTimeout(this.arming);
    set(false);
    this.arming = setTimeout(() => set(true), armingMs);
  }
}

export function useStyles(...styles: CSSResult[]): void {
  document.adoptedStyleSheets = [sharedStyles, ...styles].flatMap(({ styleSheet }) => styleSheet ?? []);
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

let acquired: ReturnType<typeof acquireVsCodeApi> | undefined;

/** VS Code gives a page this only once. What a page puts in `setState` outlasts a reload. */
export const vsCodeApi = () => (acquired ??= acquireVsCodeApi());

/**
 * Connects a page to the extension's `Page`. Call it once: `listener` gets each message, and the
 * function that comes back sends one.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- They name the page's contract.
export function connectToHost<ToPage, FromPage>(listener: (message: ToPage) => void) {
  const host = vsCodeApi();
  window.addEventListener('message', (event: MessageEvent<ToPage>) => {
    if (event.origin === window.origin) listener(event.data);
  });
  host.postMessage('ready');
  return (message: FromPage) => host.postMessage(message);
}

/** The styles that `literal`, `code` and their like rely on. */
const sharedStyles = css`
  body {
    --line: var(--vscode-contrastBorder, var(--vscode-panel-border));
    padding: 0;
    background: var(--vscode-editor-background);
    color: var(--vscode-foreground);
  }
  b,
  h1,
  h2,
  h3 {
    font-weight: 600;
  }
  code {
    padding: 0;
    background: none;
    color: inherit;
    font-family: var(--vscode-editor-font-family);
    direction: ltr;
    unicode-bidi: isolate-override;
    font-variant-ligatures: none;
  }
  .literal {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
  .quiet {
    color: var(--vscode-descriptionForeground);
  }
  /* For screen readers only. */
  .unseen {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
    white-space: nowrap;
  }
`;

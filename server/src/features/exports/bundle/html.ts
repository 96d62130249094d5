/** Markup in which every value is text. */
import { visible } from '../../../words/text';
import type { Line } from '../../report/line';

export class Html {
  constructor(readonly markup: string) {}
}

/** Values are escaped, with their controls spelt out. Lists are joined, and what is missing or false is left out. */
export function html(strings: TemplateStringsArray, ...values: unknown[]): Html {
  return new Html(
    strings.map((string, index) => string.replace(/\n\s*/g, ' ') + markupOf(values[index])).join(''),
  );
}

function markupOf(value: unknown): string {
  if (value instanceof Html) return value.markup;
  if (Array.isArray(value)) return value.map(markupOf).join('');
  if (value === undefined || value === false) return '';
  const text = visible(typeof value === 'string' ? value : JSON.stringify(value));
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A value from a record. It is set apart, so that it cannot pass for the report's own words, or reorder them with bidi controls. */
export function value(text: unknown): Html | undefined {
  return text === undefined ? undefined : html`<bdi>${text}</bdi>`;
}

export function words(line: Line): Html {
  return html`${line.map((part) => (typeof part === 'string' ? part : value(part.value)))}`;
}

export function time(iso: unknown): Html {
  return html`<time
    >${String(iso)
      .replace('T', ' ')
      .replace(/(\.\d+)?Z$/, '')}</time
  >`;
}

/** Names beside their values. A missing one is left out. */
export function facts(named: Record<string, unknown>): Html {
  const given = Object.entries(named).filter(([, fact]) => fact !== undefined && fact !== false);
  return html`<dl>
    ${given.map(
      ([name, fact]) =>
        html`<dt>${name}</dt>
          <dd>${fact}</dd>`,
    )}
  </dl>`;
}

export const style = new Html(
  `
:root { color-scheme: light dark; --line: #8884; --dim: #5c636b; --good: #17692f; --bad: #b3261e; --note: #fff4d1; }
@media (prefers-color-scheme: dark) { :root { --dim: #a4abb3; --good: #6fd08c; --bad: #ff948c; --note: #413512; } }
body { background: Canvas; color: CanvasText; font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1.25rem; }
h1 { font-size: 1.6rem; margin-bottom: 0.25rem; }
h2 { font-size: 1.2rem; margin-top: 2.25rem; }
h3 { font-size: 1rem; margin: 0 0 0.5rem; }
bdi, code { font: 0.9em ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; }
bdi { background: #8882; border-radius: 3px; padding: 0 0.2em; }
time { white-space: nowrap; font-variant-numeric: tabular-nums; }
section, aside { border: 1px solid var(--line); border-radius: 6px; padding: 0.8rem 1rem; margin: 1rem 0; }
aside p, aside ul { margin: 0.2rem 0; }
.warning { background: var(--note); }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0.2rem 1.25rem; margin: 0.2rem 0; }
dt, summary, .dim { color: var(--dim); }
dd { margin: 0; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: 0.45rem 1rem 0.45rem 0; border-top: 1px solid var(--line); }
td:last-child { width: 100%; padding-right: 0; }
th, a, .event { white-space: nowrap; }
tr:target { outline: 2px solid Highlight; }
summary { cursor: pointer; font-size: 0.85em; }
.good { color: var(--good); }
.bad { color: var(--bad); font-weight: 600; }
.correction { background: var(--note); border-radius: 4px; padding: 0.25rem 0.5rem; margin: 0.3rem 0; }
@media print { details:not([open]) { display: none; } tr, section { break-inside: avoid; } }
`.replaceAll('\n', ' '),
);

import { html, nothing } from 'lit';
import type { Detail, Revealed, TimelineAction } from '../../../server/src/features/timeline/protocol/page';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { sentence } from '../../../server/src/words/text';
import { code, icon, link, literal, tool } from '../parts';
import { chain } from './chain';
import { concealedRecords } from './inspector';
import { inFull, moment } from './time';
import { textOf, wordsFor } from './words';

interface DetailPane {
  detail: Detail;
  revealed?: Revealed;
  reveal: () => void;
  act: (action: TimelineAction) => void;
  searchFor: (field: string, value: string) => void;
  close: () => void;
}

export function detailPane(inspection: DetailPane) {
  const { detail, act, searchFor, close } = inspection;
  const { record, grant } = detail;
  const { icon: name, tone, title, about } = wordsFor(record);
  return html`<aside aria-label="Selected record">
    <header>
      <span class="tone-${tone}">${icon(name)}</span>
      <h2 class="cut">${title}</h2>
      ${record.kind === 'erased' ? nothing : tool('edit', 'Correct…', () => act('correct'))}
      ${tool('pinned', 'Hold…', () => act('hold'))} ${tool('export', 'Export…', () => act('export'))}
      ${tool('close', 'Close (Escape)', close)}
    </header>
    <div class="body" tabindex="0" role="group" aria-label="Details">
      <p class="quiet">Record ${record.seq} · ${inFull(record.time)}</p>
      ${about && record.run === undefined ? html`<p>${literal(about)}</p>` : nothing} ${corrections(record)}
      ${holds(record)} ${erased(record)} ${chain(detail, searchFor)}
      ${grant?.closure ? html`<p class="onward">${link('Open Closure Record', () => act('openClosure'))}</p>` : nothing}
      ${concealed(inspection)}
      <details ?open=${record.run === undefined}>
        <summary>${icon('chevron-right')}All Fields</summary>
        ${fields(record)}
      </details>
    </div>
  </aside>`;
}

const note = (codicon: string, body: unknown) =>
  html`<div class="note">
    ${icon(codicon)}
    <div>${body}</div>
  </div>`;

function corrections(record: LogRecord) {
  return record.corrections?.map(({ field, reading, reason, by, time }) =>
    note(
      'edit',
      html`<p><b>Corrected:</b> ${code(field)} should read ${code(reading)}</p>
        <p>As recorded: ${field.includes('.') ? 'see the protected values' : code(shown(record[field]))}</p>
        <p class="quiet">${literal(reason)} · ${literal(by)}, ${moment(time)}</p>`,
    ),
  );
}

function holds({ holds: cases = [] }: LogRecord) {
  if (cases.length === 0) return nothing;
  return note(
    'pinned',
    html`<p><b>On hold</b> for ${literal(cases.join(', '))}. Retention will not erase it.</p>`,
  );
}

function erased({ erased: classes }: LogRecord) {
  if (classes.length === 0) return nothing;
  const parts = `${new Intl.ListFormat('en').format(classes)} part${classes.length > 1 ? 's' : ''}`;
  return note('trash', html`<p><b>Erased:</b> its ${parts}. The record keeps its place in the chain.</p>`);
}

function concealed({ detail, revealed, reveal }: DetailPane) {
  if (concealedRecords(detail).length === 0) return nothing;
  return html`<section class="concealed" aria-live="polite">
    <h3>Protected Values</h3>
    ${
      revealed
        ? fields(
            Object.fromEntries(
              revealed.flatMap((parts) => Object.entries({ ...parts.protected, ...parts.diagnostic })),
            ),
          )
        : html`<p class="quiet">The ledger records who looks at them.</p>
            <vscode-button secondary icon="eye" @click=${reveal}>Reveal</vscode-button>`
    }
  </section>`;
}

const shown = (value: unknown) =>
  value === undefined ? 'nothing' : (textOf(value) ?? JSON.stringify(value, undefined, 1));

const shownElsewhere = ['concealed', 'erased', 'corrections', 'holds'];

function fields(record: Record<string, unknown>) {
  const present = Object.entries(record).filter(
    ([name, value]) => !shownElsewhere.includes(name) && !(Array.isArray(value) && value.length === 0),
  );
  const isWords = (value: unknown): value is string[] =>
    Array.isArray(value) && value.every((each) => typeof each === 'string');
  return html`<dl>
    ${present.map(
      ([name, value]) =>
        html`<dt class="quiet">${sentence(name)}</dt>
          <dd>${code(isWords(value) ? value.join('\n') : shown(value))}</dd>`,
    )}
  </dl>`;
}

import { html, nothing } from 'lit';
import type { TimelineAction } from '../../../server/src/features/timeline/protocol/page';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { sentence } from '../../../server/src/words/text';
import { code, icon, link, literal, tool } from '../parts';
import { badgesOf } from './cells';
import { chain } from './chain';
import { hasTranscript } from './inspector';
import { rowWords } from './row-words';
import { recordOf, type Row, rowOf, rowsOf, textOf } from './rows';
import type { TimelineState } from './state';
import { inFull, moment } from './time';
import { transcriptSection } from './transcript';
import { wordsFor } from './words';

interface Focus {
  close: () => void;
  /** For a button that goes away once it is pressed. */
  keepFocus: () => void;
}

/** The selected call. In the raw list, its one record. */
export function detailPane(state: TimelineState, { close, keepFocus }: Focus) {
  const { inspector, revealed, filters } = state;
  const { detail } = inspector;
  if (!detail) return nothing;
  const { record, grant } = detail;
  const { isRaw = false } = filters;
  const act = (action: TimelineAction) => state.act(action, record.seq);
  const canCorrect = filters.ledger === undefined && record.kind !== 'erased';
  const showTranscript = () => {
    inspector.showTranscripts(true);
    keepFocus();
  };
  const whole = rowsOf(detail.call)[0] ?? rowOf(record);
  const row = isRaw ? rowOf(record) : whole;
  const words = rowWords(row, isRaw);
  const { icon: name, tone, title, about } = words;
  const command = revealed.textOf(whole);
  return html`<aside aria-label="Selected record">
    <header>
      <span class="tone-${tone}">${icon(name)}</span>
      <h2 class="cut">${title}</h2>
      ${canCorrect ? tool('edit', 'Correct…', () => act('correct')) : nothing}
      ${tool('pinned', 'Hold…', () => act('hold'))} ${tool('export', 'Export…', () => act('export'))}
      ${tool('close', 'Close (Escape)', close)}
    </header>
    <div class="body" tabindex="0" role="group" aria-label="Details">
      <p class="quiet when">${inFull(row.time)} ${badgesOf(words)}</p>
      ${command ? html`<pre tabindex="0" role="group" aria-label="Command or URL">${code(command)}</pre>` : nothing}
      ${about && record.run === undefined ? html`<p>${literal(about)}</p>` : nothing}
      ${row.records.map(corrections)} ${holds(row)} ${erased(row)}
      ${hasTranscript(detail) ? transcriptSection(inspector.transcript, showTranscript) : nothing}
      ${chain(detail, (field, value) => state.searchFor(field, value))}
      <p class="onward">
        ${recordOf(grant, 'grant_closed') ? link('Open Closure Record', () => act('openClosure')) : nothing}
        ${record.task ? link('Open Task Report', () => act('openReport')) : nothing}
      </p>
      ${concealed(state, whole, keepFocus)}
      ${row.records.map(
        (each) =>
          html`<details ?open=${isRaw || record.run === undefined}>
            <summary>${icon('chevron-right')}Record ${each.seq} · ${wordsFor(each).title}</summary>
            ${fields(each)}
          </details>`,
      )}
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

function holds({ records }: Row) {
  const cases = [...new Set(records.flatMap((record) => record.holds ?? []))];
  if (cases.length === 0) return nothing;
  return note(
    'pinned',
    html`<p><b>On hold</b> for ${literal(cases.join(', '))}. Retention will not erase it.</p>`,
  );
}

function erased({ records }: Row) {
  const classes = [...new Set(records.flatMap((record) => record.erased))];
  if (classes.length === 0) return nothing;
  const parts = `${new Intl.ListFormat('en').format(classes)} part${classes.length > 1 ? 's' : ''}`;
  return note('trash', html`<p><b>Erased:</b> its ${parts}. The record keeps its place in the chain.</p>`);
}

function concealed(state: TimelineState, { records }: Row, keepFocus: () => void) {
  const wanted = records.filter((record) => record.concealed.length > 0);
  if (wanted.length === 0) return nothing;
  const known = wanted.flatMap((record) => state.revealed.of(record) ?? []);
  const isWhole = known.length === wanted.length && !known.some(({ cut }) => cut);
  const values = known.flatMap((parts) => Object.entries({ ...parts.protected, ...parts.diagnostic }));
  return html`<section class="concealed" aria-live="polite">
    <h3>Protected and Diagnostic Values</h3>
    ${
      isWhole
        ? fields(
            Object.fromEntries(
              values.filter(([name]) => !['submitted', 'query_omitted', 'salt'].includes(name)),
            ),
          )
        : html`<p class="quiet">The ledger records who looks at them.</p>
            <vscode-button secondary icon="eye" @click=${() => state.reveal(wanted).then(keepFocus)}
              >Reveal These</vscode-button
            >`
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

/** The search box, the menus, and the buttons that act on the rows on show. */
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { tool, valueOf } from '../parts';
import { lengths, rowKinds } from './query';
import type { TimelineState } from './state';
import { between } from './time';
import { number } from './words';

export function toolbar(state: TimelineState, enterList: () => void) {
  const { search, kind } = state.filters;
  const onKey = (event: KeyboardEvent) => {
    if (event.key !== 'ArrowDown') return;
    event.preventDefault();
    enterList();
  };
  return html`<div class="toolbar" role="search">
    <vscode-textfield
      label="Search"
      placeholder="Search (e.g. restart, task:INC-482, since:12:18)"
      .value=${live(search)}
      @input=${(event: Event) => state.change({ search: valueOf(event) }, true)}
      @keydown=${onKey}
    >
      ${
        search
          ? html`<vscode-icon
              slot="content-after"
              name="close"
              label="Clear Search"
              action-icon
              @click=${() => state.change({ search: '' })}
            ></vscode-icon>`
          : nothing
      }
    </vscode-textfield>
    ${menu('Kind of row', rowKinds, kind, (chosen) => state.change({ kind: chosen }))} ${period(state)}
    <span class="tools">
      ${revealing(state)} ${tool('notebook', 'Open Task Report', () => state.act('openReport'))}
      ${tool('pinned', 'Hold These Records…', () => state.act('hold'))}
      ${tool('export', 'Export These Records…', () => state.act('export'))}
    </span>
  </div>`;
}

function menu<Name extends string>(
  label: string,
  options: Record<Name, unknown>,
  value: Name,
  choose: (value: Name) => void,
) {
  return html`<vscode-single-select
    label=${label}
    .value=${live(value)}
    @change=${(event: Event) => choose(valueOf(event) as Name)}
  >
    ${Object.keys(options).map((name) => html`<vscode-option value=${name}>${name}</vscode-option>`)}
  </vscode-single-select>`;
}

function period(state: TimelineState) {
  const { picked, length } = state.filters;
  const range = picked.at(-1);
  if (!range)
    return menu('Time range', lengths, length, (chosen) =>
      state.change({ length: chosen, chosenAt: Date.now() }),
    );
  return html`<span class="range">
    <span class="cut">${between(range.since, range.until)}</span>
    ${picked.length > 1 ? tool('zoom-out', 'Zoom Out', () => state.change({ picked: picked.slice(0, -1) })) : nothing}
    ${tool('close', 'Clear Time Range', () => state.change({ picked: [] }))}
  </span>`;
}

function revealing(state: TimelineState) {
  const { revealed, view, inspector } = state;
  const hidden = revealed.hiddenIn(view?.rows ?? []);
  const reveal = html`<vscode-button
    secondary
    icon="eye"
    title="Show the real commands and URLs in these rows. The ledger records that you looked."
    @click=${() => state.reveal(hidden.flat())}
    >${revealed.isEmpty ? 'Reveal' : `Reveal ${number(hidden.length)} More`}</vscode-button
  >`;
  return [
    hidden.length > 0 ? reveal : nothing,
    revealed.isEmpty && !inspector.wantsTranscripts
      ? nothing
      : tool('eye-closed', 'Hide Protected Values', () => state.hide()),
  ];
}

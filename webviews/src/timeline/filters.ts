import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Period, TimelineQuery } from '../../../server/src/features/timeline/protocol/page';
import { tool, valueOf } from '../parts';
import { between } from './time';

const kinds: Record<string, string[] | undefined> = {
  'All records': undefined,
  Calls: ['call_held', 'call_result', 'call_refused'],
  Refusals: ['call_refused', 'request_refused', 'token_refused', 'grant_denied'],
  Approvals: ['grant_approved', 'grant_denied', 'call_approved'],
  Grants: ['grant_requested', 'grant_approved', 'grant_denied', 'grant_ended', 'grant_closed', 'task_closed'],
};

const hour = 3_600_000;
const lengths: Record<string, number | undefined> = {
  'Any time': undefined,
  'Last 15 minutes': hour / 4,
  'Last hour': hour,
  'Last 24 hours': 24 * hour,
  'Last 7 days': 7 * 24 * hour,
  'Last 30 days': 30 * 24 * hour,
};

/** What the toolbar is set to. */
export interface Filters {
  search: string;
  kind: string;
  length: string;
  /** When `length` was chosen. */
  chosenAt: number;
  /** The ranges that were dragged out, the latest last. */
  picked: Required<Period>[];
}

export const noFilters: Filters = {
  search: '',
  kind: 'All records',
  length: 'Any time',
  chosenAt: 0,
  picked: [],
};

export function queryOf({ search, kind, length, chosenAt, picked }: Filters): TimelineQuery {
  const ms = lengths[length];
  const period = picked.at(-1) ?? (ms === undefined ? undefined : { since: chosenAt - ms });
  return { search: search.trim(), kinds: kinds[kind], period };
}

export const isFiltered = ({ search, kinds: some, period }: TimelineQuery) =>
  Boolean(search || (some ?? period));

export const term = (field: string, value: string) =>
  `${field}:${/^[^\s"\\]+$/.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`}`;

export function filterControls(
  filters: Filters,
  change: (change: Partial<Filters>, isTyped?: boolean) => void,
) {
  const range = filters.picked.at(-1);
  const menu = (label: string, options: object, value: string, choose: (value: string) => void) =>
    html`<vscode-single-select
      label=${label}
      .value=${live(value)}
      @change=${(event: Event) => choose(valueOf(event))}
    >
      ${Object.keys(options).map((name) => html`<vscode-option value=${name}>${name}</vscode-option>`)}
    </vscode-single-select>`;
  return html`
    <vscode-textfield
      label="Search"
      placeholder="Search (e.g. restart, task:INC-482, since:2h)"
      .value=${live(filters.search)}
      @input=${(event: Event) => change({ search: valueOf(event) }, true)}
    >
      ${
        filters.search
          ? html`<vscode-icon
              slot="content-after"
              name="close"
              label="Clear Search"
              action-icon
              @click=${() => change({ search: '' })}
            ></vscode-icon>`
          : nothing
      }
    </vscode-textfield>
    ${menu('Kind of record', kinds, filters.kind, (kind) => change({ kind }))}
    ${
      range
        ? html`<span class="range">
            <span class="cut">${between(range.since, range.until)}</span>
            ${filters.picked.length > 1 ? tool('zoom-out', 'Zoom Out', () => change({ picked: filters.picked.slice(0, -1) })) : nothing}
            ${tool('close', 'Clear Time Range', () => change({ picked: [] }))}
          </span>`
        : menu('Time range', lengths, filters.length, (length) => change({ length, chosenAt: Date.now() }))
    }
  `;
}

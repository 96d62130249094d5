/** What a row of the list shows. */
import { html, nothing } from 'lit';
import { exact } from '../../../server/src/words/text';
import { line } from '../parts';
import { type RowWords, rowWords } from './row-words';
import { type Row, textOf } from './rows';
import { moment } from './time';
import { agentName } from './words';

/** More would not fit in any row. The detail pane has the rest. */
const mostCharacters = 400;

export const columnHeads = html`<span>Time</span><span>What happened</span><span class="result">Outcome</span
  ><span class="task">Task</span><span class="actor">Agent</span>`;

export function rowClass(row: Row, isRaw: boolean): string {
  const { tone, badges } = rowWords(row, isRaw);
  const mark = badges.find((badge) => badge.tone !== 'quiet');
  return tone === 'alarm' ? 'alarming' : mark ? `marked marked-${mark.tone}` : '';
}

export function badgesOf({ badges }: RowWords) {
  const each = badges.map(
    ({ text, tone, hint }) => html`<span class="badge badge-${tone}" title=${hint}>${text}</span>`,
  );
  return badges.length > 0 ? html`<span class="badges">${each}</span>` : nothing;
}

/** `revealed` is the call's real command or URL. */
export function cells(row: Row, isRaw: boolean, revealed: string | undefined) {
  const words = rowWords(row, isRaw);
  const { icon, tone, title, about, result, call } = words;
  const flag = (codicon: string, label: string, name: 'corrections' | 'holds' | 'erased') =>
    row.records.some((record) => record[name]?.length)
      ? html`<span class="codicon codicon-${codicon}" role="img" aria-label=${label} title=${label}></span>`
      : nothing;
  const done = revealed ?? call?.operation;
  // A run of spaces takes no room in a row, so padding could push the rest past the cut with no sign of it.
  const start = done && done.length > mostCharacters ? `${done.slice(0, mostCharacters)}…` : done;
  const command = start && exact(start).replaceAll('\n', ' ⏎ ');
  return html`
    <span class="cut quiet time"> ${moment(row.time)} </span>
    <span class="what">
      <span
        class="codicon codicon-${icon} tone-${tone}"
        role=${call ? 'img' : nothing}
        aria-label=${call ? title : nothing}
        title=${call ? title : nothing}
      ></span>
      <span class="cut">
        ${call ? html`<span class="quiet">${line(call.target)}</span>` : html`<span class="event">${title}</span>`}
        ${command ? html`<code title=${revealed ? command : nothing}>${command}</code>` : html`<span class="quiet">${line(about)}</span>`}
      </span>
      ${badgesOf(words)} ${flag('edit', 'Corrected', 'corrections')}${flag('pinned', 'On hold', 'holds')}
      ${flag('trash', 'Has erased parts', 'erased')}
    </span>
    <span class="cut result ${call && tone !== 'call' ? '' : 'quiet'}">${line(result)}</span>
    <span class="cut quiet task">${line(textOf(row.lead.task))}</span>
    <span class="cut quiet actor">${line(agentName(row.lead.actor))}</span>
  `;
}

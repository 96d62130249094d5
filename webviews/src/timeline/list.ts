import type { RangeChangedEvent } from '@lit-labs/virtualizer';
import { FlowLayout } from '@lit-labs/virtualizer/layouts/flow.js';
import { virtualize } from '@lit-labs/virtualizer/virtualize.js';
import { html, nothing, type PropertyValues } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { icon, line, PageElement } from '../parts';
import type { Feed } from './feed';
import { isSameDay, moment } from './time';
import { counted, textOf, wordsFor } from './words';

export const rowHeight = 22;
/** The virtualizer's scroller is at most 8,200,000 pixels high. */
export const mostRows = 300_000;

/** Draws ten rows beyond each edge, not 1,000 pixels: the virtualizer's work grows with the square of the rows. */
class NearLayout extends FlowLayout {
  protected override _overhang = 10 * rowHeight;
}
const layout = { type: NearLayout };

export interface Listing {
  feed: Feed;
  /** The selected record. */
  seq?: number;
  select: (record: LogRecord) => void;
}

/** The matches, newest first. Once scrolled it stays still, and says how many records have come since. */
export class List extends PageElement {
  static override properties = { listing: { attribute: false } };
  declare listing: Listing;
  /** How many matches the rows stand for. */
  private count = 0;
  private rows: number[] = [];
  private range = { first: 0, last: 0 };
  /** The place of the row that the keyboard is on, and whether its record is still to be selected. */
  private cursor?: { place: number; awaitsSelection: boolean };

  private get scroller(): HTMLElement | null {
    return this.querySelector('.rows');
  }

  /** Scrolls to a place and selects its record, once that has been read. */
  async goTo(place: number): Promise<void> {
    this.cursor = { place, awaitsSelection: true };
    if (place >= this.count) this.catchUp();
    this.requestUpdate();
    await this.updateComplete;
    this.showCursor();
  }

  private showCursor(): void {
    const { scroller, cursor } = this;
    if (!scroller || !cursor) return;
    const top = this.placeOf(cursor.place) * rowHeight;
    scroller.scrollTop = Math.max(top + rowHeight - scroller.clientHeight, Math.min(scroller.scrollTop, top));
  }

  /** In a narrow tab the detail pane opens over the foot of the list, where the selected row may be. */
  protected override firstUpdated(): void {
    let height = this.clientHeight;
    new ResizeObserver(() => {
      if (this.clientHeight < height && this.listing.seq !== undefined) this.showCursor();
      height = this.clientHeight;
    }).observe(this);
  }

  /** From a row's index to its place, and back. */
  private placeOf(index: number): number {
    return this.count - 1 - index;
  }

  private catchUp(): void {
    this.count = this.listing.feed.summary?.count ?? 0;
    const length = Math.min(this.count, mostRows);
    if (length !== this.rows.length) this.rows = new Array<number>(length).fill(0);
  }

  protected override willUpdate(changed: PropertyValues<this>): void {
    const { feed } = this.listing;
    if (changed.has('listing') && changed.get('listing')?.feed !== feed) {
      this.scroller?.scrollTo(0, 0);
      this.cursor = undefined;
    }
    if (!this.scroller?.scrollTop || (feed.summary?.count ?? 0) < this.count) this.catchUp();
  }

  protected override updated(): void {
    this.wantRows();
    const record = this.cursor?.awaitsSelection ? this.listing.feed.at(this.cursor.place) : undefined;
    if (!record || !this.cursor) return;
    this.cursor.awaitsSelection = false;
    this.listing.select(record);
  }

  private wantRows(): void {
    const { first, last } = this.range;
    const oldest = this.listing.feed.at(this.placeOf(last));
    if (oldest && !isSameDay(oldest.time, Date.now())) this.classList.add('dated');
    this.listing.feed.want(this.placeOf(Math.max(0, last)), Math.max(0, this.placeOf(Math.max(0, first))));
  }

  override render() {
    const fresh = (this.listing.feed.summary?.count ?? 0) - this.count;
    const active = this.cursor && this.placeOf(this.cursor.place);
    const isDrawn = active !== undefined && active >= this.range.first && active <= this.range.last;
    return html`
      <div class="row columns" aria-hidden="true">
        <span>Time</span><span class="event">Event</span><span>About</span> <span class="result">Result</span
        ><span class="task">Task</span><span class="actor">Run</span>
      </div>
      <div
        class="rows"
        role="listbox"
        aria-label="Records, newest first"
        aria-activedescendant=${isDrawn ? `place-${this.placeOf(active)}` : nothing}
        tabindex="0"
        @keydown=${this.onKey}
        @scroll=${() => fresh > 0 && this.scroller?.scrollTop === 0 && this.requestUpdate()}
        @rangeChanged=${({ first, last }: RangeChangedEvent) => {
          this.range = { first, last };
          if (this.cursor) this.requestUpdate();
          else this.wantRows();
        }}
      >
        ${virtualize({ scroller: true, layout, items: this.rows, keyFunction: (_, index) => index, renderItem: (_, index) => this.row(index) })}
      </div>
      ${
        fresh > 0
          ? html`<vscode-button class="fresh" icon="arrow-up" @click=${() => this.scroller?.scrollTo(0, 0)}>
              ${counted(fresh, 'new record')}
            </vscode-button>`
          : nothing
      }
    `;
  }

  private row(index: number) {
    const place = this.placeOf(index);
    const record = place < 0 ? undefined : this.listing.feed.at(place);
    return html`<div
      id="place-${place}"
      class="row ${record && wordsFor(record).tone === 'alarm' ? 'alarming' : ''}"
      role="option"
      aria-selected=${record !== undefined && record.seq === this.listing.seq}
      aria-posinset=${index + 1}
      aria-setsize=${this.rows.length}
      @click=${() => void this.goTo(place)}
    >
      ${guard([record], () => (record ? cells(record) : html`<span class="unseen">Loading</span>`))}
    </div>`;
  }

  private readonly onKey = (event: KeyboardEvent) => {
    const page = Math.floor((this.scroller?.clientHeight ?? 0) / rowHeight) - 1;
    const moves: Partial<Record<string, number>> = {
      ...{ ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page },
      ...{ End: Infinity, Home: -Infinity, Enter: 0, ' ': 0 },
    };
    const move = moves[event.key];
    if (move === undefined || event.ctrlKey || event.metaKey || event.altKey || this.count === 0) return;
    event.preventDefault();
    if (event.key === 'Home') this.catchUp();
    const top = Math.ceil((this.scroller?.scrollTop ?? 0) / rowHeight);
    const from = this.cursor ? this.placeOf(this.cursor.place) : top - (move === 1 ? 1 : 0);
    void this.goTo(this.placeOf(Math.max(0, Math.min(from + move, this.rows.length - 1))));
  };
}

function cells(record: LogRecord) {
  const { icon: name, tone, title, about, result } = wordsFor(record);
  const flag = (codicon: string, label: string, list?: unknown[]) =>
    list?.length
      ? html`<span class="codicon codicon-${codicon}" role="img" aria-label=${label} title=${label}></span>`
      : nothing;
  return html`
    <span class="cut quiet time"> ${moment(record.time)} </span>
    <span class="event"
      ><span class="tone-${tone}" title=${title}>${icon(name)}</span><span class="cut">${title}</span></span
    >
    <span class="about">
      <span class="cut">${line(about)}</span>
      ${flag('edit', 'Corrected', record.corrections)}${flag('pinned', 'On hold', record.holds)}${flag('trash', 'Has erased parts', record.erased)}
    </span>
    <span class="cut quiet result">${line(result)}</span>
    <span class="cut quiet task">${line(textOf(record.task))}</span>
    <span class="cut quiet actor">${line(textOf(record.actor))}</span>
  `;
}

customElements.define('curfew-list', List);

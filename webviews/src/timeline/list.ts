import type { RangeChangedEvent } from '@lit-labs/virtualizer';
import { FlowLayout } from '@lit-labs/virtualizer/layouts/flow.js';
import { virtualize } from '@lit-labs/virtualizer/virtualize.js';
import { html, nothing, type PropertyValues } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { PageElement } from '../parts';
import { cells, columnHeads, rowClass } from './cells';
import type { Query } from './query';
import { hasRecord, type Row } from './rows';
import { isSameDay } from './time';
import { counted } from './words';

/** Draws some ten rows beyond each edge, not 1,000 pixels: the virtualizer's work grows with the square of the rows. */
class NearLayout extends FlowLayout {
  protected override _overhang = 220;
}
const layout = { type: NearLayout };

export interface Listing {
  /** Newest first. */
  rows: Row[];
  /** What the rows answer. With another, the list starts again from the top. */
  query: Query;
  /** The selected record. */
  seq?: number;
  select: (row: Row) => void;
  revealedText: (row: Row) => string | undefined;
}

/** Once scrolled it stays still, and says how many rows have come since. */
export class List extends PageElement {
  static override properties = { listing: { attribute: false } };
  declare listing: Listing;
  /** The listing's rows, less those that came after the person scrolled. */
  private rows: Row[] = [];
  /** All that the virtualizer is given. It lays everything out again for each new list. */
  private places: number[] = [];
  private range = { first: 0, last: 0 };

  private get scroller(): HTMLElement | null {
    return this.querySelector('.rows');
  }

  /** Rows take two lines in a narrow tab. */
  private get rowHeight(): number {
    return parseInt(getComputedStyle(this).getPropertyValue('--row-height'));
  }

  private indexOf(seq: number | undefined): number {
    return seq === undefined ? -1 : this.rows.findIndex((row) => hasRecord(row, seq));
  }

  /** Takes the keyboard, on the selected row or else the first. */
  enter(): void {
    this.scroller?.focus();
    this.goTo(Math.max(0, this.indexOf(this.listing.seq)));
  }

  /** Scrolls to the record's row, if the list has it. */
  async scrollToRecord(seq: number): Promise<void> {
    if (this.indexOf(seq) < 0) this.take(this.listing.rows);
    this.requestUpdate();
    await this.updateComplete;
    this.scrollToIndex(this.indexOf(seq));
  }

  private goTo(index: number): void {
    const row = this.rows[index];
    if (row) this.listing.select(row);
    this.scrollToIndex(index);
  }

  private scrollToIndex(index: number): void {
    const { scroller, rowHeight } = this;
    if (!scroller || index < 0) return;
    const top = index * rowHeight;
    scroller.scrollTop = Math.max(top + rowHeight - scroller.clientHeight, Math.min(scroller.scrollTop, top));
  }

  /** In a narrow tab the detail pane opens over the foot of the list, where the selected row may be. */
  protected override firstUpdated(): void {
    let height = this.clientHeight;
    new ResizeObserver(() => {
      if (this.clientHeight < height) this.scrollToIndex(this.indexOf(this.listing.seq));
      height = this.clientHeight;
    }).observe(this);
  }

  private take(rows: Row[]): void {
    this.rows = rows;
    if (rows.length !== this.places.length) this.places = new Array<number>(rows.length).fill(0);
    const oldest = rows.at(-1);
    this.classList.toggle('dated', oldest !== undefined && !isSameDay(oldest.time, Date.now()));
  }

  protected override willUpdate(changed: PropertyValues<this>): void {
    const { rows, query } = this.listing;
    const before = changed.get('listing');
    if (before && before.query !== query) this.scroller?.scrollTo(0, 0);
    const top = this.scroller?.scrollTop ? (this.rows[0]?.seq ?? Infinity) : Infinity;
    const fresh = rows.findIndex(({ seq }) => seq <= top);
    this.take(fresh > 0 ? rows.slice(fresh) : rows);
  }

  override render() {
    const fresh = this.listing.rows.length - this.rows.length;
    const active = this.indexOf(this.listing.seq);
    const isDrawn = active >= Math.max(0, this.range.first) && active <= this.range.last;
    return html`
      <div class="row columns" aria-hidden="true">${columnHeads}</div>
      <div
        class="rows"
        role="listbox"
        aria-label="Records, newest first"
        aria-activedescendant=${isDrawn ? `row-${active}` : nothing}
        tabindex="0"
        @keydown=${this.onKey}
        @scroll=${() => fresh > 0 && this.scroller?.scrollTop === 0 && this.requestUpdate()}
        @rangeChanged=${({ first, last }: RangeChangedEvent) => {
          this.range = { first, last };
          if (active >= 0) this.requestUpdate();
        }}
      >
        ${virtualize({ scroller: true, layout, items: this.places, keyFunction: (_, index) => index, renderItem: (_, index) => this.row(index) })}
      </div>
      ${
        fresh > 0
          ? html`<vscode-button class="fresh" icon="arrow-up" @click=${() => this.scroller?.scrollTo(0, 0)}>
              ${counted(fresh, 'new row')}
            </vscode-button>`
          : nothing
      }
    `;
  }

  private row(index: number) {
    const {
      seq,
      query: { isRaw },
      revealedText,
    } = this.listing;
    const row = this.rows[index];
    const revealed = row && revealedText(row);
    return html`<div
      id="row-${index}"
      class="row ${guard([row, isRaw], () => row && rowClass(row, isRaw))}"
      role="option"
      aria-selected=${row !== undefined && hasRecord(row, seq)}
      aria-posinset=${index + 1}
      aria-setsize=${this.rows.length}
      @click=${() => this.goTo(index)}
    >
      ${guard([row, isRaw, revealed], () => row && cells(row, isRaw, revealed))}
    </div>`;
  }

  private readonly onKey = (event: KeyboardEvent) => {
    const { rowHeight } = this;
    const page = Math.floor((this.scroller?.clientHeight ?? 0) / rowHeight) - 1;
    const moves: Partial<Record<string, number>> = {
      ...{ ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page },
      ...{ End: Infinity, Home: -Infinity, Enter: 0, ' ': 0 },
    };
    const move = moves[event.key];
    if (move === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.key === 'Home') this.take(this.listing.rows);
    const top = Math.ceil((this.scroller?.scrollTop ?? 0) / rowHeight);
    const selected = this.indexOf(this.listing.seq);
    const from = selected >= 0 ? selected : top - (move === 1 ? 1 : 0);
    this.goTo(Math.max(0, Math.min(from + move, this.rows.length - 1)));
  };
}

customElements.define('curfew-list', List);

import '@vscode-elements/elements/dist/vscode-button/index.js';
import '@vscode-elements/elements/dist/vscode-option/index.js';
import '@vscode-elements/elements/dist/vscode-single-select/index.js';
import '@vscode-elements/elements/dist/vscode-textfield/index.js';
import '@vscode-elements/elements/dist/vscode-toolbar-button/index.js';
import './list';
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { PageElement, useStyles } from '../parts';
import { detailPane } from './detail';
import type { View } from './feed';
import { pictureSection } from './lanes';
import type { List, Listing } from './list';
import { alerts, bannerBar, listFooter, otherLedgers, readingLine } from './notices';
import { term } from './query';
import { cutOf } from './reading';
import { rawRows } from './rows';
import { TimelineState } from './state';
import { base } from './styles/base';
import { detail as detailStyles } from './styles/detail';
import { list } from './styles/list';
import { page } from './styles/page';
import { picture } from './styles/picture';
import { isOpen } from './time';
import { toolbar } from './toolbar';

class TimelinePage extends PageElement {
  private readonly state = new TimelineState(() => this.requestUpdate());

  constructor() {
    super();
    useStyles(base, page, picture, list, detailStyles);
    setInterval(() => this.state.feed.view?.lanes.some(isOpen) && this.requestUpdate(), 1000);
    window.addEventListener('keydown', (event) => this.onKey(event));
  }

  private get list(): List | null {
    return this.querySelector('curfew-list');
  }

  private focusOn(selector: string): void {
    this.querySelector<HTMLElement>(selector)?.focus();
  }

  private onKey({ key, ctrlKey, metaKey, target }: KeyboardEvent): void {
    const { inspector, filters } = this.state;
    if (key === 'f' && (ctrlKey || metaKey)) this.focusOn('vscode-textfield');
    if (key !== 'Escape' || (target as Element).localName === 'vscode-single-select') return;
    if (inspector.seq === undefined) this.state.change({ picked: filters.picked.slice(0, -1) });
    else this.close();
  }

  private close(): void {
    this.state.select(undefined);
    this.focusOn('.rows');
  }

  override render() {
    const { state } = this;
    const { view } = state;
    return html`<main aria-busy=${state.isBusy}>
      <h1 class="unseen">Timeline</h1>
      ${bannerBar(state)} ${toolbar(state, () => this.list?.enter())} ${alerts(state)}
      ${view && readingLine(state, view)} ${otherLedgers(state)}
      ${view ? [this.picture(view), this.records(view)] : nothing}
    </main>`;
  }

  /** Redrawn for a new view or selection, or each second, and not for each key that is typed. */
  private picture(view: View) {
    const { state } = this;
    const { detail } = state.inspector;
    const second = view.lanes.some(isOpen) ? Math.floor(Date.now() / 1000) : 0;
    return guard([view, detail, second], () =>
      pictureSection(state.feed, view, {
        seqs: detail ? [detail.record, ...detail.call].map(({ seq }) => seq) : [],
        pickSpan: ({ from, to }) =>
          state.change({ picked: [...state.filters.picked, { since: from, until: to }] }),
        pickGrant: (grant) => state.change({ search: term('grant', grant) }),
        pickRecord: (seq) => {
          state.select(seq);
          void this.list?.scrollToRecord(seq);
        },
      }),
    );
  }

  private records(view: View) {
    const { state } = this;
    const { query } = view;
    const listing: Listing = {
      rows: query.isRaw ? rawRows(view.rows) : view.rows,
      query,
      seq: state.inspector.seq,
      select: ({ lead }) => state.select(lead.seq),
      revealedText: (row) => state.revealed.textOf(row),
    };
    const empty = html`<p class="empty quiet">
      ${view.isEarly ? 'Searching…' : `No row matches. ${cutOf(view) ?? ''}`}
    </p>`;
    return html`<section class="records" aria-label="Records">
      <div class="listing">
        ${view.rows.length > 0 ? html`<curfew-list .listing=${listing}></curfew-list>` : empty}
        ${listFooter(state, view)}
      </div>
      ${detailPane(state, { close: () => this.close(), keepFocus: () => this.focusOn('aside .body') })}
    </section>`;
  }
}

customElements.define('curfew-timeline', TimelinePage);

import '@vscode-elements/elements/dist/vscode-button/index.js';
import '@vscode-elements/elements/dist/vscode-option/index.js';
import '@vscode-elements/elements/dist/vscode-single-select/index.js';
import '@vscode-elements/elements/dist/vscode-textfield/index.js';
import '@vscode-elements/elements/dist/vscode-toolbar-button/index.js';
import './list';
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { Banner, Summary, TimelineAction } from '../../../server/src/features/timeline/protocol/page';
import { messageOf } from '../../../server/src/protocol/errors';
import { joined } from '../../../server/src/words/text';
import { icon, link, literal, PageElement, tool, useStyles } from '../parts';
import { detailPane } from './detail';
import { connectToExtension, Feed, type Notice } from './feed';
import { filterControls, type Filters, isFiltered, noFilters, queryOf, term } from './filters';
import { Inspector } from './inspector';
import { pictureSection } from './lanes';
import { type List, type Listing, mostRows } from './list';
import { base } from './styles/base';
import { detail as detailStyles } from './styles/detail';
import { list } from './styles/list';
import { page } from './styles/page';
import { picture } from './styles/picture';
import { isOpen } from './time';
import { counted, number } from './words';

const typingMs = 250;
const bannerIcons = { good: 'verified', plain: 'info', warning: 'warning', error: 'error' };

class TimelinePage extends PageElement {
  private readonly ask = connectToExtension((notice) => this.onNotice(notice));
  private banner?: Banner;
  private filters = noFilters;
  private typing?: ReturnType<typeof setTimeout>;
  /** The feed of the latest query, and the one that is shown, which stays until the other has something to show. */
  private feed = this.newFeed();
  private shown = this.feed;
  private readonly inspector = new Inspector(this.ask, () => this.requestUpdate());
  private problem?: string;

  constructor() {
    super();
    useStyles(base, page, picture, list, detailStyles);
    setInterval(() => this.shown.summary?.lanes.some(isOpen) && this.requestUpdate(), 1000);
    window.addEventListener('keydown', (event) => this.onKey(event));
  }

  private onNotice(notice: Notice): void {
    if (notice.is === 'banner') this.banner = notice.banner;
    if (notice.is === 'search') this.change({ ...noFilters, search: notice.search });
    if (notice.is === 'change') {
      this.feed.refresh();
      this.inspector.refresh();
    }
    this.requestUpdate();
  }

  private onKey({ key, ctrlKey, metaKey, target }: KeyboardEvent): void {
    if (key === 'f' && (ctrlKey || metaKey)) this.querySelector('vscode-textfield')?.focus();
    if (key !== 'Escape' || (target as Element).localName === 'vscode-single-select') return;
    if (this.inspector.seq === undefined) this.change({ picked: this.filters.picked.slice(0, -1) });
    else this.close();
  }

  private newFeed(): Feed {
    const feed: Feed = new Feed(queryOf(this.filters), this.ask, () => {
      if (feed === this.feed && feed.summary) this.shown = feed;
      this.requestUpdate();
    });
    return feed;
  }

  private readonly change = (change: Partial<Filters>, isTyped = false) => {
    this.filters = { ...this.filters, ...change };
    this.requestUpdate();
    clearTimeout(this.typing);
    if (isTyped) this.typing = setTimeout(() => this.change({}), typingMs);
    else if (JSON.stringify(queryOf(this.filters)) !== JSON.stringify(this.feed.query))
      this.feed = this.newFeed();
  };

  /** Asks, and shows why if there is no answer. */
  private run(work: () => Promise<unknown>): void {
    void work()
      .then(() => undefined, messageOf)
      .then((problem) => {
        this.problem = problem;
        this.requestUpdate();
      });
  }

  private close(): void {
    this.inspector.select(undefined);
    this.querySelector<HTMLElement>('.rows')?.focus();
  }

  private act(action: TimelineAction, seq?: number): void {
    this.run(() => this.ask({ ask: 'act', action, query: this.shown.query, seq }));
  }

  override render() {
    const { summary } = this.shown;
    const problem = this.feed.problem ?? this.inspector.problem ?? this.problem;
    return html`<main aria-busy=${!this.feed.summary && !problem}>
      <h1 class="unseen">Timeline</h1>
      ${this.bannerBar()}
      <div class="toolbar" role="search">
        ${filterControls(this.filters, this.change)}
        <span class="tools">
          ${tool('pinned', 'Hold These Records…', () => this.act('hold'))}
          ${tool('export', 'Export These Records…', () => this.act('export'))}
        </span>
      </div>
      <div role="alert">
        ${problem && html`<p class="banner error">${icon('error')}${literal(problem)}</p>`}
      </div>
      ${summary ? [this.picture(summary), this.records(summary)] : nothing}
    </main>`;
  }

  private bannerBar() {
    const { tone = 'plain', text = '', button } = this.banner ?? {};
    const act = () => button && this.act(button.action);
    return html`<div class="banner ${tone}" role="status">
      <span class="tone-${tone}">${icon(bannerIcons[tone])}</span>${literal(text)}
      ${button && (tone === 'error' ? html`<vscode-button @click=${act}>${button.label}</vscode-button>` : link(button.label, act))}
    </div>`;
  }

  /** Redrawn for a new summary or selection, or each second, and not for each page of a scroll. */
  private picture(summary: Summary) {
    const { shown: feed, inspector } = this;
    const second = summary.lanes.some(isOpen) ? Math.floor(Date.now() / 1000) : 0;
    return guard([summary, inspector.seq, second], () =>
      pictureSection(feed, summary, {
        seq: inspector.seq,
        pickSpan: ({ from, to }) =>
          this.change({ picked: [...this.filters.picked, { since: from, until: to }] }),
        pickGrant: (grant) => this.change({ search: term('grant', grant) }),
        pickRecord: (seq) => {
          inspector.select(seq);
          this.run(async () => {
            const place = await this.ask({ ask: 'place', query: feed.query, seq });
            if (place !== null) await this.querySelector<List>('curfew-list')?.goTo(place);
          });
        },
      }),
    );
  }

  private records({ count, searched }: Summary) {
    const { shown: feed } = this;
    const { seq, detail, revealed } = this.inspector;
    const listing: Listing = { feed, seq, select: (record) => this.inspector.select(record.seq) };
    const limit =
      searched === undefined
        ? undefined
        : `Words were looked for in the newest ${number(searched)}. Pick a range to look further back.`;
    const tally = joined(
      counted(count, 'record'),
      count > mostRows && `The newest ${number(mostRows)} are listed`,
      limit,
    );
    return html`<section class="records" aria-label="Records">
      <div class="listing">
        ${count > 0 ? html`<curfew-list .listing=${listing}></curfew-list>` : html`<p class="empty quiet">No record matches.</p>`}
        <footer>
          <span class="quiet tally">${tally}</span>
          ${isFiltered(feed.query) ? link('Clear Filters', () => this.change(noFilters)) : nothing}
        </footer>
      </div>
      ${
        detail &&
        detailPane({
          detail,
          revealed,
          reveal: () =>
            this.run(async () => {
              await this.inspector.reveal();
              this.querySelector<HTMLElement>('aside .body')?.focus();
            }),
          act: (action) => this.act(action, detail.record.seq),
          searchFor: (field, value) => this.change({ ...noFilters, search: term(field, value) }),
          close: () => this.close(),
        })
      }
    </section>`;
  }
}

customElements.define('curfew-timeline', TimelinePage);

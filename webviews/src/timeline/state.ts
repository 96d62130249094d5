import type { Banner, TimelineAction } from '../../../server/src/features/timeline/protocol/page';
import { isCurfewError, messageOf } from '../../../server/src/protocol/errors';
import type { EarlierLedger, LogRecord } from '../../../server/src/protocol/methods/log';
import { vsCodeApi } from '../parts';
import { Feed, shownRows, type View } from './feed';
import { connectToExtension, type Notice } from './host';
import { Inspector } from './inspector';
import { type Filters, noFilters, type Query, queryOf, term } from './query';
import { Revealed } from './revealed';
import { hasRecord } from './rows';

const typingMs = 250;

/** What the page knows, and what a person can do to it. Only the filters outlast a reload. */
export class TimelineState {
  private readonly host = connectToExtension((notice) => this.onNotice(notice));
  readonly revealed = new Revealed(this.host.broker);
  readonly feed = new Feed(this.host.broker, this.revealed, () => this.onView());
  readonly inspector = new Inspector(this.host.broker, () => this.changed());
  banner?: Banner;
  ledgers: EarlierLedger[] = [];
  filters = noFilters;
  private ledgersRead?: Promise<void>;
  /** The filters that the feed was last given, as JSON. */
  private applied?: string;
  private typing?: ReturnType<typeof setTimeout>;
  /** Why the search cannot be read. */
  private searchProblem?: string;
  private actionProblem?: string;
  /** The last query whose rows were all read. */
  private answered?: Query;
  /** The search came from the sidebar, which does not know which ledger has its records. */
  private isSeeking = false;

  constructor(private readonly changed: () => void) {
    // "Last hour" that was chosen yesterday still means the last hour.
    this.change({ ...(vsCodeApi().getState() ?? {}), chosenAt: Date.now() });
    this.readLedgers();
  }

  get problem(): string | undefined {
    return this.searchProblem ?? this.actionProblem ?? this.feed.problem ?? this.inspector.problem;
  }

  /** The rows of an earlier search must not pass for those of one that cannot be read. */
  get view(): View | undefined {
    return this.searchProblem === undefined ? this.feed.view : undefined;
  }

  get isBusy(): boolean {
    return this.typing !== undefined || (this.feed.isBusy && this.problem === undefined);
  }

  /** A typed change is applied after a pause. */
  change(change: Partial<Filters>, isTyped = false): void {
    const { ledger } = this.filters;
    this.filters = { ...this.filters, ...change };
    if (this.filters.ledger !== ledger) this.inspector.select(undefined);
    clearTimeout(this.typing);
    this.typing = isTyped ? setTimeout(() => this.change({}), typingMs) : undefined;
    if (!isTyped && JSON.stringify(this.filters) !== this.applied) this.apply();
    this.changed();
  }

  /** Drops the other filters, and stays in the ledger that is on show. */
  searchFor(field: string | undefined, value: string): void {
    this.change({ ...noFilters, search: term(field, value) });
  }

  select(seq: number | undefined): void {
    this.inspector.select(seq, this.feed.view?.query.ledger);
  }

  /** With no record, it is about the rows on show. */
  act(action: TimelineAction, seq?: number): void {
    const { view } = this;
    const rows = view && seq === undefined ? shownRows(view) : undefined;
    void this.attempt(() => this.host.act({ action, seq, rows, ledger: view?.query.ledger }));
  }

  reveal(records: LogRecord[]): Promise<void> {
    return this.attempt(async () => {
      await this.revealed.reveal(records, this.feed.view?.query.ledger);
      // A word may be in what has been revealed.
      this.feed.refresh();
    });
  }

  hide(): void {
    this.revealed.hide();
    this.inspector.showTranscripts(false);
    this.feed.refresh();
    this.changed();
  }

  private apply(): void {
    this.applied = JSON.stringify(vsCodeApi().setState(this.filters));
    this.actionProblem = this.searchProblem = undefined;
    this.isSeeking = false;
    try {
      this.feed.show(queryOf(this.filters, Date.now()));
    } catch (error) {
      this.searchProblem = `${messageOf(error)} ${(isCurfewError(error) && error.hint) || ''}`.trim();
    }
  }

  private onView(): void {
    const { view, isBusy } = this.feed;
    if (view && !isBusy && view.query !== this.answered) {
      this.answered = view.query;
      if (!view.rows.some((row) => hasRecord(row, this.inspector.seq))) this.select(undefined);
      if (this.isSeeking && view.rows.length === 0) void this.seekFurther(view.query);
    }
    this.changed();
  }

  /** Moves to the next older ledger, and after the oldest back to the current one. */
  private async seekFurther({ ledger }: Query): Promise<void> {
    await this.ledgersRead;
    if (!this.isSeeking) return;
    const names = this.ledgers.flatMap(({ name, missing }) => (missing ? [] : name));
    const older = names[(ledger === undefined ? names.length : names.indexOf(ledger)) - 1];
    this.change({ ledger: older });
    this.isSeeking = older !== undefined;
  }

  private onNotice(notice: Notice): void {
    if (notice.is === 'banner') this.banner = notice.banner;
    if (notice.is === 'search') {
      this.change({ ...noFilters, ledger: undefined, search: term(notice.field, notice.value) });
      this.isSeeking = true;
      this.answered = undefined;
      this.feed.refresh();
    }
    if (notice.is === 'reconnected') {
      this.feed.reset();
      this.select(undefined);
      this.readLedgers();
    }
    if (notice.is === 'change') {
      this.feed.refresh();
      this.inspector.refresh();
    }
    this.changed();
  }

  private readLedgers(): void {
    this.ledgersRead = this.attempt(async () => {
      this.ledgers = (await this.host.broker.request('log/ledgers', {})).ledgers;
    });
  }

  private async attempt(work: () => Promise<unknown>): Promise<void> {
    this.actionProblem = await work().then(() => undefined, messageOf);
    this.changed();
  }
}

import * as vscode from 'vscode';
import {
  type ActionRequest,
  FromTimeline,
  type TimelineAction,
  type TimelineQuestion,
  type ToTimeline,
} from '../../../server/src/features/timeline/protocol/page';
import { isCurfewError } from '../../../server/src/protocol/errors';
import type { Broker } from '../broker/broker';
import { troubles } from '../broker/state';
import { correctRecord } from '../evidence/correct';
import { exportRecords } from '../evidence/export';
import { placeHold } from '../evidence/holds';
import { fieldOfRow, recordAt, scopesOfRecord, scopesOfShown } from '../evidence/scopes';
import { attempt, keyOf } from '../ui/commands';
import { Page } from '../ui/page';
import { errorText } from '../ui/text';
import { bannerOf } from './banner';

/** Under a busy agent, the page reads again no more often than this. */
const gatherMs = 200;

type Search = Extract<ToTimeline, { is: 'search' }>;

/** A window has one timeline. */
export function timelineCommands(extension: vscode.Uri, broker: Broker) {
  let open: TimelineTab | undefined;
  const create = (restored?: vscode.WebviewPanel) => {
    const tab = (open = new TimelineTab(extension, broker, restored));
    tab.page.panel.onDidDispose(() => (open = undefined));
    return tab;
  };
  return {
    /** Run on a sidebar row, or with an id or a name, it searches for that. */
    openTimeline(row: unknown) {
      open?.page.panel.reveal();
      const [tab, value] = [open ?? create(), keyOf(row)];
      if (value !== undefined) tab.search({ is: 'search', field: fieldOfRow(row), value });
    },
    /** VS Code restores a tab only when it comes into view, and by then another may be open. */
    restoreTimeline(panel: vscode.WebviewPanel) {
      if (!open) create(panel);
      else {
        panel.dispose();
        open.page.panel.reveal();
      }
    },
  };
}

/** Passes the page's questions to the broker, and tells it when to ask again. */
class TimelineTab {
  readonly page: Page<ToTimeline, FromTimeline>;
  private isReady = false;
  private firstSearch?: Search;
  private isVisible = true;
  private gathering?: NodeJS.Timeout;

  constructor(
    extension: vscode.Uri,
    private readonly broker: Broker,
    restored?: vscode.WebviewPanel,
  ) {
    this.page = new Page(extension, {
      name: 'timeline',
      title: 'Curfew Timeline',
      element: 'curfew-timeline',
      messages: FromTimeline,
      restored,
      onReady: () => {
        this.isReady = true;
        this.showBanner();
        if (this.firstSearch) this.search(this.firstSearch);
        this.firstSearch = undefined;
      },
      onMessage: ({ id, question }) =>
        void this.answer(question).then(
          (answer) => this.page.post({ is: 'answer', id, answer }),
          (error: unknown) => {
            const reason = isCurfewError(error) ? error.reason : 'internal';
            this.page.post({ is: 'failure', id, reason, message: errorText(error) });
          },
        ),
    });
    const watching = vscode.Disposable.from(
      broker.onDidChange(() => this.showBanner()),
      broker.onNotification('log/grew', () => this.changed()),
      broker.onDidChangeState((state) => state === 'ready' && this.page.post({ is: 'reconnected' })),
      this.page.panel.onDidChangeViewState(({ webviewPanel: { visible } }) => {
        if (visible && !this.isVisible) this.changed();
        this.isVisible = visible;
      }),
    );
    this.page.panel.onDidDispose(() => void watching.dispose());
  }

  search(search: Search): void {
    if (this.isReady) this.page.post(search);
    else this.firstSearch = search;
  }

  private showBanner(): void {
    this.page.post({ is: 'banner', banner: bannerOf(this.broker.state, this.broker.overview, Date.now()) });
  }

  /** A tab that is out of sight costs the broker nothing. */
  private changed(): void {
    this.gathering ??= setTimeout(() => {
      this.gathering = undefined;
      if (this.isVisible) this.page.post({ is: 'change' });
    }, gatherMs);
  }

  private answer(question: TimelineQuestion): Promise<unknown> {
    // The broker checks the parameters.
    if (question.ask === 'broker') return this.broker.request(question.method, question.params);
    return attempt(() => this.act(question));
  }

  private async act({ action, ledger, seq, rows }: ActionRequest): Promise<void> {
    const { broker } = this;
    const { state } = broker;
    const record = seq === undefined ? undefined : await recordAt(broker, seq, ledger);
    const scopes = (use: 'hold' | 'export') =>
      record
        ? scopesOfRecord(record, use === 'export' ? ledger : undefined)
        : rows
          ? scopesOfShown(rows, use)
          : [];
    const run = (command: string, argument?: unknown) => vscode.commands.executeCommand(command, argument);
    const flows: Record<TimelineAction, () => unknown> = {
      export: () => exportRecords(broker, scopes('export')),
      hold: () => placeHold(broker, scopes('hold')),
      correct: () => record && correctRecord(broker, record),
      openClosure: () => run('curfew.openClosure', record?.grant),
      openReport: () =>
        run('curfew.openReport', record?.task ?? (rows?.tasks.length === 1 ? rows.tasks[0] : undefined)),
      stop: () => run('curfew.emergencyStop'),
      resume: () => run('curfew.resume'),
      verify: () => broker.request('audit/verify', {}),
      succeed: () => run('curfew.succeed'),
      reconnect: () => state !== 'ready' && state !== 'connecting' && run(troubles[state].command),
    };
    await flows[action]();
  }
}

import * as vscode from 'vscode';
import {
  FromTimeline,
  type TimelineAction,
  type TimelineQuery,
  type TimelineQuestion,
  type ToTimeline,
} from '../../../server/src/features/timeline/protocol/page';
import { invalid } from '../../../server/src/protocol/errors';
import type { Broker } from '../broker/broker';
import { troubles } from '../broker/state';
import { correctRecord } from '../evidence/correct';
import { exportRecords } from '../evidence/export';
import { placeHold } from '../evidence/holds';
import { type RecordChoice, scopesOfRecord } from '../evidence/scopes';
import { attempt, keyOf } from '../ui/commands';
import { Page } from '../ui/page';
import { explain } from '../ui/text';
import { detailOf, recordAt, summaryOf } from './answers';
import { bannerOf } from './banner';
import { find, type Matches } from './matches';

/** Under a busy agent, the page reads again no more often than this. */
const gatherMs = 200;

/** A window has one timeline. Run on a sidebar row, or with a grant or task, the command searches for that. */
export function timelineCommands(extension: vscode.Uri, broker: Broker) {
  let open: TimelineTab | undefined;
  return {
    openTimeline(row: unknown) {
      if (open) open.page.panel.reveal();
      else {
        open = new TimelineTab(extension, broker);
        open.page.panel.onDidDispose(() => (open = undefined));
      }
      const key = keyOf(row);
      if (key !== undefined) open.search(/[\s":]/.test(key) ? JSON.stringify(key) : key);
    },
  };
}

/** Answers the page's questions from the broker, and tells it when to ask again. */
class TimelineTab {
  readonly page: Page<ToTimeline, FromTimeline>;
  /** For the query on show, and the one that is about to replace it. */
  private readonly found = new Map<string, Promise<Matches>>();
  private isReady = false;
  private firstSearch?: string;
  private isVisible = true;
  private gathering?: NodeJS.Timeout;

  constructor(
    extension: vscode.Uri,
    private readonly broker: Broker,
  ) {
    this.page = new Page(extension, {
      name: 'timeline',
      title: 'Curfew Timeline',
      element: 'curfew-timeline',
      messages: FromTimeline,
      onReady: () => {
        this.isReady = true;
        this.showBanner();
        if (this.firstSearch !== undefined) this.search(this.firstSearch);
      },
      onMessage: ({ id, question }) =>
        void this.answer(question).then(
          (answer) => this.page.post({ is: 'answer', id, answer }),
          (error: unknown) => this.page.post({ is: 'failure', id, message: explain(error) }),
        ),
    });
    const watching = vscode.Disposable.from(
      broker.onDidChange(() => this.showBanner()),
      broker.onNotification('log/grew', () => this.changed()),
      broker.onDidChangeState((state) => {
        this.found.clear();
        if (state === 'ready') this.changed();
      }),
      this.page.panel.onDidChangeViewState(({ webviewPanel: { visible } }) => {
        if (visible && !this.isVisible) this.changed();
        this.isVisible = visible;
      }),
    );
    this.page.panel.onDidDispose(() => void watching.dispose());
  }

  search(search: string): void {
    if (this.isReady) this.page.post({ is: 'search', search });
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

  private async answer(question: TimelineQuestion): Promise<unknown> {
    const { broker } = this;
    switch (question.ask) {
      case 'summary':
        return summaryOf(broker, await this.matches(question.query), question.lanes);
      case 'records':
        return (await this.matches(question.query)).records(question.place, question.limit);
      case 'place':
        return (await this.matches(question.query)).placeOf(question.seq);
      case 'detail':
        return detailOf(broker, question.seq);
      case 'reveal':
        return (await broker.request('log/reveal', { seqs: question.seqs })).records;
      case 'act':
        return this.act(question.action, question.query, question.seq);
    }
  }

  private matches(query: TimelineQuery): Promise<Matches> {
    const key = JSON.stringify(query);
    const matches = this.found.get(key) ?? find(this.broker, query);
    this.found.delete(key);
    this.found.set(key, matches);
    for (const old of [...this.found.keys()].slice(0, -3)) this.found.delete(old);
    matches.catch(() => this.found.delete(key));
    return matches;
  }

  private async act(action: TimelineAction, query: TimelineQuery, seq?: number): Promise<void> {
    const { broker } = this;
    const { state } = broker;
    const record = seq === undefined ? undefined : await recordAt(broker, seq);
    const scopes = async () => (record ? scopesOfRecord(record) : [scopeOf(await this.matches(query))]);
    const run = (command: string, argument?: unknown) => vscode.commands.executeCommand(command, argument);
    const flows: Record<TimelineAction, () => unknown> = {
      export: async () => exportRecords(broker, await scopes()),
      hold: async () => placeHold(broker, await scopes()),
      correct: () => record && correctRecord(broker, record),
      openClosure: () => run('curfew.openClosure', record?.grant),
      verify: () => broker.request('audit/verify', {}),
      succeed: () => run('curfew.succeed'),
      reconnect: () => state !== 'ready' && state !== 'connecting' && run(troubles[state].command),
    };
    await attempt(flows[action]);
  }
}

/** Neither an export nor a hold can select by words, so that is not passed over in silence. */
function scopeOf({ filter, words }: Matches): RecordChoice {
  if (words.length === 0) return { label: 'These records', selection: filter };
  throw invalid(
    `Records cannot be exported or held by a word such as “${words.join(' ')}”.`,
    'Search by task:, grant:, run:, target: or person:, or select a record.',
  );
}

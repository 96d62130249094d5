import * as vscode from 'vscode';
import { FromCard, type PendingRequest, type ToCard } from '../../../server/src/protocol/request';
import type { Narrowing } from '../../../server/src/protocol/terms';
import { cardOf } from '../../../server/src/words/card';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { Page } from '../ui/page';
import { explain, plain, settledBy } from '../ui/text';

/** Holds the one value that its page shows, and signs that. */
export class Card {
  private readonly page: Page<ToCard, FromCard>;
  private shown: ToCard;
  private busy = false;
  private latestNarrowing?: Narrowing;

  constructor(
    extension: vscode.Uri,
    private readonly broker: Broker,
    private readonly request: PendingRequest,
    private readonly replace?: () => Promise<void>,
  ) {
    this.shown = { request, revisable: replace !== undefined };
    this.page = new Page(extension, {
      name: 'card',
      title: `${request.kind === 'grant' ? 'Request' : 'Call'}: ${plain(cardOf(request).task)}`,
      element: 'curfew-card',
      messages: FromCard,
      onReady: () => this.update({}),
      onMessage: (message) =>
        void (message.do === 'describe' ? this.describe(message.narrowing) : this.act(message)),
    });
    const watching = broker.onDidChange(() => void this.checkStillWaiting());
    this.panel.onDidDispose(() => void watching.dispose());
    // Each message holds Approve back for a moment, which a card that comes to the front or moves needs.
    let wasVisible = true;
    let lastColumn = this.panel.viewColumn;
    this.panel.onDidChangeViewState(({ webviewPanel: { visible, viewColumn } }) => {
      const hasMoved = lastColumn !== undefined && viewColumn !== lastColumn;
      if (visible && (!wasVisible || hasMoved)) this.update({});
      wasVisible = visible;
      lastColumn = viewColumn;
    });
  }

  get panel(): vscode.WebviewPanel {
    return this.page.panel;
  }

  /** Only the broker's matcher knows what the other rules do once one is dropped or asks. */
  private async describe(narrowing: Narrowing): Promise<void> {
    this.latestNarrowing = narrowing;
    const change = await this.broker.request('request/show', { id: this.request.id, narrowing }).then(
      (request) => ({ request, narrowing, error: undefined }),
      (error: unknown) => failure(error),
    );
    if (this.latestNarrowing === narrowing) this.update(change);
  }

  private async act(message: Exclude<FromCard, { do: 'describe' }>): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    if (message.do === 'revise') await attempt(() => this.revise());
    else await this.decide(message);
    this.busy = false;
    await this.checkStillWaiting();
  }

  private async decide(message: Extract<FromCard, { do: 'approve' | 'deny' }>): Promise<void> {
    try {
      const approver = await this.broker.approver();
      if (message.do === 'approve') await approver.approve(this.request, message.narrowing);
      else await approver.deny(this.request, message.note);
      this.panel.dispose();
    } catch (error) {
      this.update(failure(error));
    }
  }

  private async revise(): Promise<void> {
    if (!this.replace) return;
    await this.replace();
    await this.decide({ do: 'deny', note: 'Drawn up again with another purpose.' });
  }

  private async checkStillWaiting(): Promise<void> {
    const { id } = this.request;
    const waiting = this.broker.overview?.requests;
    if (this.busy || this.shown.settled || !waiting || waiting.some((other) => other.id === id)) return;
    const settled = await this.broker.request('request/show', { id }).then(() => undefined, settledBy);
    if (settled) this.update({ settled, error: undefined });
  }

  private update(change: Partial<ToCard>): void {
    this.shown = { ...this.shown, ...change };
    this.page.post(this.shown);
  }
}

function failure(error: unknown): Partial<ToCard> {
  const settled = settledBy(error);
  return { settled, error: settled ? undefined : explain(error) };
}

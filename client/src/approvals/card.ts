import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { FromCard, type PendingRequest, type ToCard } from '../../../server/src/protocol/request';
import type { Narrowing } from '../../../server/src/protocol/terms';
import { cardOf } from '../../../server/src/words/card';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { Page } from '../ui/page';
import { errorText, plain } from '../ui/text';
import { decidedCard, settledBy } from './settled';

const widerId = (request: PendingRequest) => (request.kind === 'call' ? request.wider?.id : undefined);

/** Holds the one value that its page shows, and signs that. */
export class Card {
  private readonly page: Page<ToCard, FromCard>;
  private shown: ToCard;
  private busy = false;
  private latestNarrowing?: Narrowing;

  constructor(
    extension: vscode.Uri,
    private readonly broker: Broker,
    private request: PendingRequest,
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
    const refresh = () =>
      void Promise.all([this.checkStillWaiting(), this.checkTranscript(), this.checkWider()]);
    const watching = broker.onDidChange(refresh);
    this.panel.onDidDispose(() => void watching.dispose());
    refresh();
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
      (error: unknown) => this.afterFailure(error),
    );
    if (this.latestNarrowing === narrowing && !this.shown.settled) this.update(change);
  }

  private async act(message: Exclude<FromCard, { do: 'describe' }>): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    if (message.do === 'revise') await attempt(() => this.revise());
    else await this.decide(message);
    this.busy = false;
    await this.checkStillWaiting();
  }

  private async decide(message: Extract<FromCard, { do: 'approve' | 'add-rules' | 'deny' }>): Promise<void> {
    try {
      const approver = await this.broker.approver();
      if (message.do === 'deny') await approver.deny(this.request, message.note);
      else if (message.do === 'approve')
        await approver.approve(this.request, message.narrowing, { transcript: message.transcript });
      // The offer changed as the person clicked, and the page is about to show the new one.
      else if (widerId(this.request) !== message.wider) return;
      else await approver.approve(this.request, undefined, { addRules: true });
      this.panel.dispose();
    } catch (error) {
      this.update(await this.afterFailure(error));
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
    await this.broker.request('request/show', { id }).catch(async (error: unknown) => {
      if (settledBy(error)) this.update(await this.afterFailure(error));
    });
  }

  /** Another approval may start the task's transcript while this card is open. With no answer, nothing changes. */
  private async checkTranscript(): Promise<void> {
    const { kind, id: grant } = this.request;
    if (kind !== 'grant') return;
    const transcript = await this.broker.request('transcript/offer', { grant }).catch(() => undefined);
    if (transcript && !isDeepStrictEqual(transcript, this.shown.transcript)) this.update({ transcript });
  }

  /** If the grant is widened for another call while this card is open, this call's offer builds on that. */
  private async checkWider(): Promise<void> {
    if (widerId(this.request) === undefined) return;
    const request = await this.broker.request('request/show', { id: this.request.id }).catch(() => undefined);
    if (!request || this.busy || widerId(request) === widerId(this.request)) return;
    this.request = request;
    this.update({ request });
  }

  /** A request that no longer waits is shown as it was decided, or else as it was made: never with this card's changes. */
  private async afterFailure(error: unknown): Promise<Partial<ToCard>> {
    const { request } = this;
    const settled = settledBy(error);
    if (!settled) return { error: errorText(error) };
    const asMade = { request, narrowing: undefined, error: undefined, settled };
    if (request.kind === 'call') return asMade;
    const grant = await this.broker.request('grant/show', { grant: request.id }).catch(() => undefined);
    // A decision is on its way to the ledger, and the next change will bring it.
    if (grant?.state === 'pending') return {};
    return { ...asMade, ...(grant && decidedCard(request, grant)) };
  }

  private update(change: Partial<ToCard>): void {
    this.shown = { ...this.shown, ...change };
    this.page.post(this.shown);
  }
}

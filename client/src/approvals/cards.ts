import type * as vscode from 'vscode';
import type { PendingRequest } from '../../../server/src/protocol/request';
import type { Broker } from '../broker/broker';
import type { Card } from './card';

/** Draws up the request again with another purpose. */
type Revise = () => Promise<PendingRequest>;

/** The open approval cards, one for each request. */
export class Cards {
  private readonly open = new Map<string, Card>();

  constructor(
    private readonly extension: vscode.Uri,
    private readonly broker: Broker,
  ) {}

  async review(id: string): Promise<void> {
    await this.show(await this.broker.request('request/show', { id }));
  }

  async show(request: PendingRequest, revise?: Revise): Promise<void> {
    const { Card } = await import('../on-demand.main');
    const existing = this.open.get(request.id);
    if (existing) {
      existing.panel.reveal();
      return;
    }
    const replace = revise && (async () => this.show(await revise(), revise));
    const card = new Card(this.extension, this.broker, request, replace);
    this.open.set(request.id, card);
    card.panel.onDidDispose(() => this.open.delete(request.id));
  }
}

import * as vscode from 'vscode';
import type { PendingRequest } from '../../../server/src/protocol/request';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { tell } from '../ui/prompts';
import { settledBy } from '../ui/text';
import type { Cards } from './cards';
import { summarize } from './summary';

/** Requests that come within this of the first are announced together. */
const gatherMs = 400;
/** A request that follows one still waiting by less than this is part of its burst. */
const burstMs = 3000;
/** Always the same words, because VS Code merges notifications that are identical. */
const several = 'Several requests for access are waiting.';

/** Announces each request once in this window. Dismissing a notification decides nothing. */
export function announceRequests(broker: Broker, cards: Cards): vscode.Disposable {
  let announced = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  const fromAgents = () =>
    (broker.overview?.requests ?? []).filter((r) => r.kind === 'call' || !r.proposed_by);

  const announce = () => {
    timer = undefined;
    if (!broker.overview) return;
    const waiting = fromAgents();
    const fresh = waiting.filter(({ id }) => !announced.has(id));
    announced = new Set(waiting.map(({ id }) => id));
    const [first] = fresh;
    if (!first) return;
    const since = Date.parse(first.requested_at) - burstMs;
    const burst = waiting.filter((other) => fresh.includes(other) || Date.parse(other.requested_at) > since);
    const { person } = broker.overview;
    void attempt(() => (burst.length > 1 ? offerSeveral(broker) : offerOne(broker, cards, first, person)));
  };

  return broker.onDidChange(() => {
    if (fromAgents().some(({ id }) => !announced.has(id))) timer ??= setTimeout(announce, gatherMs);
  });
}

async function offerOne(broker: Broker, cards: Cards, request: PendingRequest, person: string) {
  const { text, whole } = summarize(request, person, Date.now());
  // `notification.acceptPrimaryAction` presses the first button, and an agent can run it. No command reaches the others.
  const buttons = ['Review', ...(whole ? ['Approve'] : []), 'Deny'];
  const choice = request.targets.some(({ production }) => production)
    ? await vscode.window.showWarningMessage(text, ...buttons)
    : await vscode.window.showInformationMessage(text, ...buttons);
  try {
    if (choice === 'Review') await cards.review(request.id);
    if (choice === 'Approve') await (await broker.approver()).approve(request);
    if (choice === 'Deny') await (await broker.approver()).deny(request);
  } catch (error) {
    const settled = settledBy(error);
    if (!settled) throw error;
    tell(settled);
  }
}

async function offerSeveral(broker: Broker) {
  const choice = await vscode.window.showWarningMessage(several, 'Review', 'Deny All');
  if (choice === 'Review') await vscode.commands.executeCommand('curfew.review');
  if (choice !== 'Deny All') return;
  const approver = await broker.approver();
  for (const request of (await broker.read()).requests) {
    await approver.deny(request).catch((error: unknown) => {
      if (!settledBy(error)) throw error;
    });
  }
}

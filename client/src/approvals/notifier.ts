import * as vscode from 'vscode';
import type { PendingRequest } from '../../../server/src/protocol/request';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { tell } from '../ui/prompts';
import type { Cards } from './cards';
import { DistinctTexts } from './distinct';
import { settledBy } from './settled';
import { summarize, summarizeSeveral } from './summary';

/** Requests that come within this of the first are announced together. */
const gatherMs = 400;
/** While an announced request waits, notifications are this far apart, so that a stream of requests makes few. */
const apartMs = 3000;

/** Announces each request once in this window. Dismissing a notification decides nothing. */
export function announceRequests(broker: Broker, cards: Cards): vscode.Disposable {
  const texts = new DistinctTexts();
  let announced = new Set<string>();
  let lastAt = -Infinity;
  let timer: NodeJS.Timeout | undefined;
  const fromAgents = () =>
    (broker.overview?.requests ?? []).filter((r) => r.kind === 'call' || !r.proposed_by);

  const announce = () => {
    timer = undefined;
    if (!broker.overview) return;
    const waiting = fromAgents();
    const fresh = waiting.filter(({ id }) => !announced.has(id));
    announced = new Set(waiting.map(({ id }) => id));
    const [first, second] = fresh;
    if (!first) return;
    lastAt = performance.now();
    const distinct = (text: string) => texts.take(text, () => fresh.some(({ id }) => announced.has(id)));
    if (second) void attempt(() => offerSeveral(broker, fresh, distinct(summarizeSeveral(fresh))));
    else {
      const { text, whole } = summarize(first, broker.overview.person, Date.now());
      void attempt(() => offerOne(broker, cards, first, { text: distinct(text), whole }));
    }
  };

  return broker.onDidChange(() => {
    const waiting = fromAgents();
    if (waiting.every(({ id }) => announced.has(id))) return;
    const pauseMs = waiting.some(({ id }) => announced.has(id)) ? lastAt + apartMs - performance.now() : 0;
    timer ??= setTimeout(announce, Math.max(gatherMs, pauseMs));
  });
}

function showRequests(requests: PendingRequest[], text: string, buttons: string[]) {
  return requests.some(({ targets }) => targets.some(({ production }) => production))
    ? vscode.window.showWarningMessage(text, ...buttons)
    : vscode.window.showInformationMessage(text, ...buttons);
}

async function offerOne(
  broker: Broker,
  cards: Cards,
  request: PendingRequest,
  { text, whole }: ReturnType<typeof summarize>,
) {
  // `notification.acceptPrimaryAction` presses the first button, and an agent can run it. No command reaches the others.
  const buttons = ['Review', ...(whole ? ['Approve'] : []), 'Deny'];
  const choice = await showRequests([request], text, buttons);
  try {
    if (choice === 'Review') await cards.review(request.id);
    if (choice === 'Approve') await (await broker.approver()).approve(request);
    if (choice === 'Deny') await (await broker.approver()).deny(request);
  } catch (error) {
    const settled = settledBy(error);
    if (!settled) throw error;
    tell(settled.words);
  }
}

/** Deny All denies the requests that this notification counted, and none that came later. */
async function offerSeveral(broker: Broker, requests: PendingRequest[], text: string) {
  const choice = await showRequests(requests, text, ['Review', 'Deny All']);
  if (choice === 'Review') await vscode.commands.executeCommand('curfew.review');
  if (choice !== 'Deny All') return;
  const approver = await broker.approver();
  let denied = 0;
  for (const request of requests) {
    try {
      await approver.deny(request);
      denied++;
    } catch (error) {
      if (!settledBy(error)) throw error;
    }
  }
  const others = (await broker.read()).requests.length;
  const remarks = [
    denied < requests.length && `${requests.length - denied} had already been decided, or had lapsed.`,
    others > 0 && `Still waiting: ${plural(others, 'other request')}.`,
  ].filter(Boolean);
  if (remarks.length > 0) tell([`Denied ${denied} of those ${requests.length}.`, ...remarks].join(' '));
}

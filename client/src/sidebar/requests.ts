import type { Overview, StopView } from '../../../server/src/protocol/methods/broker';
import type { Problem } from '../../../server/src/protocol/problem';
import type { PendingCall, PendingRequest } from '../../../server/src/protocol/request';
import { callWords } from '../../../server/src/words/call';
import { cardOf, environmentNames } from '../../../server/src/words/card';
import { formatTimeLeft, localTime } from '../../../server/src/words/time';
import { hintInEditorWords, inEditorWords } from '../ui/hints';
import type { TreeRow } from './rows';

/** Whatever waits for a person. */
export function requestRows(overview: Overview, now: number): TreeRow[] {
  const { ledger_fault, copy_of, problems = [], stops, requests } = overview;
  // A copy can have no successor, so its fault is listed with the other problems.
  const offersSuccession = ledger_fault !== undefined && copy_of === undefined;
  return [
    ...(offersSuccession ? [faultRow(ledger_fault)] : []),
    ...stops.map((stop) => stopRow(stop, now)),
    ...requests.map((request) => requestRow(request, now)),
    ...problems.filter(({ code }) => !offersSuccession || code !== 'ledger_fault').map(problemRow),
  ];
}

function faultRow(fault: string): TreeRow {
  return {
    key: 'fault',
    label: 'Ledger fault',
    description: 'every call is refused',
    tooltip: [fault, 'Calls are refused until an approver starts a new ledger.'],
    icon: ['error', 'list.errorForeground'],
    kind: 'fault',
    command: 'curfew.succeed',
  };
}

function problemRow({ message, hint }: Problem): TreeRow {
  return {
    key: message,
    label: inEditorWords(message),
    tooltip: [inEditorWords(message), hintInEditorWords(hint)],
    icon: ['warning', 'list.warningForeground'],
  };
}

function stopRow({ run, actor = 'one run', by, reason, at }: StopView, now: number): TreeRow {
  return {
    key: run ?? 'all',
    label: run ? `Stopped: ${actor}` : 'Emergency stop',
    description: reason,
    tooltip: [reason, `By ${by} at ${localTime(at, now)}`, run && `Agent: ${actor}`, run],
    icon: ['stop-circle', 'list.warningForeground'],
    kind: 'stop',
  };
}

/** Such as `ops POST /restart`. A whole URL would fill the row before its path. */
function asInRules(request: PendingCall): string {
  const { target, method, url } = request.content;
  const address = request.targets.find(({ name }) => name === target)?.address ?? '';
  const isWithin = url?.startsWith(`${address}/`);
  return `${target} ${isWithin ? `${method ?? ''} ${url?.slice(address.length) ?? ''}` : callWords(request).line}`;
}

function requestRow(request: PendingRequest, now: number): TreeRow {
  const card = cardOf(request);
  const { label, task, lapsesAt } = card;
  const environment = environmentNames(card);
  return {
    key: request.id,
    label: `${environment} · ${request.kind === 'call' ? asInRules(request) : label}`,
    description: `${task} · lapses in ${formatTimeLeft(lapsesAt, now)}`,
    tooltip: [
      label,
      `Environment: ${environment}`,
      `Task: ${task}`,
      `Run: ${card.agent.name}`,
      `Lapses at ${localTime(lapsesAt, now)}`,
    ],
    icon: [request.kind === 'call' ? 'play' : 'key', 'list.warningForeground'],
    kind: 'request',
    command: 'curfew.review',
  };
}

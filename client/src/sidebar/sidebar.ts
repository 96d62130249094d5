import { hostname } from 'node:os';
import * as vscode from 'vscode';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { explain, plain } from '../ui/text';
import { holdRows } from './holds';
import { requestRows } from './requests';
import { statusOf } from './status';
import { targetRows } from './targets';
import { taskRows } from './tasks';
import { Tree } from './tree';

/** Keeps the views, the badge and the status item true to the broker and the clock. */
export function registerSidebar(context: vscode.ExtensionContext, broker: Broker): void {
  const [requests, tasks, targets] = [new Tree('requests'), new Tree('tasks'), new Tree('targets')];
  const holds = new Tree('holds');
  const item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  item.name = 'Curfew';
  let timer: NodeJS.Timeout | undefined;

  const draw = () => {
    const { overview } = broker;
    const now = Date.now();
    requests.show(overview ? requestRows(overview, now) : []);
    tasks.show(overview ? taskRows(overview, now) : []);
    targets.show(overview ? targetRows(overview) : []);
    holds.show(overview ? holdRows(overview, now) : []);
    const waiting = overview?.requests.length ?? 0;
    requests.view.badge = { value: waiting, tooltip: `${plural(waiting, 'request')} waiting` };
    drawStatus(item, broker, now);
    clearTimeout(timer);
    if (overview) timer = setTimeout(draw, 1000);
  };

  const changed = () => {
    setContext('state', broker.state);
    setContext('hasTargets', Boolean(broker.overview?.targets.length));
    setContext('hasGrants', Boolean(broker.overview?.grants.length));
    setContext('hasHolds', Boolean(broker.overview && holdRows(broker.overview, 0).length));
    draw();
  };

  const stopClock = { dispose: () => clearTimeout(timer) };
  context.subscriptions.push(requests, tasks, targets, holds, item, broker.onDidChange(changed), stopClock);
  changed();
}

export function setContext(name: string, value: unknown): void {
  void vscode.commands.executeCommand('setContext', `curfew.${name}`, value);
}

function drawStatus(item: vscode.StatusBarItem, broker: Broker, now: number): void {
  const status = statusOf(broker.state, broker.overview, now);
  if (!status) {
    item.hide();
    return;
  }
  // In a remote window the store, and so the access, is on the other machine.
  const machine = vscode.env.remoteName ? plain(hostname().replace(/\..*/, '')) : undefined;
  const text = machine ? `${status.text} on ${machine}` : status.text;
  const tooltip = broker.error ? explain(broker.error) : `Curfew: ${plain(broker.home)}`;
  if (item.text !== `$(shield) ${text}` || item.tooltip !== tooltip) {
    item.text = `$(shield) ${text}`;
    item.tooltip = tooltip;
    item.accessibilityInformation = { label: `Curfew: ${text}` };
    item.command = status.command;
    item.backgroundColor = status.tone && new vscode.ThemeColor(`statusBarItem.${status.tone}Background`);
  }
  item.show();
}

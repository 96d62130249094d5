import { hostname } from 'node:os';
import * as vscode from 'vscode';
import { channelLook } from '../../../server/src/words/call';
import type { TargetView } from '../../../server/src/protocol/target';
import { targetLine } from '../../../server/src/words/labels';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { explain, plain } from '../ui/text';
import { holdRows } from './holds';
import { warnOfCallsLeftRunning } from './left-running';
import { requestRows } from './requests';
import type { TreeRow } from './rows';
import { statusOf } from './status';
import { taskRows } from './tasks';
import { RowTree } from './tree';

/** Keeps the views, the badge and the status item up to date with the broker and the clock. */
export function registerSidebar(context: vscode.ExtensionContext, broker: Broker): void {
  const [requests, tasks, targets] = [new RowTree('requests'), new RowTree('tasks'), new RowTree('targets')];
  const holds = new RowTree('holds');
  const item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  item.name = 'Curfew';
  let timer: NodeJS.Timeout | undefined;

  const draw = () => {
    const { overview } = broker;
    const now = Date.now();
    requests.show(overview ? requestRows(overview, now) : []);
    tasks.show(overview ? taskRows(overview, now) : []);
    targets.show(overview?.targets.map(targetRow) ?? []);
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
  context.subscriptions.push(warnOfCallsLeftRunning(broker));
  changed();
}

function setContext(name: string, value: unknown): void {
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
  const tooltip = broker.error ? explain(broker.error) : (status.tooltip ?? `Curfew: ${plain(broker.home)}`);
  if (item.text !== `$(shield) ${text}` || item.tooltip !== tooltip) {
    item.text = `$(shield) ${text}`;
    item.tooltip = tooltip;
    item.accessibilityInformation = { label: `Curfew: ${text}` };
    item.command = status.command;
    item.backgroundColor = status.tone && new vscode.ThemeColor(`statusBarItem.${status.tone}Background`);
  }
  item.show();
}

function targetRow(target: TargetView): TreeRow {
  const { name, channel, environment, account, address, no_posix_shell, marks } = target;
  return {
    key: name,
    label: name,
    description: targetLine(target),
    tooltip: [
      address,
      `Environment: ${environment}`,
      account && `Account: ${account}`,
      no_posix_shell && 'No POSIX shell: rules name exact commands, which are sent as written',
      ...marks.map(({ action, as }) => `${as}: ${action}`),
    ],
    icon: [channelLook(channel).icon],
    kind: 'target',
  };
}

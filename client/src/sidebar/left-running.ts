import * as vscode from 'vscode';
import { callsLeftRunning, distinctTasks } from '../../../server/src/words/grant';
import { quotedTask } from '../approvals/summary';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';

/** Warns once of each grant that ends, while this window is open, with a call that its target may still be running. */
export function warnOfCallsLeftRunning(broker: Broker): vscode.Disposable {
  const openedAt = Date.now();
  const warned = new Set<string>();
  const warn = async (task: string) => {
    const text = `A grant for ${quotedTask(task)} has ended, but what its agent started may still be running. Check the target.`;
    if (await vscode.window.showWarningMessage(text, 'Open Task Report'))
      await vscode.commands.executeCommand('curfew.openReport', task);
  };

  return broker.onDidChange(() => {
    const fresh = (broker.overview?.grants ?? []).filter(
      (grant) =>
        callsLeftRunning(grant) > 0 &&
        Date.parse(grant.ended_at ?? '') >= openedAt &&
        !warned.has(grant.grant),
    );
    for (const { grant } of fresh) warned.add(grant);
    for (const task of distinctTasks(fresh.map((grant) => grant.task))) void attempt(() => warn(task));
  });
}

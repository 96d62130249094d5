import * as vscode from 'vscode';
import { formatDuration, localTime } from '../../../server/src/words/time';
import type { GrantView } from '../../../server/src/protocol/grant';
import type { Params } from '../../../server/src/protocol/methods';
import type { RunView } from '../../../server/src/protocol/run';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { ask } from '../ui/prompts';
import { plain } from '../ui/text';
import type { Cards } from './cards';
import { DistinctTexts } from './distinct';
import { quotedTask } from './summary';

/** Opens the card for a new grant with the same scope. One click there renews it. */
export async function renew(broker: Broker, cards: Cards, params: Params<'grant/renew'>): Promise<void> {
  let request = await broker.request('grant/renew', params);
  await cards.show(request, async () => {
    const value = request.content.purpose;
    const purpose = await ask({ title: 'Renew Grant', prompt: 'What is the new grant for?', value });
    return (request = await broker.request('grant/renew', { ...params, purpose }));
  });
}

export function warnOfEnds(broker: Broker, cards: Cards): vscode.Disposable {
  const texts = new DistinctTexts();
  const warn = async ({ grant, task, actor, ends_at = '' }: GrantView) => {
    const time = localTime(ends_at, Date.now());
    const words = `Five minutes are left of the grant to ${actor} for ${quotedTask(task)}. It ends at ${time}.`;
    const text = texts.take(plain(words), () => Date.parse(ends_at) > Date.now());
    if (await vscode.window.showInformationMessage(text, 'Renew…')) await renew(broker, cards, { grant });
  };
  return broker.onNotification('grant/ending', (grant) => void attempt(() => warn(grant)));
}

const runMemory = 'run v1';

/**
 * VS Code's own agent is this window's extension host, so a reload ends its grants. This offers each one
 * back to the new host, for the time that it had left.
 */
export function offerAfterReload(memory: vscode.Memento, broker: Broker, cards: Cards): vscode.Disposable {
  const before = memory.get<string>(runMemory);
  void memory.update(runMemory, undefined);
  const offered = new Set<string>();
  const texts = new DistinctTexts();

  const offer = async ({ grant, task, ends_at = '' }: GrantView) => {
    const words = `The reload ended the grant to this window’s agent for ${quotedTask(task)}.`;
    const text = texts.take(plain(words), () => Date.parse(ends_at) > Date.now());
    if (!(await vscode.window.showInformationMessage(text, 'Give It Back…'))) return;
    const duration = formatDuration(Math.max(Date.parse(ends_at) - Date.now(), 60_000));
    const { run } = await broker.request('run/own', {});
    await renew(broker, cards, { grant, run, duration });
  };

  return broker.onDidChange(() => {
    const { runs = [], grants = [] } = broker.overview ?? {};
    const run = ownRun(runs)?.run;
    if (run !== undefined && run !== memory.get(runMemory)) void memory.update(runMemory, run);
    for (const grant of grants) {
      const wasCutShort = grant.end_source === 'run_exited' && Date.parse(grant.ends_at ?? '') > Date.now();
      if (grant.run !== before || !wasCutShort || offered.has(grant.grant)) continue;
      offered.add(grant.grant);
      void attempt(() => offer(grant));
    }
  });
}

const ownRun = (runs: RunView[]) => runs.find(({ process: { pid } }) => pid === process.pid);

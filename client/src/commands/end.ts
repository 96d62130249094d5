/** Commands that take access away. They need no key and no proof of a person. */
import * as vscode from 'vscode';
import type { Ending } from '../../../server/src/protocol/grant';
import type { Removal } from '../../../server/src/protocol/removal';
import { answerInTime, orLeaveMarker, patienceMs } from '../../../server/src/sdk/removal';
import { cardOf } from '../../../server/src/words/card';
import { distinctTasks, endedWords } from '../../../server/src/words/grant';
import type { Broker } from '../broker/broker';
import { keyOf } from '../ui/commands';
import { notify } from '../ui/notify';
import { ask, confirm } from '../ui/prompts';
import { plain, shorten } from '../ui/text';
import { choose, chooseGrant, chooseRequest, chooseRun } from './choose';

export function endingCommands(broker: Broker) {
  const revokeRun = (run: string) =>
    takeAway(broker, { kind: 'run', run }, () => broker.request('run/revoke', { run }));

  return {
    async deny(row: unknown) {
      const id = await chooseRequest(broker, row, 'Deny Request');
      const request = await broker.request('request/show', { id });
      const { task, label } = cardOf(request);
      // With no row, the only request is taken, which may not be the one that the person had in mind.
      const note = await ask({
        title: shorten(plain(`Deny Request: ${task} · ${label}`), 80),
        prompt: 'A note for the agent, if you wish.',
        optional: true,
      });
      await (await broker.approver()).deny(request, note || undefined);
    },

    async revokeGrant(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Revoke Grant', 'active grant');
      report(
        await takeAway(broker, { kind: 'grant', grant }, () => broker.request('grant/revoke', { grant })),
      );
    },

    async revokeRun(row: unknown) {
      const run = await chooseRun(broker, row, 'Revoke a Run’s Grants');
      report(await revokeRun(run));
    },

    async revokeAll() {
      await confirm(
        'Revoke every grant?',
        'Waiting requests end too. Agents may ask again. To refuse that too, use Emergency Stop.',
        'Revoke All',
      );
      const { grants, requests } = await broker.read();
      const holders = grants.filter(({ state }) => state === 'active').map(({ run }) => run);
      const runs = new Set([...holders, ...requests.map(({ run }) => run.run)]);
      report(...(await Promise.all([...runs].map(revokeRun))));
    },

    async closeTask(row: unknown) {
      const task = keyOf(row) ?? (await chooseTask(broker));
      report(await takeAway(broker, { kind: 'task', task }, () => broker.request('task/close', { task })));
    },

    async emergencyStop() {
      const reason = await ask({
        title: 'Emergency Stop',
        prompt: 'Why? Every grant ends, and requests are refused until an approver resumes.',
        value: 'Emergency stop from the editor',
      });
      report(
        await takeAway(broker, { kind: 'stop', reason }, () => broker.request('stop/engage', { reason })),
      );
    },
  };
}

/** Resolves to the broker's answer. If the broker cannot start or does not answer, this leaves a marker and throws. */
function takeAway(broker: Broker, removal: Removal, ask: () => Promise<Ending>): Promise<Ending> {
  return orLeaveMarker(broker.home, [removal], async () => {
    // Grants outlive a stopped broker, so the end has to reach one.
    if (broker.state !== 'ready') await answerInTime(broker.connect(), patienceMs.work, broker.home);
    return answerInTime(ask(), patienceMs.greeting);
  });
}

async function chooseTask(broker: Broker): Promise<string> {
  const { grants, requests } = await broker.read();
  const live = grants.filter(({ state }) => state === 'active').map(({ task }) => task);
  const tasks = distinctTasks([...live, ...requests.map((request) => cardOf(request).task)]);
  return choose(
    'Close Task',
    'open task',
    tasks.map((task) => ({ key: task, label: task })),
  );
}

function report(...endings: Ending[]): void {
  const ended = endedWords(endings.flatMap(({ grants }) => grants));
  if (endings.every(({ durable }) => durable)) vscode.window.setStatusBarMessage(`$(check) ${ended}`, 5000);
  else {
    const caveat =
      'The end is not in the ledger yet. Keep the broker running, and see `curfew broker status`.';
    void notify('error', `${ended} ${caveat}`);
  }
}

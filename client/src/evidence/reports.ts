/** A task's report and a grant's closure record, as rendered Markdown. */
import * as vscode from 'vscode';
import { distinctTasks, sameTask } from '../../../server/src/words/grant';
import type { Broker } from '../broker/broker';
import { choose, chooseGrant } from '../commands/choose';
import { attempt, keyOf } from '../ui/commands';
import type { Documents } from '../ui/documents';
import { ask, confirm, withProgress } from '../ui/prompts';
import { plain } from '../ui/text';

export function reportCommands(broker: Broker, documents: Documents) {
  async function show(task: string, reveal: boolean) {
    const report = await withProgress('Reading the task’s records', () =>
      broker.request('task/report', { task, reveal }),
    );
    const secret = report.commands === 'revealed';
    const name = `Report on ${plain(report.task)}${secret ? ' (revealed)' : ''}.md`;
    await documents.preview(name, report.markdown, { secret });
    return report;
  }

  async function reveal(task: string) {
    const detail =
      'They may hold personal data. The ledger records that you looked. ' +
      'An agent in this window can read the report until you close its tab.';
    await confirm(`Reveal the commands and URLs of ${task}?`, detail, 'Reveal');
    await show(task, true);
  }

  async function offerToReveal(task: string) {
    const message = plain(`The report on ${task} hides commands and URLs.`);
    if (await vscode.window.showInformationMessage(message, 'Reveal…')) await reveal(task);
  }

  return {
    async openReport(row: unknown) {
      const { task, commands } = await show(await chooseTask(broker, row, 'Open Task Report'), false);
      if (commands === 'hidden') void attempt(() => offerToReveal(task));
    },
    revealReport: async (row: unknown) => reveal(await chooseTask(broker, row, 'Reveal Task Report')),
    async openClosure(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Open Closure Record', 'closed grant');
      const { markdown } = await broker.request('grant/report', { grant });
      await documents.preview(`Closure of ${grant}.md`, markdown);
    },
  };
}

/** A grant's row stands for its task. The list has recent tasks, also of the ledger before this one. An older one is typed. */
async function chooseTask(broker: Broker, row: unknown, title: string): Promise<string> {
  const { grants } = await broker.read();
  const given = keyOf(row);
  if (given !== undefined) return grants.find(({ grant }) => grant === given)?.task ?? given;
  const { ledgers } = await broker.request('log/ledgers', {});
  const before = ledgers.findLast(({ missing }) => !missing)?.name;
  const drawn = await Promise.all(
    [...new Set([undefined, before])].map((ledger) => broker.request('timeline/read', { ledger })),
  );
  const lanes = drawn.flatMap((each) => each.lanes);
  const recent = distinctTasks(lanes.map(({ task }) => task)).map((task) => ({
    key: task,
    label: task,
    detail: lanes.find((grant) => sameTask(grant.task, task))?.purpose,
  }));
  const other = { key: '', label: 'Another task…' };
  const chosen = recent.length > 0 && (await choose(title, 'task', [...recent, other]));
  return chosen || ask({ title, prompt: 'The task’s name, such as INC-482' });
}

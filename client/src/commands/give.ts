/** Commands that lead to more access. Each ends at the card or a modal dialog. */
import * as vscode from 'vscode';
import { channelLook } from '../../../server/src/words/call';
import { CurfewError, invalid } from '../../../server/src/protocol/errors';
import type { StopView } from '../../../server/src/protocol/methods/broker';
import type { TargetView } from '../../../server/src/protocol/target';
import { visible } from '../../../server/src/words/text';
import { parseDuration } from '../../../server/src/words/time';
import type { Cards } from '../approvals/cards';
import { renew } from '../approvals/renewal';
import type { Broker } from '../broker/broker';
import { keyOf } from '../ui/commands';
import { ask, confirm, pick, tell } from '../ui/prompts';
import { plain } from '../ui/text';
import { choose, chooseGrant, chooseReceiver, chooseRequest, chooseTarget } from './choose';

export function givingCommands(broker: Broker, cards: Cards) {
  return {
    review: async (row: unknown) => cards.review(await chooseRequest(broker, row, 'Review Request')),

    async renewGrant(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Renew Grant', 'grant');
      const [{ run }, { runs }] = await Promise.all([broker.request('grant/show', { grant }), broker.read()]);
      const isAlive = runs.some((other) => other.run === run);
      const receiver = isAlive ? undefined : await chooseReceiver(broker, 'Renew Grant for Another Agent');
      await renew(broker, cards, { grant, run: receiver });
    },

    async grantAccess() {
      const title = 'Grant Access';
      const run = await chooseReceiver(broker, title);
      const task = await ask({ title, prompt: 'Which task is it for?', placeHolder: 'INC-482' });
      const purpose = await ask({ title, prompt: 'What is the purpose?' });
      const allow = await askRules(broker, title);
      const check = (text: string) => void parseDuration(text);
      const duration = await ask({ title, prompt: 'For how long?', value: '30m', check });
      const catchAll = (rule: string) => /^\S+ \*\*$/.test(rule);
      const rules = { allow: allow.filter((rule) => !catchAll(rule)), ask: allow.filter(catchAll) };
      await cards.show(await broker.request('grant/propose', { run, task, purpose, duration, ...rules }));
    },

    async grantFile(address: unknown) {
      if (!vscode.workspace.isTrusted) {
        const hint = 'Run “Workspaces: Manage Workspace Trust”.';
        throw new CurfewError('not_permitted', 'A grant file cannot be granted in Restricted Mode.', hint);
      }
      const file = (await grantDocument(address)).getText();
      const run = await chooseReceiver(broker, 'Grant This File');
      const task = /^(task|ends_on_task_close):/m.test(file)
        ? undefined
        : await ask({ title: 'Grant This File', prompt: 'Which task is it for?', placeHolder: 'INC-482' });
      await cards.show(await broker.request('grant/propose', { run, file, task }));
    },

    async resume(row: unknown) {
      const { stops } = await broker.read();
      const key = keyOf(row) ?? (await chooseStop(stops));
      const run = key === everyStop ? undefined : key;
      const lifted = stops.filter((stop) => (run ?? stop.run) === stop.run);
      if (lifted.length === 0) throw invalid(run ? 'That run is not stopped.' : 'Nothing is stopped.');
      const who = run ? 'this run' : 'agents';
      const reasons = lifted.map((stop) =>
        visible(`${whatIsStopped(stop)} was stopped by ${stop.by}: ${stop.reason}`),
      );
      await confirm(
        `Let ${who} ask for access again?`,
        `${reasons.join('\n')}\n\nEnded grants stay ended.`,
        'Resume',
      );
      await broker.request('stop/resume', { run });
      tell(run ? 'That run may ask for access again.' : 'Agents may ask for access again.');
    },
  };
}

/** The key of the sidebar's row for a stop of everything. */
const everyStop = 'all';
const whatIsStopped = ({ run }: StopView) => (run ? `Run ${run}` : 'Everything');

/** While everything is stopped, no run can be resumed alone. */
async function chooseStop(stops: StopView[]): Promise<string> {
  const runs = stops.flatMap(({ run, reason }) => (run ? { key: run, label: reason, description: run } : []));
  if (runs.length < stops.length || runs.length <= 1) return everyStop;
  return choose('Resume After a Stop', 'stop', [...runs, { key: everyStop, label: 'All of them' }]);
}

async function askRules(broker: Broker, title: string): Promise<string[]> {
  const rules: string[] = [];
  for (;;) {
    const target = await chooseTarget(broker, undefined, title);
    rules.push(`${target.name} ${await askAction(target, title)}`);
    const done = { label: '$(check) Continue', detail: plain(rules.join(', ')) };
    if ((await pick(title, 'Is that all?', [done, { label: '$(add) Add Another Rule' }])) === done)
      return rules;
  }
}

function askAction({ name, channel }: TargetView, title: string): Promise<string> {
  const placeHolder = channelLook(channel).exampleRule;
  return ask({
    title,
    placeHolder,
    prompt: `What may it do on ${name}? For anything, with a prompt each time, type **.`,
  });
}

async function grantDocument(address: unknown): Promise<vscode.TextDocument> {
  const uri = typeof address === 'string' ? vscode.Uri.parse(address) : address;
  const document =
    uri instanceof vscode.Uri
      ? await vscode.workspace.openTextDocument(uri)
      : vscode.window.activeTextEditor?.document;
  if (document && /\.grant\.ya?ml$/.test(document.uri.path)) return document;
  throw invalid('That is not a grant file.', 'Open a file whose name ends in .grant.yaml.');
}

/** Commands that lead to more access. Each ends at the card or a modal dialog. */
import * as vscode from 'vscode';
import { CurfewError, invalid, messageOf } from '../../../server/src/protocol/errors';
import { noTask } from '../../../server/src/protocol/grant-file';
import type { StopView } from '../../../server/src/protocol/methods/broker';
import { visible } from '../../../server/src/words/text';
import type { Cards } from '../approvals/cards';
import { renew } from '../approvals/renewal';
import type { Broker } from '../broker/broker';
import { keyOf } from '../ui/commands';
import { ask, confirm, tell } from '../ui/prompts';
import { choose, chooseGrant, chooseReceiver, chooseRequest } from './choose';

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
      const { grantAccess } = await import('../forms/forms.main');
      await grantAccess(broker, (request) => cards.show(request));
    },

    async grantFile(address: unknown) {
      if (!vscode.workspace.isTrusted) {
        const hint = 'Run “Workspaces: Manage Workspace Trust”.';
        throw new CurfewError('not_permitted', 'A grant file cannot be granted in Restricted Mode.', hint);
      }
      const file = (await grantDocument(address)).getText();
      const run = await chooseReceiver(broker, 'Grant This File');
      const propose = (task?: string) => broker.request('grant/propose', { run, file, task });
      const request = await propose().catch(async (error: unknown) => {
        if (messageOf(error) !== noTask) throw error;
        return propose(
          await ask({ title: 'Grant This File', prompt: 'Which task is it for?', placeHolder: 'INC-482' }),
        );
      });
      await cards.show(request);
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
const whatIsStopped = ({ run, actor }: StopView) => (run ? (actor ?? `Run ${run}`) : 'Everything');

/** While everything is stopped, no run can be resumed alone. */
async function chooseStop(stops: StopView[]): Promise<string> {
  const runs = stops.flatMap(({ run, actor, reason }) =>
    run ? { key: run, label: actor ?? run, description: reason } : [],
  );
  if (runs.length < stops.length || runs.length <= 1) return everyStop;
  return choose('Resume After a Stop', 'stop', [...runs, { key: everyStop, label: 'All of them' }]);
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

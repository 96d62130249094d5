import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { notify } from '../ui/notify';
import { confirm, withProgress } from '../ui/prompts';
import { chooseTarget } from './choose';

const forms = () => import('../forms/forms.main');

export function targetCommands(broker: Broker) {
  return {
    addTarget: async () => (await forms()).addTarget(broker),

    async testTarget(row: unknown) {
      const target = await chooseTarget(broker, row, 'Test Connection');
      const { name, channel } = target;
      const { message } = await withProgress(`Testing ${name}…`, () =>
        broker.request('target/test', { name }),
      );
      const buttons = channel === 'http' ? ['Try a Path…'] : [];
      // The command is over once the result is shown.
      void attempt(async () => {
        if (await notify('info', `${name}: ${message}`, ...buttons)) (await forms()).tryPath(broker, target);
      });
    },

    async replaceCredential(row: unknown) {
      const target = await chooseTarget(broker, row, 'Replace Credential');
      (await forms()).replaceCredential(broker, target);
    },

    async removeTarget(row: unknown) {
      const { name } = await chooseTarget(broker, row, 'Remove Target');
      await confirm(
        `Remove the target ${name}?`,
        'Its grants end, and its credentials are deleted.',
        'Remove',
      );
      await broker.request('target/remove', { name });
    },
  };
}

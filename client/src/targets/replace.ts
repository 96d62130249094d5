import type { TargetView } from '../../../server/src/protocol/target';
import type { Broker } from '../broker/broker';
import { showForm } from '../forms/form';
import { tell } from '../ui/prompts';
import { credentialFields, keyUnlocker } from './credentials';
import { pathField, pathLabel } from './try-path';

export function replaceCredential(broker: Broker, { name, channel, address, environment }: TargetView): void {
  const title = `Replace the Credential of ${name}`;
  const withKey = keyUnlocker(title);
  showForm(broker, {
    title,
    intro: `For ${address}, in ${environment}. If the test fails, the old credential stays. Otherwise live grants use the new one from their next call.`,
    describe(fields) {
      const auth = credentialFields(fields, channel, address);
      const path = channel === 'http' ? pathField(fields) : undefined;
      const replace = async (test?: { path?: string }) => {
        const { tested = 'It was not tested.' } = await withKey(auth, (spec) =>
          broker.request('credential/set', { name, ...spec, test }),
        );
        tell(`${name} has its new credential. ${tested}`);
      };
      return [
        { label: 'Test and Replace', busy: 'Testing…', run: () => replace({ path }) },
        { label: 'Replace Without Testing', busy: 'Replacing…', skips: pathLabel, run: () => replace() },
      ];
    },
  });
}

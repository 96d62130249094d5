import type { TargetView } from '../../../server/src/protocol/target';
import type { Broker } from '../broker/broker';
import type { Fields } from '../forms/fields';
import { showForm } from '../forms/form';
import { tell } from '../ui/prompts';

export const pathLabel = 'Path to test';

/** Adds the field for the path that a test reads. */
export function pathField(fields: Fields, { optional = false } = {}): string | undefined {
  const path = fields.text(pathLabel, {
    optional,
    placeholder: '/status',
    help: `One that needs a login, after the target’s address. Curfew sends it one GET, and shows only the status.${optional ? ' With no path, a wrong credential passes the test.' : ''}`,
    check: (text) => (/^\/\S*$/.test(text) ? undefined : 'Start it with /, and write a space as %20.'),
  });
  return path || undefined;
}

/** A form and not an input box, since no command may send a request with the credential. */
export function tryPath(broker: Broker, { name, address }: TargetView): void {
  showForm(broker, {
    title: `Test ${name}`,
    intro: `See whether ${address} accepts its credential. The ledger records the test.`,
    describe(fields) {
      const path = pathField(fields);
      const run = async () =>
        tell(`${name}: ${(await broker.request('target/test', { name, path })).message}`);
      return [{ label: 'Send a GET', busy: 'Testing…', run }];
    },
  });
}

import { CurfewError } from '../../../server/src/protocol/errors';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { confirm, tell, withProgress } from '../ui/prompts';

/** The one step out of a ledger fault. */
export async function succeed(broker: Broker): Promise<void> {
  const { ledger_fault: fault, copy_of, problems, pid } = await broker.read();
  if (fault === undefined) {
    tell('The ledger has no fault.');
    return;
  }
  if (copy_of !== undefined) {
    const hint = problems?.find(({ code }) => code === 'ledger_fault')?.hint;
    throw new CurfewError('ledger_unavailable', `This is a copy of the store in ${copy_of}.`, hint);
  }
  await confirm(
    'Start a new ledger?',
    `${fault}\n\nWhatever can be read of the old ledger stays searchable and exportable, under the same holds and retention periods. ` +
      `Targets, keys, policy and holds carry over. ` +
      'Every grant and token ends, and agents can ask again at once. Erasure waits until you confirm the holds and keys.',
    'Start New Ledger',
  );
  const { kept_at, grants_ended } = await withProgress('Starting a new ledger…', async () => {
    const result = await broker.request('audit/succeed', {});
    await hasGone(broker, pid);
    await broker.connect();
    return result;
  });
  tell(
    `A new ledger has begun, and ${plural(grants_ended.length, 'grant')} ended. The old one is in ${kept_at}.`,
  );
}

/** The broker answers and then exits. A connection that came too soon would reach it, and not the next. */
function hasGone(broker: Broker, pid: number): Promise<void> {
  return new Promise((resolve) => {
    const look = () => {
      if (broker.overview?.pid === pid) return;
      watching.dispose();
      resolve();
    };
    const watching = broker.onDidChange(look);
    look();
  });
}

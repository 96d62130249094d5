/** How a client takes access away when no broker can: it leaves a marker. */
import { CurfewError, isCurfewError, messageOf, type Reason } from '../protocol/errors';
import type { Removal } from '../protocol/removal';
import { isReadingLedger, withTimeout } from './local';
import { MarkerFolder } from './markers';
import { dial } from './socket';

/** A running broker greets a client at once. Starting one, or ending many grants, takes longer. */
export const patienceMs = { greeting: 5000, work: 20_000 };

const brokerFailures: Reason[] = ['broker_unreachable', 'vault_locked', 'ledger_unavailable', 'internal'];

/** The broker failed, and a marker has taken the access away in its place. */
export class MarkerLeft extends CurfewError {}

/** Runs `ask`. If the broker fails, as opposed to refusing, this leaves a marker and throws `MarkerLeft`. */
export async function orLeaveMarker<T>(home: string, removals: Removal[], ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    if (!isCurfewError(error) || !brokerFailures.includes(error.reason)) throw error;
    const { reason, message, hint } = error;
    await leaveMarker(new MarkerFolder(home), removals).catch((failure: unknown) => {
      const why = `No marker could be left either (${messageOf(failure)}), so the access may still be live.`;
      throw new CurfewError(reason, `${message} ${why}`, hint);
    });
    const left =
      'A marker in the store takes the access away before any further call. It is not in the ledger yet.';
    throw new MarkerLeft(reason, `${message} ${left}`, hint);
  }
}

async function leaveMarker(folder: MarkerFolder, removals: Removal[]): Promise<void> {
  try {
    await folder.write(removals);
  } catch (error) {
    if (!removals.some((removal) => removal.kind === 'stop' && removal.run === undefined)) throw error;
    await folder.writeEmpty();
  }
}

/** Waits for `connect`, but only briefly if a broker is running already. */
export async function connectInTime<T>(home: string, connect: () => Promise<T>): Promise<T> {
  const running = await answerInTime(dial(home), patienceMs.greeting);
  running?.destroy();
  return answerInTime(connect(), running ? patienceMs.greeting : patienceMs.work, home);
}

/** Rejects if the broker has not answered in time. The request stays sent. With `home`, the error can tell a slow start. */
export function answerInTime<T>(answer: Promise<T>, ms = patienceMs.work, home?: string): Promise<T> {
  return withTimeout(answer, ms, () =>
    home !== undefined && isReadingLedger(home) ? starting() : frozen(ms),
  );
}

function starting(): CurfewError {
  return new CurfewError(
    'broker_unreachable',
    'The broker is still reading its ledger, as it does once after an update.',
    'Let it finish: it sends no call until then. `curfew broker start` waits for it.',
  );
}

function frozen(ms: number): CurfewError {
  return new CurfewError(
    'broker_unreachable',
    `The broker has not answered in ${ms / 1000} seconds, and may be frozen.`,
    'Calls that it has sent may still be running. If it is stuck, end the process whose id is in broker.lock.',
  );
}

/** How commands take access away, also when the broker cannot start or does not answer. */
import { invalid } from '../protocol/errors';
import { storeHome } from '../machine/paths';
import { Removal, type SetupChange } from '../protocol/removal';
import { logIn } from '../sdk/approver';
import type { Connection } from '../sdk/client';
import { answerInTime, connectInTime, MarkerLeft, orLeaveMarker } from '../sdk/removal';
import type { Cli } from './cli';
import { asAuthor, unlock } from './login';

/** Resolves to the broker's answer. If the broker fails, this leaves a marker, says so, and exits. */
export async function takeAway<T>(
  cli: Cli,
  removals: Removal[],
  ask: (client: Connection) => Promise<T>,
): Promise<T> {
  if (cli.remote) return ask(await asAuthor(cli));
  return askOrMark(cli, removals, async (client) => answerInTime(ask(await asAuthor(cli, client))));
}

/** The same for a change that takes an approver's key. */
export async function takeAwayAsApprover<T>(
  cli: Cli,
  change: SetupChange,
  ask: (client: Connection) => Promise<T>,
): Promise<T> {
  const key = await unlock(cli);
  return askOrMark(cli, [change], (client) => answerInTime(logIn(client, key).then(() => ask(client))));
}

async function askOrMark<T>(
  cli: Cli,
  removals: Removal[],
  ask: (client: Connection) => Promise<T>,
): Promise<T> {
  if (!removals.every((removal) => Removal.safeParse(removal).success)) {
    const hint =
      'Check how it is spelt. An id takes 1 to 64 characters, a name up to 200, and a reason up to 4,000.';
    throw invalid('An id, a name or the reason is not valid, so nothing was done.', hint);
  }
  const home = storeHome();
  try {
    return await orLeaveMarker(home, removals, async () =>
      ask(await connectInTime(home, () => cli.connect())),
    );
  } catch (error) {
    cli.fail(error, error instanceof MarkerLeft ? { grants: [], durable: false } : {});
    // A connection that still waits on a frozen broker would keep this process alive.
    return new Promise(() => process.stdout.write('', () => process.stderr.write('', () => process.exit())));
  }
}

import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { storeFile, storeHome } from '../../machine/paths';
import { CurfewError, isCurfewError, messageOf } from '../../protocol/errors';
import type { Problem } from '../../protocol/problem';
import { stopBroker } from '../../sdk/local';
import { answerInTime, patienceMs } from '../../sdk/removal';
import { setUp } from '../../sdk/set-up';
import { localTime } from '../../words/time';
import type { Cli } from '../cli';
import { firstPassphrase } from '../login';
import { failOnProblems, problemLines, waitingMarkers } from '../problems';
import type { CommandGroup } from '../program';

export const brokerCommands: CommandGroup = (program, cli) => {
  program
    .subcommand('init', 'make a store, and choose its passphrase')
    .option('--person <name>', 'who approves (default: your login name)')
    .option('--org <name>', 'the organization that the ledger names', 'local')
    .option('--key-file <file>', 'keep the master key in this file, in place of the OS keychain')
    .examples('curfew init', 'curfew init --org acme --key-file ~/curfew.key')
    .action(async (options: { person?: string; org: string; keyFile?: string }) => {
      const home = storeHome();
      // The broker checks this under its lock. Here it spares the person choosing a passphrase in vain.
      if (existsSync(storeFile(home))) {
        const hint = 'To make another store, set CURFEW_HOME to a new folder.';
        throw new CurfewError('already_exists', `Curfew is already set up in ${home}.`, hint);
      }
      const { person = userInfo().username, org, keyFile } = options;
      const { store, verifier_key } = await setUp({ person, org, keyFile, ...(await firstPassphrase(cli)) });
      cli.show({ home, store, person, org, verifier_key }, [
        `Curfew is set up in ${home}, with ${person} as approver.`,
        'Keep a copy of the verifier key somewhere else. It is no secret, and shows if the ledger is replaced:',
        `  ${verifier_key}`,
        'Next: curfew target add --help',
      ]);
    });

  const showStatus = async (start: boolean) => {
    const client = await cli.connect({ start }).catch((error: unknown) => {
      const [waiting] = cli.remote ? [] : waitingMarkers();
      if (!waiting || !isCurfewError(error)) throw error;
      throw new CurfewError(error.reason, `${error.message} ${waiting.message}`, error.hint);
    });
    const status = await client.request('broker/status', {});
    cli.show(status, [
      `The broker is running: pid ${status.pid}, version ${status.version}, ${status.records} records.`,
      ...problemLines(status.problems),
      ...status.stops.map(
        ({ run = 'everything', actor, by, at, reason }) =>
          `${by} stopped ${run}${actor ? `, of ${actor},` : ''} at ${localTime(at, Date.now())}: ${reason}`,
      ),
    ]);
    return status;
  };
  const broker = program
    .subcommand('broker', 'start, stop or look at the broker')
    .examples('curfew broker status --json');
  broker.subcommand('start', 'start it now; any other command does so when it needs to').action(async () => {
    await showStatus(true);
  });
  broker
    .subcommand('stop', 'stop it; grants outlive it, so use `curfew stop` to end them')
    .action(() => stop(cli));
  broker
    .command('status')
    .description('say whether it is running and well; exits with 69 if not running, and 1 on a problem')
    .action(async () => failOnProblems((await showStatus(false)).problems));
};

const lostRemoval: Problem = {
  code: 'removal_in_memory',
  message:
    'Access was taken away while nothing could be written, and may be back when the next broker starts.',
  hint: 'Mend the store’s disk, and then revoke or stop again.',
};

async function stop(cli: Cli): Promise<void> {
  const status = cli
    .connect({ home: storeHome(), url: undefined, start: false })
    .then((client) => client.request('broker/status', {}))
    // Whatever keeps the broker from giving its status must not keep it from being stopped.
    .catch(() => undefined);
  const before = await answerInTime(status, patienceMs.greeting, storeHome()).catch((error: unknown) => {
    cli.note(
      `${messageOf(error)} Still waiting. If it is stuck, end the process whose id is in broker.lock.`,
    );
    return undefined;
  });
  const pid = await stopBroker();
  const isLost = before?.problems?.some(({ code }) => code === lostRemoval.code);
  const problems = isLost ? [lostRemoval] : waitingMarkers();
  cli.show({ stopped: pid !== undefined, pid, problems: problems.length > 0 ? problems : undefined }, [
    pid ? 'The broker has stopped.' : 'No broker was running.',
    'An agent’s next call starts one again, and grants still hold. To end all access: curfew stop --reason TEXT',
    ...problemLines(problems),
  ]);
  failOnProblems(problems);
}

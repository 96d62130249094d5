import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { storeFile, storeHome } from '../../machine/paths';
import { hasReason, isCurfewError, messageOf } from '../../protocol/errors';
import type { Result } from '../../protocol/methods';
import { isIntact, launcherPath, readLauncher } from '../../sdk/launcher';
import { notSetUp } from '../../sdk/socket';
import { verifyLedger } from '../../verify/verify-ledger';
import { plural, quoteWord } from '../../words/text';
import { type Cli, exitCodes } from '../cli';
import { describeProblem, waitingMarkers } from '../problems';
import { findExposed } from './exposed';

/** Only a failed check fails the command. Warnings and exposed credentials are just reported. */
export async function doctor(cli: Cli): Promise<void> {
  const checks = await runChecks(cli);
  const exposed = findExposed();
  const ok = checks.every(({ state }) => state !== 'failed');
  if (!ok) process.exitCode = exitCodes.failed;
  const report = checks.flatMap(({ check, state, summary, hint }) => [
    `${check.padEnd(10)}${state.padEnd(9)}${summary}`,
    hint && ' '.repeat(19) + hint,
  ]);
  const exposure =
    exposed.length === 0
      ? ['No credential was found in the usual variables and files.']
      : [
          'An agent started from here could use these without Curfew:',
          ...exposed.map(({ kind, name }) => `  ${kind.padEnd(10)}${name}`),
          '',
          '`curfew run -- AGENT` starts one without the variables. To keep it from the files,',
          'move their credentials into targets, or run it in a container or as another user.',
        ];
  cli.show({ ok, checks, exposed }, [...report, '', ...exposure]);
}

interface Health {
  state: 'ok' | 'warning' | 'failed';
  summary: string;
  hint?: string;
}
type PartHealth = { check: 'store' | 'broker' | 'keychain' | 'ledger' | 'agents' | 'problem' } & Health;

const ok = (summary: string): Health => ({ state: 'ok', summary });
const warning = (summary: string, hint?: string): Health => ({ state: 'warning', summary, hint });
const failed = (summary: string, hint?: string): Health => ({ state: 'failed', summary, hint });
const failure = (error: unknown) => failed(messageOf(error), isCurfewError(error) ? error.hint : undefined);

/** The state of each part. One that fails does not keep the others from being checked. */
async function runChecks(cli: Cli): Promise<PartHealth[]> {
  const home = storeHome();
  if (cli.remote) {
    const reached = cli.connect().then(({ broker }) => ok(`Version ${broker.version}, over WebSocket.`));
    return [{ check: 'broker', ...(await reached.catch(failure)) }];
  }
  if (!existsSync(storeFile(home))) return [{ check: 'store', ...failure(notSetUp(home)) }];

  // Only a broker reads the master key, so starting one is the keychain's test.
  let status: Result<'broker/status'> | undefined;
  let fault: unknown;
  try {
    status = await (await cli.connect()).request('broker/status', {});
  } catch (error) {
    fault = error;
  }
  const isLocked = hasReason(fault, 'vault_locked');
  const notRunning = isLocked ? failed('It cannot start without the master key.') : failure(fault);
  const notRead = isLocked ? failure(fault) : warning('Not checked, since the broker is not running.');
  return [
    { check: 'store', ...store(home) },
    { check: 'broker', ...(status ? broker(status) : notRunning) },
    { check: 'keychain', ...(status ? keychain(home) : notRead) },
    { check: 'ledger', ...(await ledger(home, cli.dist, status?.ledger_fault).catch(failure)) },
    { check: 'agents', ...agents(home) },
    ...(status ? (status.problems ?? []) : waitingMarkers()).map((each): PartHealth => ({
      check: 'problem',
      ...failed(describeProblem(each), each.hint),
    })),
  ];
}

function store(home: string): Health {
  const isOpen = process.platform !== 'win32' && (statSync(home).mode & 0o077) !== 0;
  return isOpen ? warning(`Other users can look into ${home}.`, `chmod 700 ${quoteWord(home)}`) : ok(home);
}

function broker({ pid, version, stops, problems = [] }: Result<'broker/status'>): Health {
  const running = `Running: pid ${pid}, version ${version}.`;
  if (problems.length > 0) return failed(`${running} It has ${plural(problems.length, 'problem')}, below.`);
  if (stops.length === 0) return ok(running);
  return warning(`${running} An emergency stop is in force.`, 'To lift it: curfew resume');
}

function keychain(home: string): Health {
  const { key_file } = JSON.parse(readFileSync(storeFile(home), 'utf8')) as { key_file?: string };
  if (key_file === undefined) return ok('The master key came from the OS keychain.');
  if (!existsSync(key_file)) {
    return failed(`The key file ${key_file} is missing.`, 'Put it back before the broker next starts.');
  }
  const hint = 'An agent that can read it and the store can read every credential.';
  return warning(`Not used: the master key is in ${key_file}.`, hint);
}

async function ledger(home: string, dist: string, fault: string | undefined): Promise<Health> {
  const { ok: holds, records_checked, message } = await verifyLedger(join(home, 'ledger'), { dist });
  if (fault) return failed('It takes no records, so no call can leave.');
  if (!holds) return failed(message ?? 'It does not verify.', 'For the details: curfew audit verify');
  return ok(`${plural(records_checked, 'record')}, verified.`);
}

function agents(home: string): Health {
  const launch = readLauncher(home);
  if (!launch) return ok('None has been set up with `curfew connect`.');
  if (isIntact(launch) && existsSync(launcherPath(home))) return ok(`They start version ${launch.version}.`);
  return failed(
    'They start a Curfew or a Node that is no longer there.',
    'curfew connect --print mends that.',
  );
}

import { writeSync } from 'node:fs';
import { json, text } from 'node:stream/consumers';
import { invalid, isCurfewError } from '../protocol/errors';
import { storeHome } from '../machine/paths';
import { toRpcError } from '../json-rpc/messages';
import type { BrokerReport } from '../sdk/spawn';
import type { Service } from '../fronts/rpc/service';
import type { BrokerProcess } from '../fronts/rpc/broker-process';
import { initStore, withStoreLock } from '../store/offline';
import { logError, serve } from './serve';

/** The work behind each command. broker.main.ts loads it only when it is needed. */
export interface BrokerJobs {
  startService(options: { home: string; dist: string; host: BrokerProcess }): Promise<Service>;
  setUpStore(options: { home: string; dist: string; request: unknown }): Promise<unknown>;
  restoreStore(options: { home: string; dist: string; request: unknown }): Promise<unknown>;
  setStoreAside(options: { home: string; dist: string }): Promise<unknown>;
}

/** The whole of `broker.js`, on the store that `CURFEW_HOME` names. */
export async function runCommand(command: string | undefined, dist: string, jobs: BrokerJobs): Promise<void> {
  const home = storeHome();
  process.umask(0o077);
  process.on('unhandledRejection', (error) => logError(home, error));
  process.on('uncaughtException', (error) => {
    logError(home, error);
    process.exit(1);
  });
  try {
    if (command === 'serve') {
      printReport({ result: await serve(home, (host) => jobs.startService({ home, dist, host })) });
    } else if (command === 'init') {
      const input = await text(process.stdin);
      printReport({
        result: await initStore(home, input, (request) => jobs.setUpStore({ home, dist, request })),
      });
    } else if (command === 'restore') {
      const request = await json(process.stdin).catch(() => undefined);
      printReport({ result: await withStoreLock(home, () => jobs.restoreStore({ home, dist, request })) });
    } else if (command === 'set-aside') {
      printReport({ result: await withStoreLock(home, () => jobs.setStoreAside({ home, dist })) });
    } else
      throw invalid(
        'The broker takes `serve`, `init`, `restore` or `set-aside`.',
        'Run `curfew broker start`.',
      );
  } catch (error) {
    if (!isCurfewError(error)) logError(home, error);
    process.exitCode = 1;
    printReport({ error: toRpcError(error) });
  }
  if (command !== 'serve') process.exit();
}

function printReport(report: BrokerReport<unknown>): void {
  try {
    writeSync(1, `${JSON.stringify(report)}\n`);
  } catch {
    // The starter has gone. Other clients may still want this broker.
  }
}

import { writeSync } from 'node:fs';
import { json, text } from 'node:stream/consumers';
import { invalid, isCurfewError } from '../protocol/errors';
import { storeHome } from '../machine/paths';
import { toRpcError } from '../json-rpc/messages';
import type { Report } from '../sdk/spawn';
import type { Service } from '../fronts/rpc/service';
import { alone } from './alone';
import { logError } from './error-log';
import type { BrokerProcess } from '../fronts/rpc/broker-process';
import { init } from './init';
import { serve } from './serve';

export interface Core {
  startService(options: { home: string; dist: string; host: BrokerProcess }): Promise<Service>;
  setUpStore(options: { home: string; dist: string; request: unknown }): Promise<unknown>;
  restoreStore(options: { home: string; dist: string; request: unknown }): Promise<unknown>;
  setStoreAside(options: { home: string; dist: string }): Promise<unknown>;
}

/** The whole of `broker.js`, on the store that `CURFEW_HOME` names. */
export async function runCommand(command: string | undefined, dist: string, core: Core): Promise<void> {
  const home = storeHome();
  process.umask(0o077);
  process.on('unhandledRejection', (error) => logError(home, error));
  process.on('uncaughtException', (error) => {
    logError(home, error);
    process.exit(1);
  });
  try {
    if (command === 'serve') {
      tell({ result: await serve(home, (host) => core.startService({ home, dist, host })) });
    } else if (command === 'init') {
      const input = await text(process.stdin);
      tell({ result: await init(home, input, (request) => core.setUpStore({ home, dist, request })) });
    } else if (command === 'restore') {
      const request = await json(process.stdin).catch(() => undefined);
      tell({ result: await alone(home, () => core.restoreStore({ home, dist, request })) });
    } else if (command === 'set-aside') {
      tell({ result: await alone(home, () => core.setStoreAside({ home, dist })) });
    } else
      throw invalid(
        'The broker takes `serve`, `init`, `restore` or `set-aside`.',
        'Run `curfew broker start`.',
      );
  } catch (error) {
    if (!isCurfewError(error)) logError(home, error);
    process.exitCode = 1;
    tell({ error: toRpcError(error) });
  }
  if (command !== 'serve') process.exit();
}

function tell(report: Report<unknown>): void {
  try {
    writeSync(1, `${JSON.stringify(report)}\n`);
  } catch {
    // The starter has gone. Other clients may still want this broker.
  }
}

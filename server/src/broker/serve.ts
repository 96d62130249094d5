import { existsSync } from 'node:fs';
import type { BrokerProcess } from '../fronts/rpc/broker-process';
import { Listeners, stopping } from '../fronts/rpc/listeners';
import { failedService, type Service } from '../fronts/rpc/service';
import { lockFile, socketPath, storeFile } from '../machine/paths';
import { tryLock, type Lock } from '../platform/native';
import { clientOn, dial, explainUnreachable, notSetUp } from '../sdk/socket';
import type { Started } from '../sdk/spawn';
import { logError } from './error-log';

const watchMs = 1000;

/**
 * Makes this process the store's broker, unless another is. Once it holds the lock it ends by exiting.
 * It listens before the service starts, which may wait on a person at the keychain. So a client that lost
 * the race to start it waits in line, and hears the same failure as the winner.
 */
export async function serve(
  home: string,
  start: (host: BrokerProcess) => Promise<Service>,
): Promise<Started> {
  if (!existsSync(storeFile(home))) throw notSetUp(home);
  let provide: (service: Service) => void = () => undefined;
  const service = new Promise<Service>((resolve) => (provide = resolve));
  const host = await listen(home, service).catch((error: unknown) => {
    throw explainUnreachable(error, home);
  });
  if (!host) return 'busy';
  try {
    provide(await start(host));
    return 'ready';
  } catch (error) {
    provide(failedService(error));
    host.stop();
    throw error;
  }
}

/** Undefined if another process holds the store's lock. */
async function listen(home: string, service: Promise<Service>): Promise<BrokerProcess | undefined> {
  const lock = tryLock(lockFile(home));
  if (!lock) return undefined;
  const report = (error: unknown) => logError(home, error);
  const listeners = new Listeners({ service, report });
  const path = socketPath(home);
  await listeners.listenOnSocket(path);

  let exiting: Promise<never> | undefined;
  const stop = () => void (exiting ??= listeners.close().then(() => exit(lock)));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, stop);
  setInterval(() => {
    // Not a clean close: that would write into whatever store has taken this one's place.
    if (!lock.holds()) process.exit();
    // With its socket removed nobody can reach it, so it makes room for one that they can.
    if (process.platform !== 'win32' && !existsSync(path)) stop();
  }, watchMs);

  return {
    stop,
    report,
    holdsLock: () => lock.holds(),
    listenWs: (settings) => listeners.listenWs(settings),
    connectToOwnWs: (token) => listeners.dialWs(token),
    async connectToSelf() {
      const socket = await dial(home);
      if (!socket) throw stopping();
      return clientOn(socket);
    },
  };
}

function exit(lock: Lock): never {
  lock.release();
  process.exit();
}

/** The broker's process: its lock, its signals and its log. */
import { appendFileSync, existsSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { BrokerProcess } from '../fronts/rpc/broker-process';
import { Listeners, stopping } from '../fronts/rpc/listeners';
import type { Service } from '../fronts/rpc/service';
import { lockFile, logFile, socketPath, startingFile, storeFile } from '../machine/paths';
import { tryLock, type Lock } from '../platform/native';
import { isCurfewError } from '../protocol/errors';
import { clientOn, dial, explainUnreachable, notSetUp } from '../sdk/socket';
import type { ServeOutcome } from '../sdk/spawn';

const watchMs = 1000;
const mostLogBytes = 256 * 1024;
const longestLogEntry = 4000;

/**
 * Makes this process the store's broker, unless another is. Once it holds the lock it ends by exiting.
 * It listens before the service starts, which may wait on a person at the keychain. So a client that lost
 * the race to start it waits in line, and hears the same failure as the winner.
 */
export async function serve(
  home: string,
  start: (host: BrokerProcess) => Promise<Service>,
): Promise<ServeOutcome> {
  if (!existsSync(storeFile(home))) throw notSetUp(home);
  let provide: (service: Promise<Service>) => void = () => undefined;
  const service = new Promise<Service>((resolve) => (provide = resolve));
  const host = await listen(home, service).catch((error: unknown) => {
    throw explainUnreachable(error, home);
  });
  if (!host) return 'busy';
  try {
    provide(start(host));
    await service;
    return 'ready';
  } catch (error) {
    host.stop();
    throw error;
  } finally {
    // Not awaited: a broker that failed to start must give its reason before it exits.
    rm(startingFile(home), { force: true }).catch(() => undefined);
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
    noteProgress() {
      try {
        writeFileSync(startingFile(home), '', { mode: 0o600 });
      } catch {
        // A disk that cannot be written must not keep away the broker that revokes.
      }
    },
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

/** Notes an error in broker.log. When that is full it becomes broker.log.1, replacing the last. */
export function logError(home: string, error: unknown): void {
  const path = logFile(home);
  const entry = `${new Date().toISOString()} ${describe(error).slice(0, longestLogEntry)}\n`;
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > mostLogBytes) renameSync(path, `${path}.1`);
    appendFileSync(path, entry, { mode: 0o600 });
  } catch {
    // The disk is full or the store is gone, and there is nowhere else to say so.
  }
}

/** The kind of error and where it arose. Libraries quote their input in messages, so most are left out. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return `A thrown ${typeof error}`;
  const { name, message, stack = '', code, syscall } = error as NodeJS.ErrnoException;
  const detail = isCurfewError(error) || syscall !== undefined ? message : code;
  const afterMessage = stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length) : '';
  const frames = afterMessage.split('\n').filter((line) => line.startsWith('    at '));
  return [detail === undefined ? name : `${name}: ${detail}`, ...frames].join('\n');
}

import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import { CurfewError, isCurfewError } from '../protocol/errors';
import type { Params } from '../protocol/methods';
import { logFile, startingFile, storeHome } from '../machine/paths';
import { pidState } from '../machine/processes';
import { isOlder, version } from '../protocol/version';
import type { Client, Connection, ConnectOptions } from './client';
import { clientOn, dial } from './socket';
import { runBroker, type ServeOutcome } from './spawn';

export type LocalOptions = Pick<ConnectOptions, 'home' | 'dist' | 'start' | 'client'>;

/** Long enough for a person to unlock the keychain that a starting broker waits on. */
const answerMs = 150_000;
/** How long the lock may be held by a process that does not listen, such as a broker that is closing. */
const lockedMs = 30_000;
/** A starting broker that has read no segment for this long may be stuck. */
const progressMs = 30_000;
const pollMs = 20;
const respawnMs = 500;
const reapMs = 500;
const firstToStream = '1.2.0';

const sleep = (ms: number) => new Promise((wake) => setTimeout(wake, ms));

export function placeOf({ home, dist = __dirname }: LocalOptions): { home: string; dist: string } {
  return { home: storeHome(home), dist: resolve(dist) };
}

/** Finds the store's broker, starting one or replacing an older one if that is allowed. */
export async function connectLocal(options: LocalOptions, token?: string): Promise<Connection> {
  const place = placeOf(options);
  const { start = true, client } = options;
  const hello = { version, client, token };
  const giveUpAt = Date.now() + lockedMs;
  let started: ServeOutcome | undefined;
  let spawnAt = 0;
  for (;;) {
    const found = await findBroker(place.home, hello);
    // A broker that this client has just started is the newest that it has, whatever its version.
    if (found && (!start || started === 'ready' || !isOlder(found.broker.version, version))) return found;
    if (!start) throw notRunning();
    if (found) await stop(found);
    else if (Date.now() < spawnAt) await sleep(pollMs);
    else if (Date.now() > giveUpAt) throw notAnswering(place.home);
    else {
      started = await runBroker<ServeOutcome>(place, 'serve');
      spawnAt = Date.now() + respawnMs;
    }
  }
}

/** A fresh socket to a broker of this version or newer, for a caller with its own JSON-RPC client. */
export async function openSocket(options: LocalOptions = {}): Promise<Socket> {
  (await connectLocal(options)).close();
  const socket = await dial(storeHome(options.home));
  if (!socket) throw notRunning();
  return socket;
}

/** Resolves once the broker has gone: with its pid, or undefined if none was running. */
export async function stopBroker({ home }: { home?: string } = {}): Promise<number | undefined> {
  const found = await findBroker(storeHome(home), { version });
  if (found) await stop(found);
  return found?.broker.pid;
}

/** Undefined if no broker listens, or the one that does is on its way out. */
async function findBroker(home: string, hello: Params<'hello'>): Promise<Connection | undefined> {
  const socket = await dial(home);
  if (!socket) return undefined;
  try {
    return await greet(clientOn(socket), hello, () =>
      isReadingLedger(home) ? undefined : notAnswering(home),
    );
  } catch (error) {
    if (isGoing(error)) return undefined;
    throw error;
  }
}

/** Whether the store's broker is starting, and has read a segment of its ledger lately. */
export function isReadingLedger(home: string): boolean {
  try {
    return Math.abs(Date.now() - statSync(startingFile(home)).mtimeMs) < progressMs;
  } catch {
    return false;
  }
}

/** Says hello, and closes the client if that fails. */
export async function greet(
  client: Client,
  hello: Params<'hello'>,
  silence: () => CurfewError | undefined,
): Promise<Connection> {
  try {
    const broker = await withTimeout(client.request('hello', hello), answerMs, silence);
    if (isOlder(broker.version, version)) client.request = forOlderBroker(client, broker.version);
    return Object.assign(client, { broker });
  } catch (error) {
    client.close();
    throw error;
  }
}

/** For a broker that cannot be replaced, as over WebSocket. One that does not stream gives output in the result. */
function forOlderBroker(client: Client, its: string): Client['request'] {
  const request = client.request.bind(client);
  const leftOut = isOlder(its, firstToStream) ? { stream: undefined, cancel_if_unread: undefined } : {};
  const advice = `The broker is version ${its} and this client ${version}, so the broker may need an update.`;
  return (method, params, signal) => {
    const known = /^call\/|^request\/wait$/.test(method) ? { ...params, ...leftOut } : params;
    return request(method, known, signal).catch((error: unknown) => {
      if (!isCurfewError(error) || !['invalid_request', 'unknown_method'].includes(error.reason)) throw error;
      throw new CurfewError(error.reason, error.message, [error.hint, advice].join(' ').trim());
    });
  };
}

/** Rejects with `timedOut()` after `ms`, or waits as long again if that is undefined. The work goes on. */
export function withTimeout<T>(work: Promise<T>, ms: number, timedOut: () => Error | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer = setTimeout(function expire() {
      const error = timedOut();
      if (error) reject(error);
      else timer = setTimeout(expire, ms);
    }, ms);
    void work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

/** A broker closes its connections only by exiting, after it has let go of the lock. */
async function stop(connection: Connection): Promise<void> {
  try {
    await connection.request('broker/stop', {}).catch((error: unknown) => {
      if (!isGoing(error)) throw error;
    });
    await new Promise<void>((closed) => connection.onClose(closed));
  } finally {
    connection.close();
  }
  // The pid lingers until the parent collects it, which a container's init may never do.
  const reapedBy = Date.now() + reapMs;
  while (pidState(connection.broker.pid) === 'own' && Date.now() < reapedBy) await sleep(pollMs);
}

function isGoing(error: unknown): boolean {
  return isCurfewError(error) && error.reason === 'broker_unreachable' && !(error instanceof NotAnswering);
}

class NotAnswering extends CurfewError {}

function notAnswering(home: string): CurfewError {
  return new NotAnswering(
    'broker_unreachable',
    `The broker of ${home} holds the store and does not answer.`,
    `See ${logFile(home)}. If it is stuck, end the process whose id is in broker.lock, and try again.`,
  );
}

function notRunning(): CurfewError {
  return new CurfewError('broker_unreachable', 'The broker is not running.', 'Run `curfew broker start`.');
}

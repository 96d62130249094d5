import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock, type Lock } from '../platform/native';
import { SerialQueue } from '../platform/queues';
import { CurfewError } from '../protocol/errors';
import { lockFile, socketPath, storeFile } from '../machine/paths';
import type { Client } from '../sdk/client';
import { clientOn, dial, explainUnreachable, notSetUp } from '../sdk/socket';
import type { Started } from '../sdk/spawn';
import type { Service } from '../fronts/rpc/service';
import { refusingSession, type Backend, type Served } from '../fronts/rpc/attach';
import { logError } from './error-log';
import type { BrokerProcess, WsSettings } from '../fronts/rpc/broker-process';
import { listenOnSocket, type Listener } from '../fronts/rpc/socket-listener';
import { listenOnWebSocket, type WsListener } from '../fronts/rpc/ws-listener';

const watchMs = 1000;
/** How long the service has to close, and then how long clients have to take their last answers. */
const closeMs = 20_000;
const lingerMs = 1000;

/** Makes this process the store's broker, unless another is. Once it holds the lock it ends by exiting. */
export async function serve(
  home: string,
  start: (host: BrokerProcess) => Promise<Service>,
): Promise<Started> {
  if (!existsSync(storeFile(home))) throw notSetUp(home);
  let broker: Broker;
  try {
    const lock = tryLock(lockFile(home));
    if (!lock) return 'busy';
    broker = new Broker(home, lock);
    await broker.listen();
  } catch (error) {
    throw explainUnreachable(error, home);
  }
  await broker.start(start);
  return 'ready';
}

/**
 * It listens before the service starts, which may wait on a person at the keychain. So a client that lost
 * the race to start it waits in line, and hears the same failure as the winner.
 */
class Broker implements BrokerProcess {
  private readonly backend: Backend;
  private provide: (service: Service) => void = () => undefined;
  private socket: Listener | undefined;
  private ws: { listener: WsListener; settings: WsSettings } | undefined;
  private readonly wsChanges = new SerialQueue();
  private stopping = false;

  constructor(
    private readonly home: string,
    private readonly lock: Lock,
  ) {
    const service = new Promise<Service>((provide) => (this.provide = provide));
    this.backend = { service, report: this.report };
  }

  async listen(): Promise<void> {
    const path = socketPath(this.home);
    this.socket = await listenOnSocket(path, this.backend);
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, this.stop);
    setInterval(() => {
      // Not a clean close: that would write into whatever store has taken this one's place.
      if (!this.lock.holds()) process.exit();
      // With its socket swept away nobody can reach it, so it makes room for one that they can.
      if (process.platform !== 'win32' && !existsSync(path)) this.stop();
    }, watchMs);
  }

  async start(start: (host: BrokerProcess) => Promise<Service>): Promise<void> {
    try {
      this.provide(this.untilStopping(await start(this)));
    } catch (error) {
      this.provide(failedService(error));
      this.stop();
      throw error;
    }
  }

  readonly stop = (): void => {
    if (this.stopping) return;
    this.stopping = true;
    void this.exit();
  };

  readonly listenWs = (settings: WsSettings | undefined): Promise<{ url: string } | undefined> => {
    const change = this.wsChanges.take(() => this.changeWs(settings));
    change.catch(this.report);
    return change;
  };

  readonly connectToSelf = async (): Promise<Client> => {
    const socket = await dial(this.home);
    if (!socket) throw stopping();
    return clientOn(socket);
  };

  readonly connectToOwnWs = async (token: string): Promise<Client | undefined> => {
    // The service turns the listener on while it starts.
    await this.backend.service;
    await this.wsChanges.settled();
    return this.ws?.listener.dial(token);
  };

  readonly holdsLock = (): boolean => this.lock.holds();

  readonly report = (error: unknown): void => logError(this.home, error);

  private async changeWs(settings: WsSettings | undefined): Promise<{ url: string } | undefined> {
    const previous = this.ws;
    const open = async (settings: WsSettings) => ({
      settings,
      listener: await listenOnWebSocket(settings, this.backend),
    });
    // The new listener may want the old one's port.
    previous?.listener.close();
    for (const link of previous?.listener.links() ?? []) link.drop();
    this.ws = undefined;
    if (!settings) return undefined;
    try {
      this.ws = await open(settings);
      return { url: this.ws.listener.url };
    } catch (error) {
      if (previous) {
        this.ws = await open({ ...previous.settings, port: previous.listener.port });
      }
      throw error;
    }
  }

  private untilStopping(service: Served): Served {
    return {
      capabilities: service.capabilities,
      checkToken: (token, address) => service.checkToken(token, address),
      close: () => service.close(),
      connect: (peer) => {
        if (this.stopping) throw stopping();
        const session = service.connect(peer);
        return {
          request: (method, params, signal) =>
            this.stopping ? Promise.reject(stopping()) : session.request(method, params, signal),
          close: () => session.close(),
        };
      },
    };
  }

  /** Connections stay open to the last, so a client that sees its own close knows that the lock is free. */
  private async exit(): Promise<never> {
    const listeners = [this.socket, this.ws?.listener].filter((listener) => listener !== undefined);
    await sleep(0); // Whoever asked for the stop is answered first.
    for (const listener of listeners) listener.close();
    const closed = this.backend.service.then((service) => service.close()).catch(this.report);
    await Promise.race([closed, sleep(closeMs)]);
    const until = performance.now() + lingerMs;
    const isQuiet = () => listeners.every((listener) => listener.links().every((link) => link.isQuiet));
    do await sleep(10);
    while (!isQuiet() && performance.now() < until);
    this.lock.release();
    process.exit();
  }
}

function failedService(error: unknown): Served {
  return {
    capabilities: {},
    connect: () => refusingSession(error),
    checkToken() {
      throw error;
    },
    close: () => Promise.resolve(),
  };
}

function stopping(): CurfewError {
  return new CurfewError('broker_unreachable', 'The broker is stopping, and did not do this.', 'Try again.');
}

import { setTimeout as sleep } from 'node:timers/promises';
import { SerialQueue } from '../../platform/queues';
import { CurfewError } from '../../protocol/errors';
import type { Client } from '../../sdk/client';
import type { WsSettings } from './broker-process';
import { type Backend, failedService, type Service } from './service';
import { type Listener, listenOnSocket } from './socket-listener';
import { listenOnWebSocket, type WsListener } from './ws-listener';

/** How long the service has to close, and then how long clients have to take their last answers. */
const closeMs = 20_000;
const lingerMs = 1000;

/** The broker's socket and, while that is turned on, its WebSocket, in front of one service. */
export class Listeners {
  private readonly backend: Backend;
  private socket: Listener | undefined;
  private ws: { listener: WsListener; settings: WsSettings } | undefined;
  private readonly wsChanges = new SerialQueue();
  private isClosing = false;

  /** If `service` rejects, every client is told that error, and never just that the broker is stopping. */
  constructor({ service, report }: Backend) {
    this.backend = { service: service.then((started) => this.untilClosing(started), failedService), report };
  }

  async listenOnSocket(path: string): Promise<void> {
    this.socket = await listenOnSocket(path, this.backend);
  }

  /** As `BrokerProcess.listenWs` describes. */
  listenWs(settings: WsSettings | undefined): Promise<{ url: string } | undefined> {
    const change = this.wsChanges.take(() => this.changeWs(settings));
    change.catch(this.backend.report);
    return change;
  }

  async dialWs(token: string): Promise<Client | undefined> {
    // The service turns the listener on while it starts.
    await this.backend.service;
    await this.wsChanges.settled();
    return this.ws?.listener.dial(token);
  }

  /**
   * Refuses new requests at once, closes the service, and sends the answers that it still gives. Connections
   * stay open until the process exits, so a client that sees its own close knows that the store's lock is free.
   */
  async close(): Promise<void> {
    this.isClosing = true;
    const listeners = [this.socket, this.ws?.listener].filter((listener) => listener !== undefined);
    await sleep(0); // Whoever asked for the stop is answered first.
    for (const listener of listeners) listener.close();
    const closed = this.backend.service.then((service) => service.close()).catch(this.backend.report);
    await Promise.race([closed, sleep(closeMs)]);
    const until = performance.now() + lingerMs;
    const areQuiet = () =>
      listeners.every((listener) => listener.connections().every(({ isQuiet }) => isQuiet));
    do await sleep(10);
    while (!areQuiet() && performance.now() < until);
  }

  private async changeWs(settings: WsSettings | undefined): Promise<{ url: string } | undefined> {
    const previous = this.ws;
    const open = async (settings: WsSettings) => ({
      settings,
      listener: await listenOnWebSocket(settings, this.backend),
    });
    // The new listener may want the old one's port.
    previous?.listener.close();
    for (const connection of previous?.listener.connections() ?? []) connection.drop();
    this.ws = undefined;
    if (!settings) return undefined;
    try {
      this.ws = await open(settings);
      return { url: this.ws.listener.url };
    } catch (error) {
      if (previous) this.ws = await open({ ...previous.settings, port: previous.listener.port });
      throw error;
    }
  }

  private untilClosing(service: Service): Service {
    return {
      ...service,
      connect: (peer) => {
        if (this.isClosing) throw stopping();
        const handler = service.connect(peer);
        return {
          ...handler,
          request: (method, params, cancellation) => {
            if (this.isClosing) throw stopping();
            return handler.request(method, params, cancellation);
          },
        };
      },
    };
  }
}

export function stopping(): CurfewError {
  return new CurfewError('broker_unreachable', 'The broker is stopping, and did not do this.', 'Try again.');
}

import type { KeyObject } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { socketPath, storeFile, storeHome } from '../../../server/src/machine/paths';
import { hasReason, messageOf } from '../../../server/src/protocol/errors';
import type { MethodName, Notifications, Params, Result } from '../../../server/src/protocol/methods';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import { version } from '../../../server/src/protocol/version';
import { type Approver, exportKey, importKey, logIn } from '../../../server/src/sdk/approver';
import type { Requester } from '../../../server/src/sdk/client';
import { openSocket } from '../../../server/src/sdk/local';
import { dial } from '../../../server/src/sdk/socket';
import type { Notification } from './language-client.main';
import { type BrokerState, stateAfter, unavailable } from './state';

const retryMs = 1000;

interface BrokerConnection {
  socket: Socket;
  client: Requester;
  approver?: Approver;
}

/** This window's one connection to the store's broker, logged in with the editor's key. It reconnects by itself. */
export class Broker implements Requester, vscode.Disposable {
  state: BrokerState = 'connecting';
  /** Why the last attempt to connect failed. */
  error?: unknown;
  /** Present exactly while the state is `ready`. */
  overview?: Overview;

  private readonly stateChanges = new vscode.EventEmitter<BrokerState>();
  /** After `ready`, read again whatever was being followed: notifications may have been missed. */
  readonly onDidChangeState = this.stateChanges.event;
  private readonly changes = new vscode.EventEmitter<void>();
  /** The state or the overview is new. */
  readonly onDidChange = this.changes.event;
  private readonly notifications = new vscode.EventEmitter<Notification>();

  private connection?: BrokerConnection;
  private connecting = Promise.resolve();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly context: vscode.ExtensionContext,
    readonly log: vscode.LogOutputChannel,
  ) {
    this.onNotification('overview/changed', () => void this.refresh());
  }

  /** The store's folder. The setting has machine scope, so no workspace can choose it. */
  get home(): string {
    return storeHome(vscode.workspace.getConfiguration('curfew').get<string>('home') || undefined);
  }

  get dist(): string {
    return this.context.asAbsolutePath('dist');
  }

  /** How to start the packaged CLI for this store, on the editor's own Node. */
  cliCommand(...words: string[]) {
    const env = { ELECTRON_RUN_AS_NODE: '1', CURFEW_HOME: this.home };
    return { program: process.execPath, args: [join(this.dist, 'curfew.js'), ...words], env };
  }

  /** Saves this editor's own approver key for the store with this folder and id. */
  async keepKey(home: string, store: string, key: KeyObject): Promise<void> {
    await this.context.secrets.store(keyName(home, store), exportKey(key));
  }

  /** Rejects with a CurfewError that names the next step, in any state. */
  async request<M extends MethodName>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
  ): Promise<Result<M>> {
    await this.connecting;
    if (!this.connection) throw unavailable(this.state);
    return this.connection.client.request(method, params, signal);
  }

  /** The listener outlasts reconnections. */
  onNotification<N extends keyof Notifications>(name: N, listener: (params: Notifications[N]) => void) {
    return this.notifications.event((sent) => {
      if (sent.name === name) listener(sent.params as Notifications[N]);
    });
  }

  /** Signs with the editor's key. Call its methods only on a person's click. */
  async approver(): Promise<Approver> {
    await this.connecting;
    if (!this.connection?.approver) throw unavailable(this.state);
    return this.connection.approver;
  }

  /** The overview as it is now. */
  async read(): Promise<Overview> {
    await this.approver();
    return this.request('overview/read', {});
  }

  /** Connects afresh, starting a broker if the store has none. It never rejects: see `state`. */
  connect(): Promise<void> {
    return (this.connecting = this.connecting.then(async () => {
      this.dispose();
      try {
        if (!existsSync(storeFile(this.home))) {
          this.enter('not_set_up');
          return;
        }
        this.enter('connecting');
        await this.open();
      } catch (error) {
        this.fail(error);
      }
    }));
  }

  /** Disconnects from the broker, which goes on running. */
  dispose(): void {
    clearTimeout(this.timer);
    const connection = this.connection;
    this.connection = undefined;
    connection?.socket.destroy();
  }

  private async open(): Promise<void> {
    const { home, dist } = this;
    const { startClient } = await import('./language-client.main');
    const socket = await openSocket({ home, dist });
    const client = await startClient(socket, this.log, (sent) => this.notifications.fire(sent));
    const connection: BrokerConnection = (this.connection = { socket, client });
    socket.once('close', () => this.closed(connection));
    const { store } = await client.request('hello', { version });
    const key = await this.context.secrets.get(keyName(home, store));
    if (!key) {
      this.enter('not_enrolled');
      return;
    }
    connection.approver = await logIn(client, importKey(key));
    await client.request('overview/watch', {});
    this.enter('ready', await client.request('overview/read', {}));
  }

  /** A broker that was told to stop takes its socket with it, and is left stopped. One that died is replaced. */
  private closed(connection: BrokerConnection): void {
    if (connection !== this.connection) return;
    const died = this.state === 'ready' && existsSync(this.home) && existsSync(socketPath(this.home));
    this.connection = undefined;
    if (died) void this.connect();
    else this.enter('stopped');
  }

  private async refresh(): Promise<void> {
    await this.connecting;
    const connection = this.connection;
    try {
      const overview = await connection?.client.request('overview/read', {});
      if (overview && connection === this.connection) this.enter('ready', overview);
    } catch (error) {
      const isGoing = hasReason(error, 'broker_unreachable');
      if (connection === this.connection && !isGoing) this.fail(error);
    }
  }

  private fail(error: unknown): void {
    this.log.warn(messageOf(error));
    this.enter(stateAfter(error), undefined, error);
  }

  private enter(state: BrokerState, overview?: Overview, error?: unknown): void {
    const isNew = state !== this.state;
    Object.assign(this, { state, overview, error });
    if (!this.connection && state !== 'connecting') this.retryLater();
    if (isNew) this.stateChanges.fire(state);
    this.changes.fire();
  }

  /** Connects once another program has set up the store or started a broker. */
  private retryLater(): void {
    clearTimeout(this.timer);
    if (this.state === 'version_mismatch') return;
    const timer = (this.timer = setTimeout(() => {
      void this.isWorthConnecting().then((worth) => {
        if (timer !== this.timer || this.connection || this.state === 'connecting') return;
        if (worth) void this.connect();
        else this.retryLater();
      });
    }, retryMs));
  }

  private async isWorthConnecting(): Promise<boolean> {
    if (this.state === 'not_set_up') return existsSync(storeFile(this.home));
    const socket = await dial(this.home).catch(() => undefined);
    socket?.destroy();
    return socket !== undefined;
  }
}

/** The folder is in the name, so that a broker elsewhere cannot get a signature by claiming this store's id. */
const keyName = (home: string, store: string) => `approver-key v1 ${store} ${realpathSync.native(home)}`;

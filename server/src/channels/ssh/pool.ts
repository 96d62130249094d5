import type { Client, ClientChannel } from 'ssh2';
import type { Clock } from '../../platform/clock';
import { within } from '../../platform/wait';
import { messageOf } from '../../protocol/errors';
import { SshFailure } from './failure';
import { openSession } from './internals';
import type { CredentialLogins } from './logins';
import { LoginChain } from './login-chain';
import type { SshEndpoint } from './schema';

/** Half of sshd's default MaxSessions, because it frees a session some time after closing it. */
const sessionsEach = 5;
const mostConnections = 10;
/** Well under sshd's default MaxStartups. */
const mostDialling = 3;
const mostFailedOpens = 4;
const openWaitMs = 10_000;
const idleMs = 5 * 60_000;

/** An open session on which nothing has been sent. */
export interface SshSession {
  channel: ClientChannel;
  isConnected(): boolean;
  /** Call once. `abandoned` if the server may still hold the session, so that its connection is not used again. */
  end(abandoned?: boolean): void;
}

interface PooledConnection {
  chain: LoginChain;
  client: Client;
  busy: number;
  /** Falls when the server refuses a session. At zero, the connection closes once it is idle. */
  capacity: number;
  /** A session has ended since the last refusal. sshd may still count it, so the next refusal proves nothing. */
  freeing?: boolean;
  cancelIdle?: () => void;
}

interface QueuedCall {
  signal: AbortSignal;
  failedOpens: number;
  resolve(session: SshSession): void;
  reject(error: unknown): void;
}

/** One grant's connections to one target, and the calls that wait for them. */
export class SshPool {
  private readonly connections = new Set<PooledConnection>();
  private readonly dialling = new Set<LoginChain>();
  private queue = new Set<QueuedCall>();
  /** Set when a further connection fails while others work: the queue then waits for those. */
  private full = false;
  private closed = false;

  constructor(
    readonly key: { target: string; endpoint: SshEndpoint; credential: string },
    readonly logins: CredentialLogins,
    private readonly clock: Clock,
  ) {}

  session(signal: AbortSignal): Promise<SshSession> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const waiter = { signal, failedOpens: 0, resolve, reject };
      signal.addEventListener('abort', () => {
        this.queue.delete(waiter);
        reject(signal.reason as Error);
      });
      this.queue.add(waiter);
      this.dispatch();
    });
  }

  /** Lets running commands finish, and starts no more. */
  retire(): void {
    this.closed = true;
    for (const chain of this.dialling) chain.close();
    for (const connection of this.connections) this.limit(connection, 0);
    this.dispatch();
  }

  /** The next call connects again. */
  closeIdle(): void {
    for (const connection of this.connections) if (connection.busy === 0) this.limit(connection, 0);
  }

  close() {
    this.retire();
    for (const { chain } of this.connections) chain.close();
    return this.logins.derived;
  }

  private dispatch(): void {
    if (this.closed) this.failQueue(new SshFailure('session', 'The connection was withdrawn.'));
    const usable = this.usable();
    for (const waiter of this.queue) {
      const free = usable.find(({ busy, capacity }) => busy < capacity);
      if (!free) break;
      this.queue.delete(waiter);
      void this.open(free, waiter);
    }
    if (this.queue.size === 0 || usable.length === 0) this.full = false;
    // The first goes alone, so that a wrong password is tried once.
    const room = usable.length === 0 ? 1 : Math.min(mostDialling, mostConnections - usable.length);
    const wanted = this.full ? 0 : Math.min(room, Math.ceil(this.queue.size / sessionsEach));
    while (this.dialling.size < wanted) void this.dial();
  }

  private usable(): PooledConnection[] {
    return [...this.connections].filter(({ chain, capacity }) => chain.isOpen && capacity > 0);
  }

  private async dial(): Promise<void> {
    const chain = new LoginChain(this.key.endpoint.proxy_command, this.logins, this.clock);
    this.dialling.add(chain);
    try {
      const connection = {
        chain,
        client: await chain.reach(this.key.endpoint),
        busy: 0,
        capacity: sessionsEach,
      };
      this.connections.add(connection);
      this.closeWhenIdle(connection);
      void chain.closed.then(() => this.forget(connection));
    } catch (error) {
      chain.close();
      if (this.usable().length === 0) this.failQueue(error);
      else this.full = true;
    }
    this.dialling.delete(chain);
    this.dispatch();
  }

  /** An open that fails has sent nothing, so its call goes back to the head of the queue. */
  private async open(connection: PooledConnection, waiter: QueuedCall): Promise<void> {
    connection.busy++;
    connection.cancelIdle?.();
    try {
      // A connection can be lost with no error, as when a laptop changes networks.
      const channel = await within(this.clock, openSession(connection.client), { ms: openWaitMs });
      if (!channel) {
        connection.capacity = 0;
        throw new Error('it did not answer');
      }
      const end = (abandoned = false) => {
        channel.close();
        connection.freeing = true;
        this.release(connection, abandoned ? 0 : connection.capacity);
      };
      if (waiter.signal.aborted) end();
      else waiter.resolve({ channel, end, isConnected: () => connection.chain.isOpen });
    } catch (error) {
      const others = connection.busy - 1;
      const excused = others > 0 || connection.freeing;
      connection.freeing = false;
      if (!excused && ++waiter.failedOpens === mostFailedOpens) {
        waiter.reject(new SshFailure('session', `The host gave no session: ${messageOf(error)}.`));
      } else if (!waiter.signal.aborted) this.queue = new Set([waiter, ...this.queue]);
      this.release(connection, Math.max(1, others));
    }
  }

  private release(connection: PooledConnection, capacity: number): void {
    connection.busy--;
    this.limit(connection, capacity);
    this.dispatch();
  }

  private limit(connection: PooledConnection, capacity: number): void {
    connection.capacity = Math.min(connection.capacity, capacity);
    if (connection.busy === 0) this.closeWhenIdle(connection);
  }

  private closeWhenIdle(connection: PooledConnection): void {
    connection.cancelIdle?.();
    if (connection.capacity === 0) connection.chain.close();
    else connection.cancelIdle = this.clock.after(idleMs, () => connection.chain.close());
  }

  private forget(connection: PooledConnection): void {
    connection.capacity = 0;
    connection.cancelIdle?.();
    this.connections.delete(connection);
    this.dispatch();
  }

  private failQueue(error: unknown): void {
    for (const waiter of this.queue) waiter.reject(error);
    this.queue.clear();
  }
}

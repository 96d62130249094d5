import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'ssh2';
import type { Clock } from '../../platform/clock';
import { within } from '../../platform/wait';
import { describe } from './destination';
import { SshFailure } from './failure';
import { handshake, hostKeyTypes, KeyShown, NoSuchKeyType } from './handshake';
import type { CredentialLogins, HopLogin } from './logins';
import type { HostKey } from './known-hosts';
import { startProxyCommand } from './programs';
import type { SshEndpoint, SshHop } from './schema';

/** Leaves time to confirm the use of a key in an agent. */
const loginWaitMs = 40_000;
const probeWaitMs = 10_000;
/** A busy sshd drops some new connections at once (MaxStartups). */
const redialDelaysMs = [50, 150, 400, 1000];

/** A chain of logins, each made through the one before. Losing any closes them all. */
export class LoginChain {
  /** Resolves when the chain has closed, for whatever reason. */
  readonly closed: Promise<void>;
  private readonly closing = new AbortController();
  private readonly clients: Client[] = [];
  private readonly streams = new Set<Duplex>();
  private proxy?: ReturnType<typeof startProxyCommand>;

  constructor(
    private readonly proxyCommand: string | undefined,
    private readonly logins: CredentialLogins,
    private readonly clock: Clock,
  ) {
    this.closed = new Promise((resolve) => this.closing.signal.addEventListener('abort', () => resolve()));
  }

  get isOpen(): boolean {
    return !this.closing.signal.aborted;
  }

  /** Logs in to each jump host, and then to the target. */
  async reach(endpoint: SshEndpoint): Promise<Client> {
    for (const jump of endpoint.jumps) await this.extend(jump);
    return this.extend(endpoint);
  }

  /** Logs in to the next hop. */
  async extend(hop: SshHop): Promise<Client> {
    const client = await this.negotiate(hop, await this.logins.login(this.clients.length, hop.user));
    const close = () => this.close();
    this.clients.push(client.on('error', close).on('end', close).on('close', close));
    return client;
  }

  /** The key of the next hop: one of its `host_keys` if it has any of those. Nothing logs in there. */
  async probe(hop: SshHop): Promise<HostKey> {
    const ending = await this.negotiate(hop).catch((error: unknown) => error);
    if (ending instanceof KeyShown) return ending.key;
    throw ending;
  }

  close(): void {
    if (!this.isOpen) return;
    this.closing.abort();
    for (const client of this.clients.toReversed()) client.end();
    for (const stream of this.streams) stream.destroy();
  }

  /** A host shows one key for each connection, and a fingerprint does not tell its type: so each is asked for. */
  private async negotiate(hop: SshHop, login?: HopLogin): Promise<Client> {
    const isPinned = (type: string) => Number(hop.host_key_types?.includes(type) ?? false);
    let types = hostKeyTypes.toSorted((a, b) => isPinned(b) - isPinned(a));
    let first: KeyShown | undefined;
    for (;;) {
      try {
        return await this.attemptWithRedials(hop, types, login);
      } catch (error) {
        if (!(error instanceof KeyShown)) throw error instanceof NoSuchKeyType ? (first ?? error) : error;
        if (hop.host_keys.length === 0 || hop.host_keys.includes(error.key.fingerprint)) throw error;
        first ??= error;
        const others = types.filter((type) => type !== error.key.type);
        if (others.length === 0 || others.length === types.length) throw first;
        types = others;
      }
    }
  }

  private async attemptWithRedials(hop: SshHop, types: string[], login?: HopLogin): Promise<Client> {
    for (const delay of this.proxyCommand === undefined ? redialDelaysMs : []) {
      try {
        return await this.attempt(hop, types, login);
      } catch (error) {
        if (!(error instanceof SshFailure && error.kind === 'dropped' && this.isOpen)) throw error;
        await sleep(delay * (1 + Math.random()));
      }
    }
    return this.attempt(hop, types, login);
  }

  private async attempt(hop: SshHop, types: string[], login?: HopLogin): Promise<Client> {
    let stream: Duplex | undefined;
    const open = async () => {
      this.closing.signal.throwIfAborted();
      this.streams.add((stream = await this.open(hop)));
      return stream;
    };
    try {
      const ms = login ? loginWaitMs : probeWaitMs;
      const client = await within(this.clock, handshake({ hop, types, login }, open), { ms });
      if (!client) throw new SshFailure('connect', `${describe(hop)} did not answer in time.`);
      return client;
    } catch (error) {
      stream?.destroy();
      const failure = SshFailure.from(error, 'connect');
      if (failure.unreachable && this.proxy && stream === this.proxy.stream) {
        failure.proxyOutput = await this.proxy.errorOutput();
      }
      throw failure;
    }
  }

  private open(hop: SshHop): Duplex | Promise<Duplex> {
    const jump = this.clients.at(-1);
    if (jump) return forward(jump, hop);
    if (this.proxyCommand === undefined) return connect(hop.port, hop.host).setNoDelay(true);
    this.proxy = startProxyCommand(this.proxyCommand, this.logins.stored.surroundings);
    return this.proxy.stream;
  }
}

function forward(jump: Client, hop: SshHop): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    jump.forwardOut('127.0.0.1', 0, hop.host, hop.port, (error, stream) => {
      if (!error) resolve(stream);
      else
        reject(new SshFailure('connect', `The jump host cannot reach ${describe(hop)}: ${error.message}.`));
    });
  });
}

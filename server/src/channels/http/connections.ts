import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, type DetailedPeerCertificate, type SecureContext } from 'node:tls';
import { type Dispatcher, Pool } from 'undici';
import { cancelled, Failure, problemOf } from './failure';
import { basicHeader, type ClientCertificate } from './keys';
import { distrust, trustFor } from './trust';
import type { HttpEndpoint } from './schema';

const connectionsPerOrigin = 64;
const connectLimitMs = 15_000;
/** Agents pause between calls. A server's own Keep-Alive hint overrides this. */
const idleMs = 25_000;

/** Kept HTTP/1.1 connections, by origin, made through a target's proxy and checked against its CA. */
export class Connections {
  private readonly pools = new Map<string, Pool>();
  private readonly sockets = new Set<Socket>();
  private readonly contexts = new Map<string, SecureContext>();
  private identity: ClientCertificate | undefined;
  private closed = false;

  constructor(
    private readonly endpoint: HttpEndpoint,
    private readonly proxyLogin: string | undefined,
  ) {}

  /** Sets the client certificate for connections made from now on. A proxy never sees it. */
  present(identity: ClientCertificate): void {
    if (identity.cert !== this.identity?.cert) this.contexts.clear();
    this.identity = identity;
  }

  to(origin: string): Dispatcher {
    if (this.closed) throw cancelled;
    let pool = this.pools.get(origin);
    if (pool) return pool;
    pool = new Pool(origin, {
      connections: connectionsPerOrigin,
      keepAliveTimeout: idleMs,
      // Each call has its own time limit.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxHeaderSize: 64 * 1024,
      connect: (_options, done) => {
        this.open(new URL(origin)).then(
          (socket) => done(null, socket),
          (error: unknown) => {
            // undici connects again, without end, after errors that have certain codes. A Failure has none.
            done(Failure.of(problemOf(error)), null);
          },
        );
      },
    });
    this.pools.set(origin, pool);
    return pool;
  }

  /** A new connection, on which nothing has been sent. */
  async open(url: URL): Promise<Socket> {
    const { proxy } = this.endpoint;
    const socket = proxy ? await this.tunnel(new URL(proxy), url) : await this.dial(url);
    return (await this.secure(socket, url, this.identity)).setTimeout(0);
  }

  /** The next call connects again. */
  closeIdle(): void {
    for (const [origin, pool] of this.pools) {
      if (pool.stats.size > 0) continue;
      this.pools.delete(origin);
      void pool.destroy();
    }
    this.contexts.clear();
  }

  close(): void {
    this.closed = true;
    for (const pool of this.pools.values()) void pool.destroy();
    for (const socket of this.sockets) socket.destroy(cancelled);
  }

  private async dial(url: URL): Promise<Socket> {
    const socket = connectTcp({
      host: hostOf(url),
      port: portOf(url),
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 30_000,
      // Node's 250 ms gives up on each address of a distant host before it can answer.
      autoSelectFamilyAttemptTimeout: 2000,
    });
    await once(this.watch(socket, url), 'connect');
    return socket;
  }

  private async secure(plain: Socket, url: URL, identity?: ClientCertificate): Promise<Socket> {
    if (url.protocol === 'http:') return plain;
    // The TLS socket closes both. Destroying the inner one first, during a TLS callback, crashes Node.
    this.sockets.delete(plain);
    const host = hostOf(url);
    const socket = connectTls({
      socket: plain.setTimeout(0),
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.context(url.origin, identity),
      // Stated, because the default follows NODE_TLS_REJECT_UNAUTHORIZED.
      rejectUnauthorized: true,
      ALPNProtocols: ['http/1.1'],
    });
    // A refused certificate cannot be read afterwards.
    let certificate: Partial<DetailedPeerCertificate> = {};
    socket.prependOnceListener('secure', () => (certificate = socket.getPeerCertificate()));
    try {
      await once(this.watch(socket, url), 'secureConnect');
      return socket;
    } catch (error) {
      const refusal: unknown = socket.authorizationError;
      throw typeof refusal === 'string' ? distrust(url.host, refusal, certificate) : error;
    }
  }

  private async tunnel(proxy: URL, url: URL): Promise<Socket> {
    const authority = `${url.hostname}:${portOf(url)}`;
    const login = this.proxyLogin && { 'proxy-authorization': basicHeader(this.proxyLogin) };
    try {
      const socket = await this.secure(await this.dial(proxy), proxy);
      const headers = { host: authority, ...login };
      const asking = request({ method: 'CONNECT', path: authority, headers, createConnection: () => socket });
      const [{ statusCode = 0 }] = (await once(asking.end(), 'connect')) as [IncomingMessage];
      if (statusCode >= 200 && statusCode < 300) return socket;
      socket.destroy();
      const hint =
        statusCode === 407 ? 'Check the login in --proxy http://user:password@host:port.' : undefined;
      throw new Failure('proxy', `It answered ${statusCode}.`, hint);
    } catch (error) {
      const { message, hint } = problemOf(error);
      throw new Failure('proxy', `The proxy ${proxy.host} gave no tunnel to ${authority}. ${message}`, hint);
    }
  }

  private context(origin: string, identity: ClientCertificate | undefined): SecureContext {
    const key = `${origin} ${identity ? 'identified' : 'anonymous'}`;
    const context = this.contexts.get(key) ?? trustFor(origin, this.endpoint, identity);
    this.contexts.set(key, context);
    return context;
  }

  /** Errors reach whoever is waiting on the socket; the listener here covers the moments when nobody is. */
  private watch(socket: Socket, url: URL): Socket {
    const message = `${url.host} did not answer within ${connectLimitMs / 1000}s.`;
    this.sockets.add(socket);
    return socket
      .setTimeout(connectLimitMs)
      .once('timeout', () =>
        socket.destroy(new Failure('connect', message, 'Check any VPN, or set --proxy.')),
      )
      .on('error', () => socket.destroy())
      .once('close', () => this.sockets.delete(socket));
  }
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|]$/g, '');
}

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === 'https:' ? 443 : 80));
}

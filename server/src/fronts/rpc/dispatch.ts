import type { RefusedTokens } from './refused-tokens';
import type { Handlers } from '../../features/feature';
import type { RequestHandler } from '../../json-rpc/rpc-server';
import { CurfewError, isCurfewError } from '../../protocol/errors';
import { checkParams, compiled, Nothing } from '../../protocol/declare';
import { type MethodName, type Methods, methodsFor } from '../../protocol/methods';
import type { BrokerParts } from './broker-parts';
import { ClientSession, validToken } from './client-session';
import type { Peer } from './service';

type Handler = (params: unknown, session: ClientSession, signal: AbortSignal) => unknown;

/** The one way to a handler: known method, then access as the method declares it, then parameters. */
export class Dispatcher {
  private readonly running = new Set<AbortController>();
  private readonly methods: Methods;

  constructor(
    private readonly parts: BrokerParts,
    private readonly handlers: Partial<Handlers>,
    private readonly refusedTokens: RefusedTokens,
  ) {
    this.methods = methodsFor(parts.state.registry.channels);
    const unserved = Object.keys(this.methods).filter((name) => !(name in handlers));
    if (unserved.length > 0) throw new Error(`No handler for ${unserved.join(', ')}.`);
  }

  checkToken(secret: string, address: string): void {
    try {
      if (!this.parts.prober.isOwn(secret)) validToken(this.parts, secret);
    } catch (error) {
      this.refusedTokens.note(secret, { attempted: 'connection', via: address });
      throw error;
    }
  }

  connect(peer: Peer): RequestHandler {
    const session = new ClientSession(this.parts, peer);
    return {
      request: (name, params, cancellation) => this.request(session, name, params, cancellation),
      close: () => session.close(),
    };
  }

  /** Has each request that is waiting answer with what it knows. */
  endWaits(): void {
    for (const cancellation of this.running) cancellation.abort();
  }

  private async request(
    session: ClientSession,
    name: string,
    params: unknown,
    cancellation: AbortController,
  ) {
    // If this fails, the gate refuses calls. Other requests, such as a revoke, go on.
    this.parts.markers.obeyNew();
    this.running.add(cancellation);
    try {
      if (!Object.hasOwn(this.methods, name)) throw unknownMethod(name);
      const method = this.methods[name as MethodName];
      session.admit(method.access);
      const handler = this.handlers[name as MethodName] as Handler;
      const result = await handler(
        checkParams(compiled(method.params), params),
        session,
        cancellation.signal,
      );
      return method.result === Nothing ? {} : result;
    } catch (error) {
      if (isCurfewError(error) && error.reason === 'unauthenticated')
        session.noteRefusal(this.refusedTokens, name, params);
      throw error;
    } finally {
      this.running.delete(cancellation);
    }
  }
}

function unknownMethod(name: string): CurfewError {
  const message = `There is no method ${JSON.stringify(name.slice(0, 60))}.`;
  return new CurfewError('unknown_method', message, 'Check its name, or update Curfew.');
}

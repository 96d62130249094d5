import { CurfewError } from '../../protocol/errors';
import { type MethodName, methods } from '../../protocol/methods';
import type { Handlers } from '../../features/feature';
import { parseParams } from './params';
import type { ClientSession } from './client-session';

type Handler = (params: unknown, session: ClientSession, signal: AbortSignal) => unknown;

/** The one way to a handler: known method, then access as the method declares it, then parameters. */
export class Dispatcher {
  private readonly waits = new Set<AbortController>();

  constructor(private readonly handlers: Partial<Handlers>) {
    const unserved = Object.keys(methods).filter((name) => !(name in handlers));
    if (unserved.length > 0) throw new Error(`No handler for ${unserved.join(', ')}.`);
  }

  async request(
    session: ClientSession,
    name: string,
    params: unknown,
    signal: AbortSignal,
  ): Promise<unknown> {
    if (!Object.hasOwn(methods, name)) {
      const message = `There is no method ${JSON.stringify(name.slice(0, 60))}.`;
      throw new CurfewError('unknown_method', message, 'Check its name, or update Curfew.');
    }
    const method = methods[name as MethodName];
    session.admit(method.access);
    const parsed = parseParams(method.params, params);

    const wait = new AbortController();
    if (signal.aborted) wait.abort();
    else signal.addEventListener('abort', () => wait.abort());
    this.waits.add(wait);
    try {
      return await (this.handlers[name as MethodName] as Handler)(parsed, session, wait.signal);
    } finally {
      this.waits.delete(wait);
    }
  }

  /** Has each request that is waiting answer with what it knows. */
  endWaits(): void {
    for (const wait of this.waits) wait.abort();
  }
}

import { EventEmitter } from 'node:events';
import { CurfewError } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { MethodName, Notifications, Params, Result } from '../protocol/methods';
import { fromRpcError, type RpcError } from './messages';

/** Carries whole messages to the broker. */
export interface Line {
  send(json: string): void;
  close(): void;
}

interface Message {
  id?: number | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError;
}

interface Waiting {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const closing = Symbol('closing');

class Unanswered extends CurfewError {
  readonly unanswered = true;

  constructor() {
    super(
      'broker_unreachable',
      'The connection to the broker closed before it answered.',
      'The request may have been carried out. Check before repeating it.',
    );
  }
}

/** Whether a request failed after it was sent, so that its outcome is unknown. */
export function wasUnanswered(error: unknown): boolean {
  return error instanceof Error && 'unanswered' in error;
}

/** The calling half of JSON-RPC. Loading vscode-jsonrpc would cost a CLI call more than all of its work. */
export class RpcClient {
  closeCause: unknown;
  private readonly waiting = new Map<number, Waiting>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private lastId = 0;
  private open = true;

  constructor(private readonly line: Line) {}

  async request<M extends MethodName>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
  ): Promise<Result<M>> {
    signal?.throwIfAborted();
    const id = ++this.lastId;
    this.send({ id, method, params });
    const cancel = () => {
      this.waiting.get(id)?.reject(signal?.reason);
      if (this.open) this.send({ method: '$/cancelRequest', params: { id } });
    };
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise<Result<M>>((resolve, reject) => this.waiting.set(id, { resolve, reject }));
    } finally {
      this.waiting.delete(id);
      signal?.removeEventListener('abort', cancel);
    }
  }

  onNotification<N extends keyof Notifications>(name: N, listener: (params: Notifications[N]) => void) {
    this.events.on(name, listener);
    return () => void this.events.off(name, listener);
  }

  onClose(listener: () => void) {
    if (this.open) this.events.once(closing, listener);
    else queueMicrotask(listener);
    return () => void this.events.off(closing, listener);
  }

  close(cause?: unknown): void {
    if (!this.open) return;
    this.open = false;
    this.closeCause = cause;
    this.line.close();
    for (const request of this.waiting.values()) request.reject(new Unanswered());
    this.events.emit(closing);
  }

  /** Takes one message from the broker. Whatever sends anything else is no broker, and is left. */
  receive(json: string | undefined): void {
    const message = parse(json);
    const request = this.waiting.get(message?.id ?? 0);
    if (!message) this.close();
    else if (message.method !== undefined) this.events.emit(message.method, message.params);
    else if (message.error) request?.reject(fromRpcError(message.error));
    else request?.resolve(message.result);
  }

  private send(message: Message): void {
    if (!this.open) throw new CurfewError('broker_unreachable', 'The connection to the broker is closed.');
    const json = JSON.stringify({ jsonrpc: '2.0', ...message });
    if (Buffer.byteLength(json) > limits.messageBytes) throw messageTooLarge();
    this.line.send(json);
  }
}

export function messageTooLarge(): CurfewError {
  const limit = `${limits.messageBytes / 2 ** 20} MiB`;
  return new CurfewError('too_large', `The message is larger than ${limit}.`, 'Send less in one request.');
}

function parse(json = ''): Message | null {
  try {
    return JSON.parse(json) as Message | null;
  } catch {
    return null;
  }
}

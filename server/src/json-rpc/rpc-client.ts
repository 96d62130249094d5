import { EventEmitter } from 'node:events';
import { CurfewError } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { MethodName, Notifications, Params, Result } from '../protocol/methods';
import {
  cancelMethod,
  decodeMessage,
  encodeWithRaw,
  fromRpcError,
  messageTooLarge,
  type RpcMessage,
} from './messages';
import type { MessageStream } from './streams';

interface Unsettled {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  signal: AbortSignal | undefined;
  cancel: () => void;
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

/** The calling half of JSON-RPC, for one connection to a broker. `Client` in sdk/client.ts gives its contract. */
export class RpcClient {
  closeCause: unknown;
  private readonly waiting = new Map<RpcMessage['id'], Unsettled>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private lastId = 0;
  private open = true;

  constructor(private readonly stream: MessageStream) {}

  request<M extends MethodName>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.lastId;
      this.send({ id, method, params });
      const cancel = () => {
        this.take(id)?.reject(signal?.reason);
        if (this.open) this.send({ method: cancelMethod, params: { id } });
      };
      signal?.addEventListener('abort', cancel);
      this.waiting.set(id, { resolve, reject, signal, cancel });
    });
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
    this.stream.close();
    for (const id of this.waiting.keys()) this.take(id)?.reject(new Unanswered());
    this.events.emit(closing);
  }

  /** Takes one message from the broker. Whatever sends anything else is no broker, and is left. */
  receive(bytes: Buffer | undefined): void {
    const message = bytes && decodeMessage(bytes);
    if (!message) this.close();
    else if (message.method !== undefined) this.events.emit(message.method, message.params);
    else if (message.error) this.take(message.id)?.reject(fromRpcError(message.error));
    else this.take(message.id)?.resolve(message.result);
  }

  /** Stops waiting for a request's answer. */
  private take(id: RpcMessage['id']): Unsettled | undefined {
    const request = this.waiting.get(id);
    this.waiting.delete(id);
    request?.signal?.removeEventListener('abort', request.cancel);
    return request;
  }

  private send(message: RpcMessage): void {
    if (!this.open) throw new CurfewError('broker_unreachable', 'The connection to the broker is closed.');
    const [json, raw] = encodeWithRaw(message);
    const room = limits.messageBytes - (raw?.length ?? 0);
    // A character is three bytes at most, so only a long text has to be measured.
    if (json.length * 3 > room && Buffer.byteLength(json) > room) throw messageTooLarge();
    this.stream.send(json, undefined, raw);
  }
}

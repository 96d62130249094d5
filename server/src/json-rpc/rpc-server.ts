import { invalid, isCurfewError } from '../protocol/errors';
import type { RequestId } from '../protocol/json-outline';
import { type Incoming, rejection } from './incoming';
import { cancelMethod, encodeMessage, encodeWithRaw, rpcCodes, toRpcError } from './messages';

/** Does what the client of one connection asks. */
export interface RequestHandler {
  /**
   * Gives the result, or fails with a CurfewError. `cancellation` aborts when the client cancels or goes. The
   * handler may abort it too, to have the request answered now.
   */
  request(method: string, params: unknown, cancellation: AbortController): unknown;
  /** Must not throw. */
  notification?(method: string, params: unknown): void;
  close(): void;
}

/** The answering half of JSON-RPC, for one connection. Each request gets one response. */
export class RpcServer {
  private readonly cancellations = new Map<RequestId, AbortController>();
  /** The size of the requests that have not been answered. */
  bytesInFlight = 0;

  /** `report` is told of errors that the client is not shown. */
  constructor(
    private readonly handler: RequestHandler,
    private readonly send: (json: string, raw?: Buffer) => void,
    private readonly report: (error: unknown) => void,
  ) {}

  get requestsInFlight(): number {
    return this.cancellations.size;
  }

  receive(incoming: Incoming): void {
    if ('rejection' in incoming) {
      this.send(encodeMessage(incoming.rejection));
      return;
    }
    const { id = null, method, params } = incoming.message;
    if (method === undefined) return; // A response, though nothing was asked.
    if (id !== null && this.cancellations.has(id)) {
      // Not by id: that answer belongs to the first request.
      const error = invalid('A request with that id is still in flight.', 'Give each request its own id.');
      this.receive(rejection(undefined, error, rpcCodes.invalidRequest));
    } else if (id !== null) void this.answer(id, method, params, incoming.bytes);
    else if (method === cancelMethod) this.cancel(params);
    else this.handler.notification?.(method, params);
  }

  close(): void {
    for (const cancellation of this.cancellations.values()) cancellation.abort();
    this.handler.close();
  }

  private cancel(params: unknown): void {
    const { id } = (params ?? {}) as { id?: RequestId };
    if (id !== undefined) this.cancellations.get(id)?.abort();
  }

  private async answer(id: RequestId, method: string, params: unknown, bytes: number): Promise<void> {
    const cancellation = new AbortController();
    this.cancellations.set(id, cancellation);
    this.bytesInFlight += bytes;
    let response: ReturnType<typeof encodeWithRaw>;
    try {
      const result = await this.handler.request(method, params, cancellation);
      response = encodeWithRaw({ id, result: result ?? null });
    } catch (error) {
      if (!isCurfewError(error) && !cancellation.signal.aborted) this.report(error);
      response = [encodeMessage({ id, error: toRpcError(error) })];
    }
    this.cancellations.delete(id);
    this.bytesInFlight -= bytes;
    this.send(...response);
  }
}

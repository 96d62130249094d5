import { invalid } from '../../protocol/errors';
import type { RequestId } from '../../protocol/json-outline';
import { rpcCodes } from '../../json-rpc/messages';
import type { ConnectionLimits } from './connection-limits';
import { refusal, type Incoming, type RpcMessage } from '../../json-rpc/incoming';
import { listenLimits } from './limits';

/** One client's socket or WebSocket. */
export interface Wire {
  /** Calls `written` when the OS has taken the message, or never will. */
  send(json: string, written: () => void): void;
  pause(): void;
  resume(): void;
  destroy(): void;
  /** Memory taken by a message that has not been handed over. */
  partialBytes(): number;
  /** Counts a message against a rate limit. Returns how long to wait before the next. */
  pace?(): number;
}

/** Roughly what Node keeps beside each queued write. */
const writeOverhead = 256;
/** Parsing a message of this size takes long enough for other clients to notice. */
const largeBytes = 128 * 1024;

/**
 * Paces one connection. It hands over one message for each turn of the event loop, so that clients take
 * turns, and stops reading while the client has too much in flight or leaves its answers unread.
 */
export class Link {
  private readonly arrived: Iterator<Incoming, void>[] = [];
  private readonly inFlight = new Map<RequestId, number>();
  private bytesInFlight = 0;
  private bytesUnread = 0;
  private resting = false;
  private dropped = false;
  private receiver: { message(message: RpcMessage): void; close(): void } | undefined;

  constructor(
    readonly client: unknown,
    private readonly wire: Wire,
    private readonly crowd: ConnectionLimits<Link>,
  ) {
    crowd.join(this);
  }

  get isOpen(): boolean {
    return !this.dropped;
  }

  /** Nothing that the client sent is waiting for an answer, and no answer is waiting to be sent. */
  get isQuiet(): boolean {
    return this.arrived.length === 0 && this.inFlight.size === 0 && this.bytesUnread === 0;
  }

  /** Messages wait until this is called. */
  listen(receiver: NonNullable<Link['receiver']>): void {
    this.receiver = receiver;
    this.turn();
  }

  /** `messages` is drawn on only as fast as the client may go. */
  receive(messages: Iterator<Incoming, void>): void {
    if (this.dropped) return;
    this.arrived.push(messages);
    if (this.resting) this.wire.pause();
    else this.turn();
  }

  send(message: RpcMessage): void {
    if (this.dropped) return;
    const json = JSON.stringify(message);
    if (message.method === undefined) this.answered(message.id);
    this.write(json);
  }

  /** Tells the crowd what this connection now costs, which may end it. */
  weigh(): void {
    this.crowd.weigh(this, this.wire.partialBytes() + this.bytesInFlight + this.bytesUnread);
  }

  drop(): void {
    if (this.dropped) return;
    this.dropped = true;
    this.arrived.length = 0;
    this.crowd.leave(this);
    this.wire.destroy();
    // Later, because the service may be in the middle of notifying this very client.
    queueMicrotask(() => this.receiver?.close());
  }

  private turn(): void {
    if (this.resting || this.dropped) return;
    if (this.arrived.length === 0) this.wire.resume();
    else if (!this.receiver || this.isBehind()) this.wire.pause();
    else {
      this.resting = true;
      const isLarge = this.wire.partialBytes() > largeBytes;
      const waitMs = isLarge ? this.crowd.sparingly(() => this.step()) : this.step();
      const wake = () => {
        this.resting = false;
        this.turn();
      };
      if (waitMs > 0) setTimeout(wake, waitMs);
      else setImmediate(wake);
    }
  }

  /** Takes in what has arrived, up to the end of one message. Returns how long to wait before the next. */
  private step(): number {
    const next = this.next();
    if (next && 'refusal' in next) this.write(JSON.stringify(next.refusal));
    else if (next) this.deliver(next.message, next.bytes);
    this.weigh();
    return (next && this.wire.pace?.()) ?? 0;
  }

  private next(): Incoming | undefined {
    for (let batch = this.arrived[0]; batch; batch = this.arrived[0]) {
      const next = batch.next();
      if (!next.done) return next.value;
      this.arrived.shift();
    }
    return undefined;
  }

  private isBehind(): boolean {
    return (
      this.inFlight.size >= listenLimits.requestsInFlight ||
      this.bytesInFlight >= listenLimits.bytesInFlight ||
      this.bytesUnread >= listenLimits.bytesUnread
    );
  }

  private deliver(message: RpcMessage, bytes: number): void {
    const { id, method, params } = message;
    if (method !== undefined && id !== undefined && id !== null) {
      if (this.inFlight.has(id)) {
        // Not by id: that answer belongs to the first request.
        const error = invalid('A request with that id is still in flight.', 'Give each request its own id.');
        this.write(JSON.stringify(refusal(undefined, error, rpcCodes.invalidRequest)));
        return;
      }
      this.inFlight.set(id, bytes);
      this.bytesInFlight += bytes;
    } else if (method === '$/cancelRequest') {
      const cancelled = (params as { id?: RequestId } | null | undefined)?.id;
      if (cancelled === undefined || !this.inFlight.has(cancelled)) return;
    }
    this.receiver?.message(message);
  }

  private answered(id: RpcMessage['id']): void {
    if (id === undefined || id === null) return;
    this.bytesInFlight -= this.inFlight.get(id) ?? 0;
    this.inFlight.delete(id);
  }

  private write(json: string): void {
    const bytes = json.length + writeOverhead;
    this.bytesUnread += bytes;
    this.wire.send(json, () => {
      this.bytesUnread -= bytes;
      this.weigh();
      this.turn();
    });
    this.weigh();
  }
}

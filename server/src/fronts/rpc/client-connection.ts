import type { Incoming } from '../../json-rpc/incoming';
import { encodeMessage } from '../../json-rpc/messages';
import { RpcServer } from '../../json-rpc/rpc-server';
import type { MessageStream } from '../../json-rpc/streams';
import { type ConnectionLimits, listenLimits } from './connection-limits';
import { type Backend, failedService, type Peer, type PeerAddress, type Service } from './service';

export interface ClientStream extends MessageStream {
  /** The memory taken by a message that has not been read to its end. */
  partialBytes(): number;
  /** Counts a message against a rate limit. Returns how long to wait before the next. */
  countMessage?(): number;
}

/** Roughly what Node keeps beside each queued write. */
const writeOverhead = 256;
/** Parsing a message of this size takes long enough for other clients to notice. */
const largeBytes = 128 * 1024;

/**
 * One client's connection to the broker. It reads one message in each turn of the event loop, so that clients
 * take turns, and stops reading while the client has too much in flight or leaves its answers unread.
 */
export class ClientConnection {
  readonly client: unknown;
  /** Each is drawn on only as fast as the client may go. */
  private readonly arrived: Iterator<Incoming, void>[] = [];
  /** Undefined while the service starts. Messages wait until then. */
  private server: RpcServer | undefined;
  private bytesUnread = 0;
  private isWaiting = false;
  private isDropped = false;

  constructor(
    address: PeerAddress,
    private readonly stream: ClientStream,
    private readonly limits: ConnectionLimits<ClientConnection>,
    backend: Backend,
  ) {
    this.client = address.transport === 'ws' ? address.token : address.pid;
    limits.add(this);
    void backend.service.then((service) => this.serve(service, address, backend));
  }

  /** Nothing that the client sent is waiting for an answer, and no answer is waiting to be sent. */
  get isQuiet(): boolean {
    return this.arrived.length === 0 && !this.server?.requestsInFlight && this.bytesUnread === 0;
  }

  receive(messages: Iterator<Incoming, void>): void {
    if (this.isDropped) return;
    this.arrived.push(messages);
    if (this.isWaiting) this.stream.pause();
    else this.readOn();
  }

  /** Tells the listener's limits how much memory this connection takes now, which may drop it. */
  countMemory(): void {
    const bytesInFlight = this.server?.bytesInFlight ?? 0;
    this.limits.setBytesHeld(this, this.stream.partialBytes() + bytesInFlight + this.bytesUnread);
  }

  drop(): void {
    if (this.isDropped) return;
    this.isDropped = true;
    this.arrived.length = 0;
    this.limits.remove(this);
    this.stream.close();
    // Later, because the service may be in the middle of notifying this very client.
    queueMicrotask(() => this.server?.close());
  }

  private serve(service: Service, address: PeerAddress, { report }: Backend): void {
    if (this.isDropped) return;
    const peer: Peer = {
      ...address,
      notify: (method, params) => this.send(encodeMessage({ method, params })),
      disconnect: () => this.drop(),
    };
    let handler;
    try {
      handler = service.connect(peer);
    } catch (error) {
      handler = failedService(error).connect(peer);
    }
    this.server = new RpcServer(handler, (json, raw) => this.send(json, raw), report);
    this.readOn();
  }

  private readOn(): void {
    const { server, stream } = this;
    if (this.isWaiting || this.isDropped) return;
    if (this.arrived.length === 0) stream.resume();
    else if (!server || this.isBehind(server)) stream.pause();
    else {
      this.isWaiting = true;
      const isLarge = stream.partialBytes() > largeBytes;
      const waitMs = isLarge ? this.limits.readLarge(() => this.readOne(server)) : this.readOne(server);
      if (waitMs > 0) setTimeout(this.wake, waitMs);
      else setImmediate(this.wake);
    }
  }

  private readonly wake = (): void => {
    this.isWaiting = false;
    this.readOn();
  };

  /** Takes in what has arrived, up to the end of one message. Returns how long to wait before the next. */
  private readOne(server: RpcServer): number {
    const next = this.next();
    if (next) server.receive(next);
    this.countMemory();
    return (next && this.stream.countMessage?.()) ?? 0;
  }

  private next(): Incoming | undefined {
    for (let batch = this.arrived[0]; batch; batch = this.arrived[0]) {
      const next = batch.next();
      if (!next.done) return next.value;
      this.arrived.shift();
    }
    return undefined;
  }

  private isBehind(server: RpcServer): boolean {
    return (
      server.requestsInFlight >= listenLimits.requestsInFlight ||
      server.bytesInFlight >= listenLimits.bytesInFlight ||
      this.bytesUnread >= listenLimits.bytesUnread
    );
  }

  private send(json: string, raw?: Buffer): void {
    if (this.isDropped) return;
    const bytes = json.length + (raw?.length ?? 0) + writeOverhead;
    this.bytesUnread += bytes;
    const written = () => {
      this.bytesUnread -= bytes;
      this.countMemory();
      this.readOn();
    };
    this.stream.send(json, written, raw);
    this.countMemory();
  }
}

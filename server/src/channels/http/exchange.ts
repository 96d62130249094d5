import type { Dispatcher } from 'undici';
import type { OutputStream, Source } from '../../core/output';
import { countPauses, pacer } from '../../output/pace';
import { cancelled, Failure } from './failure';

export interface WireRequest {
  method: string;
  /** Goes on the wire as it is. */
  path: string;
  headers: [name: string, value: string][];
  /** One that comes in pieces needs a Content-Length among `headers`. */
  body?: Buffer | AsyncIterable<Buffer>;
}

export type ResponseHeaders = Record<string, string | string[] | undefined>;

interface ExchangeObserver {
  /** Asked once, in the same tick as the write. */
  maySend(): boolean;
  /** The response has begun. Returns where its body goes, or throws to withhold it. */
  receive(status: number, headers: ResponseHeaders, source: Source): OutputStream;
}

export interface Exchanged {
  /** False only if no byte of the request was written. */
  sent: boolean;
  /** Why it ended early, if it did. */
  error?: unknown;
}

/** One request and its response. It is written at most once, and `done` never rejects. */
export class Exchange implements Dispatcher.DispatchHandler {
  readonly done: Promise<Exchanged>;
  private resolve: ((result: Exchanged) => void) | undefined;
  private controller: Dispatcher.DispatchController | undefined;
  private body: { stream: OutputStream; pace: (chunk: Buffer) => void } | undefined;
  private bytesToCome = Infinity;
  private sent = false;

  constructor(private readonly observer: ExchangeObserver) {
    this.done = new Promise((resolve) => (this.resolve = resolve));
  }

  get isOpen(): boolean {
    return this.resolve !== undefined;
  }

  start(dispatcher: Dispatcher, { method, path, headers, body: given }: WireRequest): void {
    // undici's documentation allows an async iterable, and its types leave that out.
    const body = given as Buffer | undefined;
    dispatcher.dispatch({ method, path, headers: headers.flat(), body, idempotent: false }, this);
  }

  /** Ends it now, at any stage: before `start`, queued, connecting or under way. */
  stop(error: unknown): void {
    if (!this.isOpen) return;
    this.settle(error);
    this.controller?.abort(cancelled);
  }

  /** undici calls this on a ready connection, just before it writes, and again if it means to resend. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (!this.isOpen) controller.abort(cancelled);
    else if (this.sent) this.stop(new Failure('dropped', 'The connection was dropped.'));
    else if (this.observer.maySend()) this.sent = true;
    else this.stop(cancelled);
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: ResponseHeaders): void {
    if (status < 200) return;
    this.bytesToCome = Number(headers['content-length'] ?? Infinity);
    const source = countPauses(controller);
    this.body = { stream: this.observer.receive(status, headers, source), pace: pacer(source) };
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.isOpen) return;
    this.body?.stream.write(chunk);
    this.body?.pace(chunk);
    // Never pause on the last byte: if the server then hung up, undici would take a whole body for a cut one.
    if ((this.bytesToCome -= chunk.length) === 0) controller.resume();
  }

  onResponseEnd(): void {
    if (this.isOpen) void this.body?.stream.end().then(() => this.settle());
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.settle(error);
  }

  private settle(error?: unknown): void {
    const { resolve } = this;
    if (!resolve) return;
    this.resolve = undefined;
    resolve({ sent: this.sent, error });
  }
}

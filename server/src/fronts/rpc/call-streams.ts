/** Calls whose output a client reads as it arrives, with `output/next`. */
import type { Finished, InFlightCall } from '../../core/gate/in-flight';
import { endedRefusal } from '../../core/grants/refusals';
import { bytesHeld } from '../../core/output';
import { present } from '../../output/present';
import type { OutputReader } from '../../output/reader';
import type { CallResult, OutputOptions } from '../../protocol/call';
import { CurfewError } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Result } from '../../protocol/methods';
import type { ClientSession } from './client-session';

/** One connection's reading of one call. */
class CallStream {
  finished: Finished | undefined;

  constructor(
    readonly progress: InFlightCall,
    readonly reader: OutputReader,
    readonly session: ClientSession,
  ) {}

  /** Resolves when there is something to answer with. */
  due(): Promise<void> {
    return this.finished ? Promise.resolve() : new Promise((resolve) => this.reader.whenDue(resolve));
  }

  /** The next piece, and after the last one the result. */
  take(raw?: boolean): Result<'output/next'> {
    const { reader, finished, isCutOff } = this;
    if (isCutOff) reader.discard();
    const { bytes, parts } = reader.take();
    const piece = raw ? { parts, raw: bytes } : { parts, data: bytes.toString('base64') };
    if (!finished || reader.unread > 0) return piece;

    const { call, under } = this.progress;
    const { result, streams = {} } = finished;
    const shown = present(result, streams, reader.options, reader.taken);
    const lostToEnd = isCutOff && shown.truncated && ['ok', 'remote_error'].includes(result.outcome);
    const ended = lostToEnd && { ...unreadAtEnd, ...(under && endedRefusal(under)) };
    return { ...piece, result: { call: call.id, ...shown, ...ended } };
  }

  /** After its grant's end, only a call that may finish hands over any more, and after an emergency stop none. */
  private get isCutOff(): boolean {
    const { cancel, under, stage } = this.progress;
    const mayGoOn =
      !under?.end || (stage.approved?.onEnd === 'finish' && under.end.source !== 'emergency_stop');
    return cancel.signal.aborted || !mayGoOn;
  }
}

const unreadAtEnd = {
  outcome: 'cancelled',
  error_class: 'cancelled',
  error: 'The call was made, but its grant ended before all of its output had been read.',
} as const;

export class CallStreams {
  /** Those whose clients have been told to read them, by call, oldest first. */
  private readonly started = new Map<string, CallStream>();
  private readonly watched = new WeakSet<ClientSession>();

  /**
   * Waits like `progress.done`, but gives a `streaming` answer instead if output arrives that the client should
   * have now. `wait` ends that early, with undefined.
   */
  async startOrFinish(
    progress: InFlightCall,
    options: OutputOptions,
    session: ClientSession,
    wait: <T>(work: Promise<T>) => Promise<T | undefined>,
  ): Promise<Finished | CallResult | undefined> {
    const { output, call, done } = progress;
    const reader = output.startReader(options);
    if (!reader) return wait(done);
    const first = await wait(
      new Promise<Finished | CallResult>((resolve) => {
        void done.then(resolve);
        reader.whenDue(() => {
          const head = output.headForReader();
          if (head) resolve({ ...streaming, call: call.id, status: head.status, headers: head.headers });
        });
      }),
    );
    if (first && 'streaming' in first) this.start(new CallStream(progress, reader, session));
    else output.stopReader();
    return first;
  }

  get(call: string, session: ClientSession): CallStream {
    const stream = this.started.get(call);
    if (stream?.session === session) return stream;
    throw new CurfewError(
      'not_found',
      'This connection is not reading that call, or its unread output has gone to make room for newer.',
      `Wait for ${call} to learn its outcome.`,
    );
  }

  /** A call that may have to finish what it changes is never cancelled for want of a reader. */
  close(call: string, session: ClientSession): void {
    const stream = this.started.get(call);
    if (stream?.session !== session) return;
    const { progress, reader, finished } = stream;
    const { approved } = progress.stage;
    this.started.delete(call);
    progress.output.stopReader();
    reader.setDue();
    const mayCancel = approved?.onEnd === 'cancel' && ['read', 'unclassed'].includes(approved.class);
    if (!finished && reader.options.cancel_if_unread && mayCancel) progress.cancel.abort();
  }

  private start(stream: CallStream): void {
    const { progress, reader, session } = stream;
    reader.hasStarted = true;
    this.started.set(progress.call.id, stream);
    void progress.done.then((finished) => {
      stream.finished = finished;
      reader.setDue();
      this.dropOldestUnread();
    });
    if (this.watched.has(session)) return;
    this.watched.add(session);
    session.onClose(() => {
      this.watched.delete(session);
      for (const call of this.started.keys()) this.close(call, session);
    });
  }

  /** A call's time limit bounds a running stream. Finished ones have the limits of kept output. */
  private dropOldestUnread(): void {
    let [count, bytes] = [0, 0];
    for (const [call, { finished, reader, session }] of [...this.started].reverse()) {
      if (!finished) continue;
      bytes += reader.unread + bytesHeld(finished.streams ?? {});
      if (++count > limits.outputsKept || bytes > limits.outputBytesInAll) this.close(call, session);
    }
  }
}

const streaming = {
  outcome: 'pending',
  waiting_for: 'result',
  streaming: true,
  hint: 'Read its output with output/next.',
  truncated: false,
} as const;

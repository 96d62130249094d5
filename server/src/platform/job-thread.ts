/** Both ends of a worker thread that runs named jobs. */
import { once } from 'node:events';
import { parentPort, type Transferable, Worker } from 'node:worker_threads';
import { messageOf } from '../protocol/errors';
import type { Clock } from './clock';
import { SerialQueue } from './queues';

type Table<Jobs> = Record<keyof Jobs, (...args: never[]) => unknown>;

interface JobRequest {
  job: PropertyKey;
  args: unknown[];
}

/** What crosses between threads of an error. */
export interface ThreadFailure {
  message: string;
  name?: unknown;
  code?: unknown;
}

type Reply = { result: unknown } | { failure: ThreadFailure };

/** Long enough to last from one page of a timeline to the next. */
const lingerMs = 15_000;

/** Runs jobs one at a time. The thread starts on demand, and ends when idle so that its memory is given back. */
export class JobThread<Jobs extends Table<Jobs>> {
  private worker: Worker | undefined;
  private cancelRelease: (() => void) | undefined;
  private readonly queue = new SerialQueue();
  private readonly closed = new AbortController();

  constructor(
    private readonly script: string,
    private readonly clock: Clock,
    private readonly setup: () => unknown = () => undefined,
  ) {}

  run<J extends keyof Jobs>(job: J, ...args: Parameters<Jobs[J]>): Promise<Awaited<ReturnType<Jobs[J]>>> {
    return this.queue.take(async () => {
      const reply = await this.ask({ job, args });
      if ('failure' in reply) throw this.errorOf(reply.failure);
      return reply.result as never;
    });
  }

  /** Ends the thread after the jobs so far. A later job starts another. */
  release(): Promise<void> {
    return this.queue.take(() => this.end());
  }

  /** Abandons the running job, and refuses later ones. */
  close(): Promise<void> {
    this.closed.abort();
    return this.end();
  }

  protected errorOf({ message }: ThreadFailure): Error {
    return new Error(message);
  }

  private async ask(request: JobRequest): Promise<Reply> {
    const { signal } = this.closed;
    signal.throwIfAborted();
    this.cancelRelease?.();
    const worker = (this.worker ??= this.start());
    worker.ref();
    try {
      worker.postMessage(request);
      const [reply] = (await once(worker, 'message', { signal })) as [Reply];
      return reply;
    } finally {
      worker.unref();
      if (!signal.aborted) this.cancelRelease = this.clock.after(lingerMs, () => void this.release());
    }
  }

  private start(): Worker {
    const worker = new Worker(this.script, {
      workerData: this.setup(),
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 2 },
    });
    // The running job is rejected with the error.
    return worker.on('error', () => {
      if (this.worker === worker) this.worker = undefined;
    });
  }

  private async end(): Promise<void> {
    const { worker } = this;
    this.cancelRelease?.();
    this.worker = undefined;
    await worker?.terminate();
  }
}

/** The thread's end. What `movable` finds in a result is handed over and not copied. */
export function serveJobs<Jobs extends Table<Jobs>>(
  jobs: Jobs,
  movable: (result: unknown) => Transferable[] = () => [],
): void {
  const answer = async ({ job, args }: JobRequest) => {
    try {
      const result = await jobs[job as keyof Jobs](...(args as never[]));
      const moved = movable(result);
      parentPort?.postMessage({ result } satisfies Reply, moved);
      // V8 would collect the garbage of such a job during the next one, at no less cost and in a larger heap.
      if (moved.length > 0) globalThis.gc?.();
      else collectDeadBuffers();
    } catch (error) {
      const { name, code } = Object(error) as Partial<ThreadFailure>;
      parentPort?.postMessage({ failure: { name, code, message: messageOf(error) } } satisfies Reply);
    }
  };
  parentPort?.on('message', (request: JobRequest) => void answer(request));
}

const deadBufferBytes = 2 << 20;
let leastBufferBytes = Infinity;

/** Jobs make many buffers and few objects. Left alone, V8 lets some 30 MB of those gather before it collects any. */
function collectDeadBuffers(): void {
  const bytes = process.memoryUsage().arrayBuffers;
  leastBufferBytes = Math.min(leastBufferBytes, bytes);
  if (bytes - leastBufferBytes < deadBufferBytes) return;
  globalThis.gc?.({ type: 'minor' });
  leastBufferBytes = bytes;
}

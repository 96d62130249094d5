import { SerialQueue } from '../../../platform/queues';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import type { StreamView } from '../protocol/schema';
import type { Problem } from '../../../protocol/problem';
import type { Context } from '../context';
import { Thread } from '../thread';
import type { OutletBook } from './book';
import { defineStream } from './definition';
import { Pump } from './pump';
import { expectRoom, named, save, unreachable } from './saving';

/** How long rejected records stay a problem: long enough for a daily check to see it. */
const rejectionShownMs = 86_400_000;

/** Keeps a pump running for each stream. */
export class Streams {
  private readonly pumps = new Map<string, Pump>();
  private readonly queue = new SerialQueue();
  /** For trying a new stream. */
  private readonly thread: Thread;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly context: Context,
    private readonly book: OutletBook,
  ) {
    this.thread = new Thread(context);
    for (const [name, stream] of book.streams) this.pumps.set(name, new Pump(context, stream));
    this.unsubscribe = context.ledger.subscribe(() => {
      for (const pump of this.pumps.values()) pump.wake();
    });
  }

  list(): StreamView[] {
    return [...this.pumps.values()].map((pump) => pump.view());
  }

  problems(): Problem[] {
    const problems: Problem[] = [];
    for (const { name, trouble, last_rejection } of this.list()) {
      if (trouble) {
        const message = `The stream ${name} is not getting records.`;
        const hint = 'See why with: curfew audit stream list';
        problems.push({ code: 'stream_failing', message, hint, since: trouble.since });
      }
      if (last_rejection && this.context.clock.now() - Date.parse(last_rejection.at) < rejectionShownMs) {
        const message = `The stream ${name} had records rejected in the last day. They are in the ledger, but are not sent again unless you ask.`;
        const hint = 'See which, and how to send them again, with: curfew audit stream list';
        problems.push({ code: 'stream_records_rejected', message, hint });
      }
    }
    return problems;
  }

  /** Saved only once the collector has taken an empty batch. */
  add(by: string, spec: Params<'stream/add'>): Promise<StreamView> {
    const { ledger } = this.context;
    const { definition, secrets } = defineStream(spec);
    const stream = definition.name;
    return this.queue.take(async () => {
      expectRoom('stream', this.book.streams, stream);
      if (spec.from !== undefined && spec.from > ledger.size)
        throw invalid(`There is no record ${spec.from}.`, `The last is ${ledger.size - 1}.`);
      const { accepted, status } = await this.thread
        .run('sendEvents', { definition, secrets }, [])
        .catch((error: unknown) => Promise.reject(unreachable('stream', error)));
      if (!accepted) throw unreachable('stream', `It answered with status ${status}.`);
      const start = { origin: ledger.origin, from: spec.from_start ? 0 : (spec.from ?? ledger.size) };
      await save(this.context, secrets, (secret) => ({
        kind: 'stream_saved',
        by,
        stream,
        definition,
        secret,
        ...start,
      }));
      const pump = new Pump(this.context, named('stream', this.book.streams, stream));
      this.pumps.set(stream, pump);
      return pump.view();
    });
  }

  remove(by: string, stream: string): Promise<void> {
    return this.queue.take(async () => {
      const { secret } = named('stream', this.book.streams, stream);
      await this.context.recorder.record({ kind: 'stream_removed', by, stream });
      const pump = this.pumps.get(stream);
      this.pumps.delete(stream);
      await pump?.close({ forget: true }).catch(this.context.report);
      await this.context.vault.remove(secret).catch(this.context.report);
    });
  }

  async close(): Promise<void> {
    this.unsubscribe();
    await this.thread.close();
    await this.queue.take(() => Promise.all([...this.pumps.values()].map((pump) => pump.close())));
  }
}

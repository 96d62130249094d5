import { SerialQueue } from '../../../platform/queues';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import type { Problem } from '../../../protocol/problem';
import { recordWithSecrets, discardSecrets } from '../../destinations';
import { type ExportThread, exportThread } from '../background';
import type { ExportContext } from '../feature';
import type { StreamView } from '../protocol/schema';
import { defineStream } from './definition';
import { type SavedOutlets, expectRoom, notAdded, requireOutlet } from './saved';
import { StreamSender } from './stream-sender';

/** How long rejected records stay a problem: long enough for a daily check to see it. */
const rejectionShownMs = 86_400_000;

/** Keeps a sender running for each stream. */
export class RecordStreams {
  private readonly senders = new Map<string, StreamSender>();
  private readonly queue = new SerialQueue();
  /** For trying a new stream. */
  private readonly thread: ExportThread;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly context: ExportContext,
    private readonly saved: SavedOutlets,
  ) {
    this.thread = exportThread(context);
    for (const [name, stream] of saved.streams) this.senders.set(name, new StreamSender(context, stream));
    this.unsubscribe = context.ledger.subscribe(() => {
      for (const sender of this.senders.values()) sender.job.wake();
    });
  }

  list(): StreamView[] {
    return [...this.senders.values()].map((sender) => sender.view());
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
      expectRoom('stream', this.saved.streams, stream);
      if (spec.from !== undefined && spec.from > ledger.size)
        throw invalid(`There is no record ${spec.from}.`, `The last is ${ledger.size - 1}.`);
      const { accepted, status } = await this.thread
        .run('sendEvents', { definition, secrets }, [])
        .catch((error: unknown) => Promise.reject(notAdded('stream', error)));
      if (!accepted) throw notAdded('stream', `It answered with status ${status}.`);
      const start = { origin: ledger.origin, from: spec.from_start ? 0 : (spec.from ?? ledger.size) };
      const event = { kind: 'stream_saved', by, stream, definition, ...start } as const;
      await recordWithSecrets(this.context, event, secrets);
      const sender = new StreamSender(this.context, requireOutlet('stream', this.saved.streams, stream));
      this.senders.set(stream, sender);
      return sender.view();
    });
  }

  remove(by: string, stream: string): Promise<void> {
    return this.queue.take(async () => {
      const { secret } = requireOutlet('stream', this.saved.streams, stream);
      await this.context.recorder.record({ kind: 'stream_removed', by, stream });
      const sender = this.senders.get(stream);
      this.senders.delete(stream);
      await sender?.close({ forget: true }).catch(this.context.report);
      await discardSecrets(this.context, secret);
    });
  }

  async close(): Promise<void> {
    this.unsubscribe();
    await this.thread.close();
    await this.queue.take(() => Promise.all([...this.senders.values()].map((sender) => sender.close())));
  }
}

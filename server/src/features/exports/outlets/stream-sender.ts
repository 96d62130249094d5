import * as z from 'zod';
import { isoTime } from '../../../platform/clock';
import { ScheduledJob } from '../../../platform/scheduled-job';
import { Count } from '../../../protocol/declare';
import { type ExportThread, exportThread, progressFile } from '../background';
import type { ExportContext } from '../feature';
import { type OcsfEvent, ocsfEvent } from '../ocsf';
import { StreamView, type OutletFailure } from '../protocol/schema';
import { entries, logView } from '../reading';
import type { CollectorAnswer } from './otlp';
import { type SavedStream, troubleText, outletSecrets } from './saved';

const Cursor = StreamView.pick({ rejected: true, last_rejection: true }).extend({
  origin: z.string(),
  next: Count,
});

const largestBatch = 200;
const gatherMs = 1000;
const longestWaitMs = 60_000;
const longestAskedWaitMs = 3_600_000;

/**
 * Sends one stream's records, in order and at least once. The ledger is the queue: the cursor moves
 * only after the collector has acknowledged a batch, or has refused it and the ledger says so.
 */
export class StreamSender {
  private cursor: z.infer<typeof Cursor>;
  private trouble: OutletFailure | undefined;
  private batch = largestBatch;
  private waitMs = gatherMs;
  private closed = false;
  private readonly thread: ExportThread;
  private readonly cursorFile;
  /** Resolves once the last broker's cursor has been read. */
  private readonly loaded: Promise<void>;
  /** Wake it when the ledger has grown. */
  readonly job: ScheduledJob;

  constructor(
    private readonly context: ExportContext,
    private readonly stream: SavedStream,
  ) {
    const { origin } = context.ledger;
    this.cursor = { origin, next: stream.origin === origin ? stream.from : 0, rejected: 0 };
    this.thread = exportThread(context);
    this.cursorFile = progressFile(context, stream.secret, Cursor);
    this.job = new ScheduledJob(context.clock, {
      dueInMs: () => (this.hasWork() ? this.waitMs : undefined),
      run: () => this.sendBacklog().finally(() => context.watchers.changed()),
      report: (error) => this.backOff(error),
    });
    this.loaded = this.loadCursor().catch((error: unknown) => this.backOff(error));
    this.job.wake();
  }

  view(): StreamView {
    const { name, address } = this.stream.definition;
    const { rejected, last_rejection } = this.cursor;
    return { name, address, behind: this.behind, rejected, last_rejection, trouble: this.trouble };
  }

  async close({ forget = false } = {}): Promise<void> {
    this.closed = true;
    await Promise.all([this.job.close(), this.thread.close(), this.loaded]);
    if (forget) await this.cursorFile.remove();
  }

  private get behind(): number {
    return Math.max(0, this.context.ledger.size - this.cursor.next);
  }

  private hasWork(): boolean {
    return !this.closed && !this.context.ledger.fault && this.behind > 0;
  }

  private async loadCursor(): Promise<void> {
    const { ledger, watchers } = this.context;
    const saved = await this.cursorFile.read();
    if (saved?.origin === ledger.origin && saved.next <= ledger.size) this.cursor = saved;
    watchers.changed();
  }

  private backOff(error: unknown): void {
    this.noteTrouble(troubleText(error));
    this.waitMs = Math.max(this.waitMs, Math.min(2 * this.waitMs, longestWaitMs));
  }

  /** Sends what is there now. What comes meanwhile is gathered for the next round. */
  private async sendBacklog(): Promise<void> {
    await this.loaded;
    const { ledger } = this.context;
    const { definition, secret } = this.stream;
    const before = ledger.size;
    this.waitMs = Math.min(this.waitMs, longestWaitMs);
    while (this.cursor.next < before && this.hasWork()) {
      const { origin, next } = this.cursor;
      const events = [];
      for await (const entry of entries(ledger, { after: next - 1, before, limit: this.batch })) {
        events.push(ocsfEvent(logView(this.context, entry), origin));
      }
      const secrets = outletSecrets(this.context, secret);
      const delivery = await this.thread.run('sendEvents', { definition, secrets }, events);
      if (delivery.status === 413 && events.length > 1) {
        this.batch = Math.floor(events.length / 2);
      } else if (delivery.retryable) {
        this.waitMs = Math.max(this.waitMs, Math.min(delivery.retryAfterMs, longestAskedWaitMs));
        throw new Error(`It answered with status ${delivery.status}.`);
      } else {
        await this.movePast(events, delivery);
      }
    }
  }

  /** Call once the collector has given its final answer to `events`. */
  private async movePast(
    events: OcsfEvent[],
    { accepted, status, rejected }: CollectorAnswer,
  ): Promise<void> {
    const { recorder, clock } = this.context;
    const stream = this.stream.definition.name;
    const first = this.cursor.next;
    const next = first + events.length;
    const count = accepted ? rejected : events.length;
    const rejection = { first, last: next - 1, count, status };
    // The record of a rejection is sent too. If rejecting that made another, an idle ledger would grow for ever.
    if (count > 0 && events.some(({ metadata }) => metadata.event_code !== 'stream_records_rejected')) {
      await recorder.record({ kind: 'stream_records_rejected', stream, ...rejection });
    }
    const earlier = this.cursor.last_rejection;
    const gap_from = earlier?.last === first - 1 ? earlier.gap_from : first;
    this.cursor = {
      ...this.cursor,
      next,
      rejected: this.cursor.rejected + count,
      ...(count > 0 && { last_rejection: { ...rejection, gap_from, at: isoTime(clock.now()) } }),
    };
    this.waitMs = gatherMs;
    // One oversized record is no reason to send the rest singly.
    if (status === 413) this.batch = largestBatch;
    if (accepted) this.trouble = undefined;
    else this.noteTrouble(refusalText(status));
    await this.cursorFile.write(this.cursor);
  }

  private noteTrouble(error: string): void {
    this.trouble = { since: this.trouble?.since ?? isoTime(this.context.clock.now()), error };
  }
}

function refusalText(status: number): string {
  const cause = status === 401 || status === 403 ? ' Its token may have expired.' : '';
  return `It answered with status ${status}.${cause}`;
}

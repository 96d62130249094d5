import * as z from 'zod';
import { isoTime } from '../../../platform/clock';
import { Count } from '../../../protocol/method';
import { StreamView, type Trouble } from '../protocol/schema';
import type { Context } from '../context';
import { type OcsfEvent, ocsfEvent } from '../ocsf';
import { readProgress, removeProgress, writeProgress } from '../progress';
import { entries } from '../reading';
import { Thread } from '../thread';
import type { SavedStream } from './book';
import { secretsOf } from './definition';
import type { Delivery } from './otlp';
import { troubleText } from './saving';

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
export class Pump {
  private cursor: z.infer<typeof Cursor>;
  private trouble: Trouble | undefined;
  private batch = largestBatch;
  private waitMs = gatherMs;
  private cancelTimer: (() => void) | undefined;
  private work: Promise<void> | undefined;
  private closed = false;
  private readonly thread: Thread;

  constructor(
    private readonly context: Context,
    private readonly stream: SavedStream,
  ) {
    const { origin } = context.ledger;
    this.cursor = { origin, next: stream.origin === origin ? stream.from : 0, rejected: 0 };
    this.thread = new Thread(context);
    this.begin(async () => {
      const saved = await readProgress(context, stream.secret, Cursor);
      if (saved?.origin === origin && saved.next <= context.ledger.size) this.cursor = saved;
    });
  }

  view(): StreamView {
    const { name, address } = this.stream.definition;
    const { rejected, last_rejection } = this.cursor;
    return { name, address, behind: this.behind, rejected, last_rejection, trouble: this.trouble };
  }

  /** Call when the ledger has grown. */
  wake(): void {
    if (this.work || this.cancelTimer || !this.hasWork()) return;
    this.cancelTimer = this.context.clock.after(this.waitMs, () => {
      this.cancelTimer = undefined;
      this.begin(() => this.drain());
    });
  }

  async close({ forget = false } = {}): Promise<void> {
    this.closed = true;
    this.cancelTimer?.();
    await this.thread.close();
    await this.work;
    if (forget) await removeProgress(this.context, this.stream.secret);
  }

  private get behind(): number {
    return Math.max(0, this.context.ledger.size - this.cursor.next);
  }

  private hasWork(): boolean {
    return !this.closed && !this.context.ledger.fault && this.behind > 0;
  }

  private begin(job: () => Promise<void>): void {
    this.work = job()
      .catch((error: unknown) => {
        this.noteTrouble(troubleText(error));
        this.waitMs = Math.max(this.waitMs, Math.min(2 * this.waitMs, longestWaitMs));
      })
      .finally(() => {
        this.work = undefined;
        this.context.changed();
        this.wake();
      });
  }

  /** Sends what is there now. What comes meanwhile is gathered for the next round. */
  private async drain(): Promise<void> {
    const { ledger, vault, view } = this.context;
    const { definition, secret } = this.stream;
    const before = ledger.size;
    this.waitMs = Math.min(this.waitMs, longestWaitMs);
    while (this.cursor.next < before && this.hasWork()) {
      const { origin, next } = this.cursor;
      const events = [];
      for await (const entry of entries(ledger, { after: next - 1, before, limit: this.batch })) {
        events.push(ocsfEvent(view(entry), origin));
      }
      const delivery = await this.thread.run(
        'sendEvents',
        { definition, secrets: secretsOf(vault, secret) },
        events,
      );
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
  private async movePast(events: OcsfEvent[], { accepted, status, rejected }: Delivery): Promise<void> {
    const { recorder, clock } = this.context;
    const { definition, secret } = this.stream;
    const first = this.cursor.next;
    const next = first + events.length;
    const count = accepted ? rejected : events.length;
    const rejection = { first, last: next - 1, count, status };
    // The record of a rejection is sent too. If rejecting that made another, an idle ledger would grow for ever.
    if (count > 0 && events.some(({ metadata }) => metadata.event_code !== 'stream_records_rejected')) {
      await recorder.record({ kind: 'stream_records_rejected', stream: definition.name, ...rejection });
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
    await writeProgress(this.context, secret, this.cursor);
  }

  private noteTrouble(error: string): void {
    this.trouble = { since: this.trouble?.since ?? isoTime(this.context.clock.now()), error };
  }
}

function refusalText(status: number): string {
  const cause = status === 401 || status === 403 ? ' Its token may have expired.' : '';
  return `It answered with status ${status}.${cause}`;
}

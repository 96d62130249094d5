import type {
  Answers,
  FromTimeline,
  Summary,
  TimelineQuery,
  TimelineQuestion,
  ToTimeline,
} from '../../../server/src/features/timeline/protocol/page';
import { messageOf } from '../../../server/src/protocol/errors';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { connectToHost } from '../parts';

const pageLength = 100;
const pagesKept = 60;
/** Rows to have ready on each side of those in view. */
const margin = 40;
const fewLanes = 10;

/**
 * What one query finds, read a page at a time. It has one question out at a time, so a fast scroll or a
 * busy agent never queues work for the broker. What it has stays visible until something newer comes.
 */
export class Feed {
  summary?: Summary;
  problem?: string;
  /** Without it, the picture has the latest few grants. */
  hasEveryLane: boolean;
  private readonly pages = new Map<number, { records: LogRecord[]; version: number }>();
  private version = 0;
  private summaryIsStale = true;
  private wanted: number[] = [];
  private isReading = false;

  constructor(
    readonly query: TimelineQuery,
    private readonly ask: AskExtension,
    private readonly changed: () => void,
  ) {
    this.hasEveryLane = query.period !== undefined;
    void this.read();
  }

  at(place: number): LogRecord | undefined {
    return this.pages.get(pageOf(place))?.records[place % pageLength];
  }

  /** These places are in view. */
  want(from: number, to: number): void {
    const [low, high] = [pageOf(Math.max(0, from - margin)), pageOf(to + margin)];
    // A page that could not be read is asked for again at a scroll or a change, not at every redraw.
    if (this.wanted[0] === high && this.wanted.at(-1) === low) return;
    this.wanted = Array.from({ length: high - low + 1 }, (_, step) => high - step);
    void this.read();
  }

  refresh(): void {
    this.summaryIsStale = true;
    void this.read();
  }

  private async read(): Promise<void> {
    if (this.isReading) return;
    this.isReading = true;
    try {
      while (this.summaryIsStale || this.missing() !== undefined) {
        const page = this.missing();
        await (page === undefined ? this.readSummary() : this.readPage(page));
        this.problem = undefined;
        this.changed();
      }
    } catch (error) {
      this.problem = messageOf(error);
      this.changed();
    }
    this.isReading = false;
  }

  private missing(): number | undefined {
    const count = this.summary?.count ?? 0;
    return this.wanted.find(
      (page) => page * pageLength < count && this.pages.get(page)?.version !== this.version,
    );
  }

  private async readSummary(): Promise<void> {
    this.summaryIsStale = false;
    const isFirst = !this.summary;
    this.summary = await this.ask({
      ask: 'summary',
      query: this.query,
      lanes: this.hasEveryLane ? undefined : fewLanes,
    });
    // A correction, a hold or an erasure changes how an old record reads.
    this.version++;
    if (isFirst) this.want(this.summary.count, this.summary.count);
  }

  private async readPage(page: number): Promise<void> {
    const { query, version } = this;
    const records = await this.ask({ ask: 'records', query, place: page * pageLength, limit: pageLength });
    this.pages.delete(page);
    this.pages.set(page, { records, version });
    for (const old of [...this.pages.keys()].slice(0, -pagesKept)) this.pages.delete(old);
  }
}

const pageOf = (place: number) => Math.floor(place / pageLength);

export type AskExtension = <Q extends TimelineQuestion>(question: Q) => Promise<Answers[Q['ask']]>;
export type Notice = Exclude<ToTimeline, { id: number }>;

/** Pairs each question with its answer. `listener` gets what the extension says unasked. */
export function connectToExtension(listener: (notice: Notice) => void): AskExtension {
  const waiting = new Map<number, { resolve(answer: unknown): void; reject(error: Error): void }>();
  // An answer that was meant for this page before a reload matches no question of this one.
  let id = Date.now() * 1000;
  const send = connectToHost<ToTimeline, FromTimeline>((message) => {
    if (!('id' in message)) {
      listener(message);
      return;
    }
    if (message.is === 'answer') waiting.get(message.id)?.resolve(message.answer);
    else waiting.get(message.id)?.reject(new Error(message.message));
    waiting.delete(message.id);
  });
  return (question) =>
    new Promise((resolve, reject) => {
      waiting.set(++id, { resolve, reject });
      send({ id, question });
    });
}

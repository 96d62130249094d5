import type * as z from 'zod';
import type { Clock } from '../platform/clock';
import { isCurfewError } from '../protocol/errors';
import { type Event, events } from '../protocol/events';
import { compiled } from '../protocol/declare';
import { asJson, type Draft, type Entry, type Fields, type Ledger } from '../store/ledger';

const retryMs = 1000;
/** Records are written in order, so this bounds how many a revoke waits behind. */
const mostWaiting = 32;

/** An event that has happened, and is tried again until it is written. */
interface Unwritten {
  draft: Draft;
  reserved: boolean;
  onWritten: () => void;
}

interface RecorderOptions {
  /** Kept filled with the ends and stops that are in force and have no record yet. */
  unwrittenEnds?: Set<Event>;
  /** Told of each event that `recordEventually` could not write at once, which waits for it. It must not reject. */
  onUnwritten?: (event: Event, written: Promise<void>) => Promise<void>;
}

/** Writes the broker's events to the ledger. Only the fields that an event declares get through. */
export class Recorder {
  private readonly failed: Unwritten[] = [];
  private cancelRetry: (() => void) | undefined;
  /** The number of commits that have not settled, and what `backlog` gave to wait for the next. */
  private unsettled = 0;
  private nextSettled: Promise<void> | undefined;
  private resolveNextSettled: (() => void) | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    private readonly options: RecorderOptions = {},
  ) {}

  /**
   * For whatever gives access or precedes a call: if this rejects, the thing must not happen. An approver's
   * change that takes access away is `reserved`, so that it can be written on a full disk.
   */
  async record(event: Event, options?: { reserved?: boolean }): Promise<Entry> {
    const [entry] = await this.recordAll([event], options);
    return entry as Entry;
  }

  /** The same, for events that make one change: all are recorded or none is, also across a crash. */
  async recordAll(events: Event[], { reserved = false } = {}): Promise<Entry[]> {
    // Earlier failures go first, so that a stop is not recorded after its lifting, or a result after its closure.
    this.retry();
    return await this.commit(events.map(draftOf), reserved);
  }

  /**
   * For what has happened whether or not it can be written. Resolves to whether the record is on disk
   * now; if not, it is tried again until it is. Either way `written` is called once it is.
   */
  async recordEventually(
    event: Event,
    { reserved = false, written = () => undefined } = {},
  ): Promise<boolean> {
    const { unwrittenEnds, onUnwritten } = this.options;
    const draft = draftOf(event);
    let resolve: (() => void) | undefined;
    if (reserved) unwrittenEnds?.add(event);
    const onWritten = () => {
      unwrittenEnds?.delete(event);
      resolve?.();
      written();
    };
    if (await this.attempt({ draft, reserved, onWritten })) return true;
    // A retry takes at least one trip to the disk, so it cannot have succeeded yet.
    await onUnwritten?.(event, new Promise((done) => (resolve = done)));
    return false;
  }

  /** While many records wait for the disk, a promise that resolves when the first has settled. */
  backlog(): Promise<unknown> | undefined {
    if (this.unsettled < mostWaiting) return undefined;
    return (this.nextSettled ??= new Promise((resolve) => (this.resolveNextSettled = resolve)));
  }

  /** Whether so many events could not be written that none should be added without need. */
  get hasManyUnwritten(): boolean {
    return this.failed.length >= mostWaiting;
  }

  /** What `recordEventually` has not yet been able to write. */
  unwritten(): Draft[] {
    return this.failed.map(({ draft }) => draft);
  }

  /** Tries the unwritten events one last time. Closing the ledger waits for them. */
  close(): void {
    this.retry();
  }

  /** The head is the one that the broker's state was built up to, so any record by another writer fails the commit. */
  private commit(drafts: Draft[], reserved: boolean): Promise<Entry[]> {
    const committed = this.ledger.commit(drafts, this.ledger.head, { reserved });
    this.unsettled++;
    committed.then(this.noteSettled, this.noteSettled);
    return committed;
  }

  private readonly noteSettled = (): void => {
    this.unsettled--;
    this.resolveNextSettled?.();
    this.nextSettled = this.resolveNextSettled = undefined;
  };

  private async attempt(unwritten: Unwritten): Promise<boolean> {
    try {
      await this.commit([unwritten.draft], unwritten.reserved);
    } catch (error) {
      if (!isCurfewError(error)) throw error;
      this.failed.push(unwritten);
      this.cancelRetry ??= this.clock.after(retryMs, () => this.retry());
      return false;
    }
    unwritten.onWritten();
    return true;
  }

  private retry(): void {
    if (this.failed.length === 0) return;
    this.cancelRetry?.();
    this.cancelRetry = undefined;
    if (this.ledger.fault) return;
    for (const unwritten of this.failed.splice(0)) void this.attempt(unwritten);
  }
}

function draftOf(event: Event): Draft {
  const declared: { class: Draft['class']; fields: z.ZodType } = events[event.kind];
  const fields = compiled(declared.fields).parse(event) as Record<string, Fields | undefined>;
  const main: Record<string, unknown> & Draft['event'] = { kind: event.kind };
  const draft: Draft = { class: declared.class, event: main };
  for (const name in fields) {
    const value = asJson(fields[name]);
    if (value === undefined) continue;
    if (name === 'protected' || name === 'diagnostic' || name === 'capture') draft[name] = value;
    else main[name] = value;
  }
  return draft;
}

/** The ledger's own events, as far as projections need them. */
type LedgerEvent =
  | { kind: 'succession'; grants_ended?: string[] }
  | { kind: 'genesis'; store: string; org: string }
  | { kind: 'erased' };

type AnyEvent = Event | LedgerEvent;

/**
 * An entry's main part, typed. Its side parts are on the entry, and may have been erased. A projection
 * passes its `takes`, so that testing for a kind that it would never be given does not compile.
 */
export function eventOf<Kind extends AnyEvent['kind']>(entry: Entry, _takes?: readonly Kind[]) {
  return (entry.event ?? { kind: 'erased' }) as Extract<AnyEvent, { kind: Kind | 'erased' }>;
}

import type * as z from 'zod';
import type { Clock } from '../platform/clock';
import { isCurfewError } from '../protocol/errors';
import { type Event, events } from '../protocol/events';
import { asJson, type Draft, type Entry, type Fields, type Ledger } from '../store/ledger';

const retryMs = 1000;
/** Records land in order, so this bounds what an end waits behind. */
const mostWaiting = 32;

/** Writes the broker's events to the ledger. Only the fields that an event declares get through. */
export class Recorder {
  private readonly owed: { draft: Draft; reserved: boolean; written: () => void }[] = [];
  /** The number of commits that have not settled, and what `backlog` gave to wait for the next. */
  private unsettled = 0;
  private nextSettled: Promise<void> | undefined;
  private resolveNextSettled: (() => void) | undefined;
  private cancelRetry: (() => void) | undefined;
  private unwrittenEnds = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    /** Told of each event that `recordEventually` could not write at once, which waits for it. It must not reject. */
    private readonly onUnwritten?: (event: Event, written: Promise<void>) => Promise<void>,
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
    // What is owed goes first, so that a stop is not recorded after its lifting, or a result after its closure.
    this.retry();
    return await this.commit(events.map(draftOf), reserved);
  }

  /** While many records wait for the disk, a promise that resolves when the first has settled. */
  backlog(): Promise<unknown> | undefined {
    if (this.unsettled < mostWaiting) return undefined;
    return (this.nextSettled ??= new Promise((resolve) => (this.resolveNextSettled = resolve)));
  }

  /** Whether so much could not be written that nothing needless should be added to it. */
  get isDeepInDebt(): boolean {
    return this.owed.length >= mostWaiting;
  }

  /** Whether an end or a stop is in force that has no record yet. */
  get owesEnds(): boolean {
    return this.unwrittenEnds > 0;
  }

  /**
   * For what has happened whether or not it can be written. Resolves to whether the record is on disk
   * now; if not, it is tried again until it is, and then `written` is called.
   */
  async recordEventually(
    event: Event,
    { reserved = false, written = () => undefined } = {},
  ): Promise<boolean> {
    const draft = draftOf(event);
    let resolve = (): void => undefined;
    const whenWritten = new Promise<void>((done) => (resolve = done));
    if (reserved) this.unwrittenEnds++;
    const landed = () => {
      if (reserved) this.unwrittenEnds--;
      resolve();
      written();
    };
    if (await this.attempt({ draft, reserved, written: landed })) return true;
    await this.onUnwritten?.(event, whenWritten);
    return false;
  }

  /** What `recordEventually` has not yet been able to write. */
  unwritten(): Draft[] {
    return this.owed.map(({ draft }) => draft);
  }

  /** Tries what is owed one last time. Closing the ledger waits for it. */
  close(): void {
    this.retry();
  }

  /** The head is read in the same tick as the state that the caller decided by, so a change by another writer fails the commit. */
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

  private async attempt(debt: Recorder['owed'][number]): Promise<boolean> {
    try {
      await this.commit([debt.draft], debt.reserved);
    } catch (error) {
      if (!isCurfewError(error)) throw error;
      this.owed.push(debt);
      this.cancelRetry ??= this.clock.after(retryMs, () => this.retry());
      return false;
    }
    debt.written();
    return true;
  }

  private retry(): void {
    this.cancelRetry?.();
    this.cancelRetry = undefined;
    if (this.ledger.fault) return;
    for (const debt of this.owed.splice(0)) void this.attempt(debt);
  }
}

function draftOf(event: Event): Draft {
  const declared: { class: Draft['class']; fields: z.ZodType } = events[event.kind];
  const fields = declared.fields.parse(event) as Record<string, Fields | undefined>;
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

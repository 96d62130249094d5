import type * as z from 'zod';
import type { Clock } from '../platform/clock';
import { isCurfewError } from '../protocol/errors';
import { type Event, events } from '../protocol/events';
import type { Draft, Entry, Fields, Ledger } from '../store/ledger';

const retryMs = 1000;
/** Records land in order, so this bounds what an end waits behind. */
const mostWaiting = 32;

/** Writes the broker's events to the ledger. Only the fields that an event declares get through. */
export class Recorder {
  private readonly owed: { draft: Draft; reserved: boolean; written: () => void }[] = [];
  /** Appends that have not settled, oldest first. */
  private readonly waiting = new Set<Promise<unknown>>();
  private cancelRetry: (() => void) | undefined;
  private unwrittenEnds = 0;
  /** Told of each event that `recordEventually` could not write at once. `recordEventually` waits for it, and it must not reject. */
  onUnwritten: (event: Event, written: Promise<void>) => Promise<void> = () => Promise.resolve();

  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
  ) {}

  /**
   * For whatever gives access or precedes a call: if this rejects, the thing must not happen. An approver's
   * change that takes access away is `reserved`, so that it can be written on a full disk.
   */
  async record(event: Event, { reserved = false } = {}): Promise<Entry> {
    // What is owed goes first, so that a stop is not recorded after its lifting, or a result after its closure.
    this.retry();
    return this.append(draftOf(event), { reserved });
  }

  /** While many records wait for the disk, a promise that resolves when the first has settled. */
  backlog(): Promise<unknown> | undefined {
    return this.waiting.size < mostWaiting ? undefined : this.waiting.values().next().value;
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
    await this.onUnwritten(event, whenWritten);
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

  private append(...record: Parameters<Ledger['append']>): Promise<Entry> {
    const appended = this.ledger.append(...record);
    const forget = (): unknown => this.waiting.delete(settled);
    const settled = appended.then(forget, forget);
    this.waiting.add(settled);
    return appended;
  }

  private async attempt(debt: Recorder['owed'][number]): Promise<boolean> {
    try {
      await this.append(debt.draft, { reserved: debt.reserved });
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
  const parsed = declared.fields.parse(event) as Fields & Pick<Draft, 'protected' | 'diagnostic' | 'capture'>;
  const { protected: concealed, diagnostic, capture, ...main } = parsed;
  return {
    class: declared.class,
    event: { kind: event.kind, ...main },
    protected: concealed,
    diagnostic,
    capture,
  };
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

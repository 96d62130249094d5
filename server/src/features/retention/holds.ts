import { eventOf } from '../../core/recorder';
import { paced } from '../../platform/wait';
import { CurfewError } from '../../protocol/errors';
import type { Entry, FullLedger, Projection } from '../../store/ledger';
import type { HoldView } from './protocol/schema';
import { queryFor, selects } from './selector';

export type Hold = Omit<HoldView, 'overdue'>;

export function holdView(hold: Hold, now: number): HoldView {
  return { ...hold, overdue: !hold.released && now >= Date.parse(hold.review_at) };
}

/** The time from its last review, or its placing, to its next review. */
export function reviewIntervalMs({ placed_at, reviewed_at = placed_at, review_at }: Hold): number {
  return Date.parse(review_at) - Date.parse(reviewed_at);
}

/** The records that any of the holds covers, in no order, and some more than once. */
export async function* scanHeld(ledger: FullLedger, holds: Hold[]): AsyncGenerator<number> {
  for (const selector of holds.flatMap((hold) => hold.selectors))
    yield* paced(ledger.scan(queryFor(selector)));
}

export async function covered(ledger: FullLedger, holds: Hold[]): Promise<Set<number>> {
  const seqs = new Set<number>();
  for await (const seq of scanHeld(ledger, holds)) seqs.add(seq);
  return seqs;
}

/** Every hold that was ever placed. A case has at most one in force. */
export class Holds implements Projection {
  readonly name = 'holds/2';
  readonly takes = ['hold_placed', 'hold_reviewed', 'hold_released'] as const;
  readonly forgetsErased = true;
  private holds: Hold[] = [];

  all(): Hold[] {
    return this.holds;
  }

  inForce(): Hold[] {
    return this.holds.filter(({ released }) => !released);
  }

  /** The case's holds, released ones too. */
  ofCase(name: string): Hold[] {
    return this.holds.filter((hold) => hold.case === name);
  }

  require(name: string): Hold {
    const hold = this.find(name);
    if (!hold) throw new CurfewError('not_found', 'That case has no hold in force.', 'See: curfew hold list');
    return hold;
  }

  /** The cases that hold the record now. */
  casesOf({ event, time }: Entry): string[] {
    if (!event) return [];
    return this.inForce()
      .filter(({ selectors }) => selectors.some((selector) => selects(selector, event, Date.parse(time))))
      .map((hold) => hold.case);
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'hold_placed') {
      const { kind, selector, ...terms } = event;
      const hold = this.find(event.case);
      if (hold)
        Object.assign(hold, terms, { selectors: [...hold.selectors, selector], reviewed_at: entry.time });
      else this.holds.push({ ...terms, selectors: [selector], placed_at: entry.time });
    } else if (event.kind === 'hold_reviewed') {
      Object.assign(this.require(event.case), { review_at: event.review_at, reviewed_at: entry.time });
    } else if (event.kind === 'hold_released') {
      this.require(event.case).released = { by: event.by, at: entry.time, reason: event.reason };
    }
  }

  save() {
    return this.holds;
  }

  load(saved: Hold[]): void {
    this.holds = saved;
  }

  private find(name: string): Hold | undefined {
    return this.inForce().find((hold) => hold.case === name);
  }
}

import { eventOf } from '../../core/recorder';
import { redact } from '../../core/rules/redact';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { isoTime } from '../../platform/clock';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { Entry, Projection, ReadableLedger } from '../../store/ledger';
import { parseFuture } from '../../words/time';
import type { Handlers } from '../feature';
import { SeqSet } from '../seq-set';
import type { holdMethods } from './protocol/methods';
import type { HoldView } from './protocol/schema';
import { queryFor, selects, fixTimes } from './selector';

type Hold = Omit<HoldView, 'overdue'>;

function holdView(hold: Hold, now: number): HoldView {
  return { ...hold, overdue: !hold.released && now >= Date.parse(hold.review_at) };
}

/** The time from its last review, or its placing, to its next review. */
export function reviewIntervalMs({ placed_at, reviewed_at = placed_at, review_at }: Hold): number {
  return Date.parse(review_at) - Date.parse(reviewed_at);
}

/** The records so far that any of the holds covers. */
export function heldBy(ledger: ReadableLedger, holds: Hold[]): Promise<SeqSet> {
  const queries = holds.flatMap(({ selectors }) => selectors.map(queryFor));
  return SeqSet.matching(ledger, queries);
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

  views(now: number): HoldView[] {
    return this.inForce().map((hold) => holdView(hold, now));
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

export function holdHandlers(
  { ledger, shown, recorder, clock, changes }: BrokerParts,
  holds: Holds,
): Handlers<typeof holdMethods> {
  const future = (text: string) => isoTime(parseFuture(text, clock.now()));
  const view = (hold: Hold) => holdView(hold, clock.now());
  /** Records `event` about the case's hold in force, and gives the hold as it is then. */
  const change = (event: Event<'hold_reviewed' | 'hold_released'>) =>
    changes.take(async () => {
      const hold = holds.require(event.case);
      await recorder.record(event);
      return view(hold);
    });

  return {
    async 'hold/place'({ case: name, selector, authority, review }, { person: by }) {
      const terms = {
        selector: fixTimes(selector, clock.now()),
        authority: redact(authority),
        review_at: future(review),
      };
      const hold = await changes.take(async () => {
        await recorder.record({ kind: 'hold_placed', by, case: name, ...terms });
        return holds.require(name);
      });
      let records = 0;
      for (const each of [undefined, ...(await ledger.folders.earlier())]) {
        records += (await heldBy((await shown.of(each).view()).records, [hold])).count;
      }
      return { ...view(hold), records };
    },
    'hold/review': ({ case: name, review, note }, { person: by }) =>
      change({
        kind: 'hold_reviewed',
        by,
        case: name,
        review_at: future(review),
        note: note && redact(note),
      }),
    'hold/release': ({ case: name, reason }, { person: by }) =>
      change({ kind: 'hold_released', by, case: name, reason: redact(reason) }),
    'hold/list': ({ all }) => ({ holds: (all ? holds.all() : holds.inForce()).map(view) }),
  };
}

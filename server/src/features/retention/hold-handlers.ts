import { isoTime } from '../../platform/clock';
import { CurfewError, invalid } from '../../protocol/errors';
import type { holdMethods } from './protocol/methods';
import { fieldsOf } from '../../protocol/record-schema';
import { parseFuture } from '../../words/time';
import type { Books } from './books';
import { covered, holdView } from './holds';
import { fixTimes } from './selector';
import { redact } from '../../core/rules';
import type { Handlers } from '../feature';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';

/** Holds and corrections: what an approver says about records that exist. */
export function holdHandlers(parts: BrokerParts, { holds }: Books): Handlers<typeof holdMethods> {
  const { ledger, shown, recorder, clock, changes } = parts;
  const future = (text: string) => isoTime(parseFuture(text, clock.now()));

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
      return { ...holdView(hold, clock.now()), records: (await covered(ledger, [hold])).size };
    },
    'hold/review': ({ case: name, review, note }, { person: by }) =>
      changes.take(async () => {
        const hold = holds.require(name);
        const review_at = future(review);
        await recorder.record({
          kind: 'hold_reviewed',
          by,
          case: name,
          review_at,
          note: note && redact(note),
        });
        return holdView(hold, clock.now());
      }),
    'hold/release': ({ case: name, reason }, { person: by }) =>
      changes.take(async () => {
        const hold = holds.require(name);
        await recorder.record({ kind: 'hold_released', by, case: name, reason: redact(reason) });
        return holdView(hold, clock.now());
      }),
    'hold/list': ({ all }) => ({
      holds: (all ? holds.all() : holds.inForce()).map((hold) => holdView(hold, clock.now())),
    }),

    async 'log/correct'({ seq: original, field, reading, reason }, { person: by }) {
      for await (const { event, hash, erased } of shown.read({
        after: original - 1,
        before: original + 1,
      })) {
        if (!event)
          throw new CurfewError('not_found', `Record ${original} has been erased.`, 'See: curfew log');
        const correctable = (fieldsOf(event.kind) ?? []).filter(
          (each) => each.shown === 'always' || (each.class === 'protected' && !erased.includes('protected')),
        );
        const described = correctable.find((each) => each.field === field);
        if (!described && field !== 'time') {
          const names = ['time', ...correctable.map((each) => each.field)].join(', ');
          throw invalid(`Record ${original} has no such field to correct.`, `Name one of: ${names}`);
        }
        const words = { reading: redact(reading) };
        const { seq, time } = await recorder.record({
          ...{ kind: 'record_corrected', by, original, original_hash: hash, field, reason: redact(reason) },
          ...(described?.class === 'protected' ? { protected: words } : words),
        });
        return { seq, time };
      }
      throw new CurfewError('not_found', `There is no record ${original}.`, 'See: curfew log');
    },
  };
}

import { emptyState } from '../../core/state';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { isoTime } from '../../platform/clock';
import type { Feature } from '../feature';
import { Activity } from './activity';
import { Lanes } from './lanes';
import { erasingKinds } from './protocol/limits';
import { revealView } from './reveal';

export function timelineFeature(): Feature {
  const activity = new Activity();
  return {
    projections: [activity],
    start(parts) {
      const { state, shown, clock } = parts;
      const current = new Lanes({ state, ledger: shown }, activity);
      /** Of the earlier ledger that was asked for last, until the next erasure. */
      let earlier: { version: string; lanes: Promise<Lanes> } | undefined;
      function lanesOf(ledger: string, erasures: number): Promise<Lanes> {
        const version = `${ledger} ${erasures}`;
        if (earlier?.version === version) return earlier.lanes;
        earlier = { version, lanes: earlierLanes(parts, ledger) };
        earlier.lanes.catch(() => (earlier = undefined));
        return earlier.lanes;
      }

      return {
        handlers: {
          async 'timeline/read'({ ledger, ...filter }) {
            const erasures = await shown.count({ kind: erasingKinds });
            if (ledger === undefined) return current.read(filter, clock.now(), erasures);
            // It may have had erasures of its own, while it was the current one.
            return (await lanesOf(ledger, erasures)).read(filter, clock.now(), erasures + 1);
          },
          'timeline/reveal': (params, { person }) => revealView(parts, params, person),
        },
      };
    },
  };
}

async function earlierLanes({ shown, state: { registry } }: BrokerParts, name: string): Promise<Lanes> {
  const [ledger, state, activity] = [shown.of(name), emptyState(registry.channels), new Activity()];
  await ledger.replay([state.grantIndex, activity]);
  const left = (await shown.earlier()).find((each) => each.name === name);
  const leftAt = left?.left?.at ?? left?.last_time ?? isoTime(0);
  // A grant that was open when its ledger was left ended then, though the ledger could not say so.
  for (const summary of state.grantIndex.newestFirst())
    if (summary.deniedBy === undefined) summary.end ??= { at: leftAt, by: '' };
  return new Lanes({ state, ledger }, activity);
}

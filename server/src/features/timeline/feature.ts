import { Activity } from './activity';
import { lanesOf } from './lanes';
import type { Feature } from '../feature';

export function timeline(): Feature {
  const activity = new Activity();
  return {
    projections: [activity],
    start: ({ state, shown, clock }) => ({
      handlers: {
        'timeline/read': (filter) =>
          lanesOf(filter, { grants: state.grants.newestFirst(), activity, ledger: shown, now: clock.now() }),
      },
    }),
  };
}

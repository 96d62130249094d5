import { Activity } from './activity';
import { lanesOf } from './lanes';
import type { Feature } from '../feature';

export function timelineFeature(): Feature {
  const activity = new Activity();
  return {
    projections: [activity],
    start: (parts) => ({
      handlers: {
        'timeline/read': (filter) => lanesOf(filter, activity, parts),
      },
    }),
  };
}

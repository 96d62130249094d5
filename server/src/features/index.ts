import { exportsFeature } from './exports/feature';
import type { Feature } from './feature';
import { recoveryFeature } from './recovery/feature';
import { retentionFeature } from './retention/feature';
import { emptyRetentionState } from './retention/state';
import { timelineFeature } from './timeline/feature';
import { trackersFeature } from './trackers/feature';

export function features(): Feature[] {
  const state = emptyRetentionState();
  const [retention, trackers] = [retentionFeature(state), trackersFeature()];
  return [
    recoveryFeature(),
    timelineFeature(),
    {
      projections: retention.projections,
      start(parts) {
        const { capturesFor, shown, start } = retention.create(parts);
        parts.supplied.capturesFor = capturesFor;
        Object.assign(parts.shown, { read: shown.read.bind(shown), count: shown.count.bind(shown) });
        return start(parts);
      },
    },
    exportsFeature(state),
    {
      projections: trackers.projections,
      start(parts) {
        const { tracking, start } = trackers.create(parts);
        parts.approvals.tracking = tracking;
        return start();
      },
    },
  ];
}

import type { TaskTracking } from '../core/grants/grant';
import type { BrokerParts } from '../fronts/rpc/broker-parts';
import type { CallFacts } from '../protocol/events/calls';
import type { Projection } from '../store/ledger';
import { closuresFeature } from './closures/feature';
import { exportsFeature } from './exports/feature';
import type { RunningFeature, FeatureContext } from './feature';
import { recoveryFeature } from './recovery/feature';
import { reportFeature } from './report/feature';
import { retentionFeature, emptyRetentionState } from './retention/feature';
import { timelineFeature } from './timeline/feature';
import { trackersFeature } from './trackers/feature';

/** What features give to the rest of the broker. The composition root passes each to whoever needs it. */
export interface FeatureSupplies {
  tracking: TaskTracking;
  /** The cases under which a call's content is to be kept. */
  capturesFor: (facts: CallFacts) => string[];
  /** The records as people may see them. */
  shown: BrokerParts['shown'];
  /** Call once the broker has made up for what the last one left undone. */
  startFeatures: (parts: BrokerParts) => RunningFeature[];
}

/** Every feature, before any record. `create` records nothing and sets no timer. */
export function features(): { projections: Projection[]; create(context: FeatureContext): FeatureSupplies } {
  const retentionState = emptyRetentionState();
  const retention = retentionFeature(retentionState);
  const trackers = trackersFeature();
  const others = [
    closuresFeature,
    recoveryFeature(),
    timelineFeature(),
    exportsFeature(retentionState),
    reportFeature(retentionState),
  ];
  return {
    projections: [...others, retention, trackers].flatMap<Projection>(({ projections }) => projections ?? []),
    create(context) {
      const created = [retention.create(context), trackers.create(context)] as const;
      const [{ capturesFor, shown }, { tracking }] = created;
      const startFeatures = (parts: BrokerParts) =>
        [...others, ...created].map((feature) => feature.start(parts));
      return { tracking, capturesFor, shown, startFeatures };
    },
  };
}

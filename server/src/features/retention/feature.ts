import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { ScheduledJob } from '../../platform/scheduled-job';
import type { CallFacts } from '../../protocol/events/calls';
import type { Problem } from '../../protocol/problem';
import type { RunningFeature, FeatureContext } from '../feature';
import { captureHandlers } from './captures';
import { correctionHandlers } from './corrections';
import { Deletion } from './deletion';
import { holdHandlers } from './holds';
import { policyHandlers } from './policy-handlers';
import type { DeletionState } from './protocol/schema';
import { annotations, type RetentionState } from './state';
import { ClockChecker } from './unverified-time';
import { VisibleRecords } from './visible-records';

export function retentionFeature(retention: RetentionState) {
  return {
    projections: Object.values(retention),
    create: (context: FeatureContext) => ({
      capturesFor: (facts: CallFacts) => retention.captures.casesFor(facts, context.clock.now()),
      shown: new VisibleRecords({ ...context, retention }),
      start: (parts: BrokerParts) => start(parts, retention),
    }),
  };
}

function start(parts: BrokerParts, retention: RetentionState): RunningFeature {
  const { ledger, clock, watchers, report } = parts;
  const { holds, captures, unverifiedTime } = retention;
  const clockChecker = new ClockChecker(parts, unverifiedTime);
  const deletion = new Deletion({ ...parts, retention }, clockChecker);

  const overview = () => ({
    holds: holds.views(clock.now()),
    captures: captures.views(clock.now()),
    deletion: deletion.state,
  });

  let lastOverview = JSON.stringify(overview());
  const job = new ScheduledJob(clock, {
    dueInMs: () => deletion.nextCheckMs(),
    async run() {
      await deletion.runIfDue().catch(report);
      // A review falls due, and a capture expires, with no record to announce it.
      const before = lastOverview;
      lastOverview = JSON.stringify(overview());
      if (lastOverview !== before) watchers.changed();
    },
    report,
  });
  job.wake();
  const unsubscribe = ledger.subscribe(({ event }) => {
    if (event?.kind === 'policy_set') job.reschedule();
    if (unverifiedTime.unchecked()) clockChecker.checkGap().catch(report);
  });
  if (!ledger.fault) clockChecker.checkGap().catch(report);

  return {
    handlers: {
      ...policyHandlers(parts, retention, deletion),
      ...holdHandlers(parts, holds),
      ...correctionHandlers(parts),
      ...captureHandlers(parts, retention),
    },
    overview,
    problems: () => deletionProblems(deletion.state),
    annotate: (entry) => annotations(retention, entry),
    async close() {
      unsubscribe();
      await Promise.all([job.close(), deletion.close()]);
    },
  };
}

function deletionProblems({ last_pass: pass }: DeletionState): Problem[] {
  if (pass?.result !== 'failed') return [];
  const message = 'The last pass of deletion failed, so records may be kept past their period.';
  return [{ code: 'deletion_failed', message, hint: 'Try it again with: curfew retention run' }];
}

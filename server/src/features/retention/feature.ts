import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { ScheduledJob } from '../../platform/scheduled-job';
import type { CallFacts } from '../../protocol/events/calls';
import type { LogRecord } from '../../protocol/methods/log';
import type { Problem } from '../../protocol/problem';
import type { Entry } from '../../store/ledger';
import type { RunningFeature, FeatureContext } from '../feature';
import { captureHandlers, Captures } from './captures';
import { correctionHandlers, Corrections } from './corrections';
import { Deletion } from './deletion';
import { holdHandlers, Holds } from './holds';
import { LedgerViews } from './ledger-views';
import { RetentionSettings } from './policy';
import { policyHandlers } from './policy-handlers';
import type { DeletionState } from './protocol/schema';
import { ClockChecker, UnverifiedTime } from './unverified-time';
import { VisibleRecords } from './visible-records';

/** Retention's projections, before any record. They keep only what governance records say. */
export function emptyRetentionState() {
  return {
    policy: new RetentionSettings(),
    holds: new Holds(),
    corrections: new Corrections(),
    captures: new Captures(),
    unverifiedTime: new UnverifiedTime(),
  };
}
export type RetentionState = ReturnType<typeof emptyRetentionState>;

/** What every view and export shows beside a record. */
export function annotations(
  retention: RetentionState,
  entry: Entry,
): Pick<LogRecord, 'corrections' | 'holds'> {
  const [corrections, holds] = [retention.corrections.of(entry), retention.holds.casesOf(entry)];
  return { ...(corrections.length > 0 && { corrections }), ...(holds.length > 0 && { holds }) };
}

export function retentionFeature(retention: RetentionState) {
  return {
    projections: Object.values(retention),
    create(context: FeatureContext) {
      const views = new LedgerViews({ ...context, retention });
      return {
        capturesFor: (facts: CallFacts) => retention.captures.casesFor(facts, context.clock.now()),
        shown: new VisibleRecords(views),
        start: (parts: BrokerParts) => start(parts, retention, views),
      };
    },
  };
}

function start(parts: BrokerParts, retention: RetentionState, views: LedgerViews): RunningFeature {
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
    annotate: (entry, name) => annotations(views.retentionFor(name), entry),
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

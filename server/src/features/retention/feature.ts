import { byBroker } from '../../core/grants/grant';
import type { Problem } from '../../protocol/problem';
import type { DeletionState } from './protocol/schema';
import { annotations, type Books } from './books';
import { captureView } from './captures';
import { Deletion } from './deletion';
import { holdView } from './holds';
import { Schedule } from './schedule';
import { TimeCheck } from './time-check';
import { Withheld } from './withheld';
import type { Feature, Started } from '../feature';
import { captureHandlers } from './capture-handlers';
import { holdHandlers } from './hold-handlers';
import { policyHandlers } from './handlers';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';

export function retentionFeature(books: Books): Feature {
  return { projections: Object.values(books), start: (parts) => start(parts, books) };
}

function start(parts: BrokerParts, books: Books): Started {
  const { ledger, clock, supplied, shown, watchers, report } = parts;
  const { policy, holds, captures, leaps } = books;
  const context = { ...parts, books };
  const time = new TimeCheck(context, leaps);
  const deletion = new Deletion(context, time);
  const withheld = new Withheld(context);

  supplied.capturesFor = (facts) => captures.casesFor(facts, clock.now());
  shown.read = (query) => withheld.read(query);
  shown.count = (query) => withheld.count(query);

  const overview = () => {
    const now = clock.now();
    return {
      holds: holds.inForce().map((hold) => holdView(hold, now)),
      captures: captures.active(now).map((capture) => captureView(capture, now)),
      deletion: deletion.state,
    };
  };

  let told = JSON.stringify(overview());
  const schedule = new Schedule(clock, policy, {
    async pass() {
      if (!ledger.fault && !policy.suspended) await deletion.run(byBroker.by).catch(report);
    },
    // A review falls due, and a capture expires, with no record to announce it.
    look() {
      const before = told;
      told = JSON.stringify(overview());
      if (told !== before) watchers.changed();
    },
  });
  const unsubscribe = ledger.subscribe(({ event }) => {
    if (event?.kind === 'policy_set') schedule.wake();
    if (leaps.unchecked()) time.checkSilence().catch(report);
  });
  if (!ledger.fault) time.checkSilence().catch(report);

  return {
    handlers: {
      ...policyHandlers(parts, books, deletion),
      ...holdHandlers(parts, books),
      ...captureHandlers(parts, books),
    },
    overview,
    problems: () => deletionProblems(deletion.state),
    annotate: (entry) => annotations(books, entry),
    async close() {
      schedule.close();
      unsubscribe();
      await deletion.close();
    },
  };
}

function deletionProblems({ last_pass: pass }: DeletionState): Problem[] {
  if (pass?.result !== 'failed') return [];
  const message = 'The last pass of deletion failed, so records may be kept past their period.';
  return [{ code: 'deletion_failed', message, hint: 'Try it again with: curfew retention run' }];
}

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { formatDuration, parseDuration } from '../../words/time';
import { invalid } from '../../protocol/errors';
import type { policyMethods } from './protocol/methods';
import { Policy } from './protocol/schema';
import type { Books } from './books';
import { captureView } from './captures';
import type { Deletion } from './deletion';
import { holdView, reviewIntervalMs } from './holds';
import { changed, oddities, plan } from './policy-change';
import { redact } from '../../core/rules';
import type { Handlers } from '../feature';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';

export function policyHandlers(
  parts: BrokerParts,
  books: Books,
  deletion: Deletion,
): Handlers<typeof policyMethods> {
  const { recorder, changes, state, clock, files, home } = parts;
  const { policy, holds, captures } = books;

  const holdViews = () => holds.inForce().map((hold) => holdView(hold, clock.now()));

  function distantReviews(): string[] {
    const cadence = policy.current.cadences.hold_review;
    if (cadence === undefined) return [];
    return holds
      .inForce()
      .filter((hold) => reviewIntervalMs(hold) > parseDuration(cadence))
      .map(
        (hold) =>
          `The hold for ${hold.case} goes more than ${cadence} between reviews. Set an earlier one with: curfew hold review`,
      );
  }

  async function warnings(): Promise<string[]> {
    const now = clock.now();
    const { suspended, clock_leap_ms: leap, last_pass: last } = deletion.state;
    const overdue = (what: string, views: { case: string; overdue: boolean }[]) =>
      views
        .filter((view) => view.overdue)
        .map((view) => `The ${what} for ${view.case} is overdue for review.`);
    const setAside = (await files.readdir(home)).filter((name) => /^ledger-\d{8}T/.test(name));
    return [
      suspended &&
        'Erasure is suspended since a succession. Check the holds and keys with: curfew retention resume',
      leap !== undefined &&
        `The clock leapt ${formatDuration(leap)} ahead, which defers erasure. If it is right now, run: curfew retention run --trust-clock`,
      last?.error !== undefined && `The last pass failed: ${last.error}`,
      ...overdue('hold', holdViews()),
      ...distantReviews(),
      ...overdue(
        'capture',
        captures.active(now).map((capture) => captureView(capture, now)),
      ),
      ...setAside.map(
        (name) =>
          `Nothing is erased from ${join(home, name)}, which a succession set aside. Delete it once no case needs it.`,
      ),
      ...oddities(policy.current),
    ].filter((warning) => warning !== false);
  }

  return {
    'retention/show': async () => ({
      policy: policy.current,
      deletion: deletion.state,
      warnings: await warnings(),
      holds: holdViews(),
      last_backup: policy.lastBackup,
    }),
    'retention/plan': (needs) => ({ ...plan(policy.current, needs), policy_version: policy.current.version }),
    'retention/set': ({ reason, ...change }, { person: by }) =>
      changes.take(async () => {
        const next = changed(policy.current, change);
        if (!isDeepStrictEqual(next, Policy.parse(policy.current))) {
          const version = policy.current.version + 1;
          await recorder.record({
            kind: 'policy_set',
            by,
            version,
            policy: next,
            reason: reason && redact(reason),
          });
        }
        return { policy: policy.current, warnings: [...oddities(next)] };
      }),
    async 'retention/run'({ dry_run: dryRun = false, trust_clock: trustClock }, { person }) {
      return { ...(await deletion.run(person, { dryRun, trustClock })), dry_run: dryRun };
    },
    'retention/resume': (seen, { person: by }) =>
      changes.take(async () => {
        if (!policy.suspended) return deletion.state;
        const cases = holds.inForce().map((hold) => hold.case);
        const keys = state.approvers.list().map(({ key }) => key);
        if (!isDeepStrictEqual([new Set(seen.holds), new Set(seen.keys)], [new Set(cases), new Set(keys)])) {
          throw invalid(
            'Those are not the holds in force and the enrolled keys.',
            'Look at them again with: curfew retention resume',
          );
        }
        await recorder.record({ kind: 'erasure_resumed', by, holds: cases, keys });
        return deletion.state;
      }),
  };
}

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { redact } from '../../core/rules';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { invalid } from '../../protocol/errors';
import type { Params } from '../../protocol/methods';
import { formatDuration, parseDuration } from '../../words/time';
import type { Handlers } from '../feature';
import type { Deletion } from './deletion';
import { reviewIntervalMs } from './holds';
import type { policyMethods } from './protocol/methods';
import { RetentionPolicy, type PolicyChange } from './protocol/schema';
import type { RetentionState } from './feature';

export function policyHandlers(
  parts: BrokerParts,
  retention: RetentionState,
  deletion: Deletion,
): Handlers<typeof policyMethods> {
  const { recorder, changes, state, clock, shown, home } = parts;
  const { policy, holds, captures } = retention;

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

  /** Nobody can tell the class of a record that cannot be read, or whether a hold covers it. */
  async function unreachable(): Promise<string[]> {
    return (await shown.earlier())
      .filter(({ damage }) => damage?.unreadable.length)
      .map(
        ({ name }) =>
          `Some records of ${join(home, name)} cannot be read, so retention leaves whatever remains of them. Delete the folder once no case needs it.`,
      );
  }

  async function warnings(): Promise<string[]> {
    const now = clock.now();
    const { suspended, clock_leap_ms: jumpMs, last_pass: last } = deletion.state;
    const overdue = (what: string, views: { case: string; overdue: boolean }[]) =>
      views
        .filter((view) => view.overdue)
        .map((view) => `The ${what} for ${view.case} is overdue for review.`);
    return [
      suspended &&
        'Erasure is suspended since a succession. Check the holds and keys with: curfew retention resume',
      jumpMs !== undefined &&
        `The clock leapt ${formatDuration(jumpMs)} ahead, which defers erasure. If it is right now, run: curfew retention run --trust-clock`,
      last?.error !== undefined && `The last pass failed: ${last.error}`,
      ...overdue('hold', holds.views(now)),
      ...distantReviews(),
      ...overdue('capture', captures.views(now)),
      ...(await unreachable()),
      ...policyWarnings(policy.current),
    ].filter((warning) => warning !== false);
  }

  return {
    'retention/show': async () => ({
      policy: policy.current,
      deletion: deletion.state,
      warnings: await warnings(),
      holds: holds.views(clock.now()),
      last_backup: policy.lastBackup,
    }),
    'retention/plan': (needs) => ({
      ...neededPeriod(policy.current, needs),
      policy_version: policy.current.version,
    }),
    'retention/set': ({ reason, ...change }, { person: by }) =>
      changes.take(async () => {
        const next = withChange(policy.current, change);
        if (!isDeepStrictEqual(next, RetentionPolicy.parse(policy.current))) {
          const version = policy.current.version + 1;
          await recorder.record({
            kind: 'policy_set',
            by,
            version,
            policy: next,
            reason: reason && redact(reason),
          });
        }
        return { policy: policy.current, warnings: [...policyWarnings(next)] };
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

const periodOf = (policy: RetentionPolicy, name: Exclude<keyof RetentionPolicy['classes'], 'governance'>) =>
  parseDuration(policy.classes[name].period);

const normalized = (duration: string) => formatDuration(parseDuration(duration));

/** Throws if a period or cadence is not a duration. */
function withChange(policy: RetentionPolicy, change: PolicyChange): RetentionPolicy {
  const { classes = {}, owners, cadences, backup_period = policy.backup_period } = change;
  const next = structuredClone({
    classes: policy.classes,
    owners: { ...policy.owners, ...owners },
    cadences: { ...policy.cadences, ...cadences },
    ...(backup_period !== undefined && { backup_period: normalized(backup_period) }),
  });
  for (const name of Object.keys(next.classes) as (keyof RetentionPolicy['classes'])[]) {
    const terms = Object.assign(next.classes[name], classes[name]);
    terms.purpose = redact(terms.purpose);
    if ('period' in terms && terms.period !== undefined) terms.period = normalized(terms.period);
  }
  for (const name of Object.keys(next.cadences) as (keyof RetentionPolicy['cadences'])[]) {
    const cadence = next.cadences[name];
    if (cadence !== undefined) next.cadences[name] = normalized(cadence);
  }
  return next;
}

/** Periods that do not fit together. */
function* policyWarnings(policy: RetentionPolicy): Generator<string> {
  const { action, denial } = policy.classes;
  if (periodOf(policy, 'denial') < periodOf(policy, 'action')) {
    yield `Denials (${denial.period}) go before actions (${action.period}), so an action can outlast the refused attempts that led up to it.`;
  }
  for (const name of ['protected', 'diagnostic'] as const) {
    if (periodOf(policy, name) <= periodOf(policy, 'action')) continue;
    yield `The ${name} period (${policy.classes[name].period}) is never reached: those parts go with their action, at ${action.period}.`;
  }
  if (periodOf(policy, 'capture') > periodOf(policy, 'action')) {
    yield `A transcript or capture of a call goes with its action, at ${action.period}, even if it has not expired.`;
  }
}

function neededPeriod(
  policy: RetentionPolicy,
  { detection, triage, gathering, obligation, margin }: Params<'retention/plan'>,
) {
  const ms = (duration?: string) =>
    duration === undefined || /^0[dhms]$/.test(duration) ? 0 : parseDuration(duration);
  const investigation = ms(detection) + ms(triage) + ms(gathering);
  const period = Math.max(investigation, ms(obligation)) + ms(margin);
  const short = (['action', 'denial', 'grant', 'protected'] as const)
    .filter((name) => periodOf(policy, name) < period)
    .map((name) => {
      const by = formatDuration(period - periodOf(policy, name));
      return `The policy keeps ${name} for ${policy.classes[name].period}, which is ${by} too short.`;
    });
  return {
    investigation: formatDuration(investigation),
    period: formatDuration(period),
    warnings: [...short, ...policyWarnings(policy)],
  };
}

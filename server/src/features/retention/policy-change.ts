/** Changing and judging a policy. Pure. */
import { formatDuration, parseDuration } from '../../words/time';
import type { Params } from '../../protocol/methods';
import { type Policy, type PolicyChange } from './protocol/schema';
import { redact } from '../../core/rules';

const periodOf = (policy: Policy, name: Exclude<keyof Policy['classes'], 'governance'>) =>
  parseDuration(policy.classes[name].period);

const tidy = (duration: string) => formatDuration(parseDuration(duration));

/** Throws if a period or cadence is not a duration. */
export function changed(policy: Policy, change: PolicyChange): Policy {
  const { classes = {}, owners, cadences, backup_period = policy.backup_period } = change;
  const next = structuredClone({
    classes: policy.classes,
    owners: { ...policy.owners, ...owners },
    cadences: { ...policy.cadences, ...cadences },
    ...(backup_period !== undefined && { backup_period: tidy(backup_period) }),
  });
  for (const name of Object.keys(next.classes) as (keyof Policy['classes'])[]) {
    const terms = Object.assign(next.classes[name], classes[name]);
    terms.purpose = redact(terms.purpose);
    if ('period' in terms && terms.period !== undefined) terms.period = tidy(terms.period);
  }
  for (const name of Object.keys(next.cadences) as (keyof Policy['cadences'])[]) {
    const cadence = next.cadences[name];
    if (cadence !== undefined) next.cadences[name] = tidy(cadence);
  }
  return next;
}

/** What is odd about a policy, whatever it is needed for. */
export function* oddities(policy: Policy): Generator<string> {
  const { action, denial } = policy.classes;
  if (periodOf(policy, 'denial') < periodOf(policy, 'action')) {
    yield `Denials (${denial.period}) go before actions (${action.period}), so an action can outlast the refused attempts that led up to it.`;
  }
  for (const name of ['protected', 'diagnostic'] as const) {
    if (periodOf(policy, name) <= periodOf(policy, 'action')) continue;
    yield `The ${name} period (${policy.classes[name].period}) is never reached: those parts go with their action, at ${action.period}.`;
  }
}

export function plan(
  policy: Policy,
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
    warnings: [...short, ...oddities(policy)],
  };
}

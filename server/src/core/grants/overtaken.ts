import { CurfewError } from '../../protocol/errors';
import { digestOf } from '../../protocol/signing';
import type { Terms } from '../../protocol/terms';
import { underMatcher } from '../rules';
import { targetDigest } from '../targets/registry';
import { byBroker, type End, type Grant } from './grant';
import type { State } from '../state';

/**
 * Why an open grant cannot stand as things are now. A request is checked before it is written, so a
 * change that is being written at that moment overtakes it.
 */
export function overtaken({ run, terms, approval }: Grant, state: State): Omit<End, 'at'> | undefined {
  const { registry, runs, stops, subjects } = state;
  const stop = stops.over(run);
  if (stop) return { source: 'emergency_stop', by: stop.by, reason: stop.reason };
  if (!runs.isLive(run)) return { source: 'run_exited', ...byBroker };
  if (subjects.get(terms.subject).disabled) return { source: 'subject_disabled', ...byBroker };
  for (const { name, digest } of terms.targets) {
    const target = registry.target(name);
    if (!target || targetDigest(target) !== digest)
      return { source: 'target_changed', ...byBroker, reason: `The target ${name} has changed.` };
  }
  for (const { name, digest } of terms.presets) {
    if (digestOf(underMatcher(registry, terms.matcher).preset(name) ?? null) !== digest)
      return { source: 'preset_changed', ...byBroker, reason: `The preset ${name} has changed.` };
  }
  const late = approval ? undefined : alreadySuperseded(terms, state);
  return late && { source: 'superseded', ...byBroker, reason: late.message };
}

/** The refusal for terms that would supersede a grant for the second time. */
export function alreadySuperseded(
  { supersedes = '' }: Terms,
  { grantIndex }: State,
): CurfewError | undefined {
  const successor = grantIndex.get(supersedes)?.supersededBy;
  if (successor === undefined) return undefined;
  return new CurfewError(
    'grant_ended',
    `${supersedes} has already been superseded by ${successor}.`,
    `For more time or scope, renew or supersede ${successor}.`,
  );
}

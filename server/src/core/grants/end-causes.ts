import type { Event } from '../../protocol/events';
import { digestOf } from '../../protocol/signing';
import { targetDigest } from '../targets/registry';
import { byBroker, type End, type Grant } from './grant';
import { sameTask } from '../../words/grant';
import { CurfewError } from '../../protocol/errors';
import type { Terms } from '../../protocol/terms';
import { underMatcher } from '../rules';
import type { State } from '../state';

interface EndCause extends Omit<End, 'at'> {
  reaches(grant: Grant): boolean;
}

/**
 * Which grants an event ends. The end follows from the cause's own record, so a crash between that
 * and the grants' `grant_ended` records revives nothing.
 */
export function endCauseOf(event: Event): EndCause | undefined {
  switch (event.kind) {
    case 'task_closed': {
      const { by, via, reason, tracker_closed_at } = event;
      return {
        source: 'task_closed',
        by,
        via,
        reason,
        tracker_closed_at,
        reaches: ({ terms }) => sameTask(terms.task, event.task),
      };
    }
    case 'stop_engaged': {
      const { by, via, reason } = event;
      return { source: 'emergency_stop', by, via, reason, reaches: ({ run }) => (event.run ?? run) === run };
    }
    case 'run_ended':
      return { source: 'run_exited', ...byBroker, reaches: ({ run }) => run === event.run };
    case 'grant_approved':
      return { source: 'superseded', by: event.approver, reaches: ({ id }) => id === event.terms.supersedes };
    case 'subject_saved':
      return {
        source: 'subject_disabled',
        by: event.by,
        reaches: ({ terms }) => event.disabled && terms.subject === event.subject,
      };
    case 'target_saved':
      return changed('target', event.by, event.target, targetDigest(event.definition));
    case 'target_removed':
      return changed('target', event.by, event.target);
    case 'preset_saved':
      return changed('preset', event.by, event.preset, digestOf(event.definition));
    case 'preset_removed':
      return changed('preset', event.by, event.preset);
    default:
      return undefined;
  }
}

function changed(what: 'target' | 'preset', by: string, name: string, digest?: string): EndCause {
  return {
    source: `${what}_changed`,
    by,
    reason: `The ${what} ${name} was ${digest ? 'changed' : 'removed'}.`,
    reaches: ({ terms }) => terms[`${what}s`].some((pin) => pin.name === name && pin.digest !== digest),
  };
}

/**
 * The end that an open grant has missed, if any. A request is checked before it is written, so a stop or a
 * change can be recorded in between, and then that record did not end it.
 */
export function missedEnd({ run, terms, approval }: Grant, state: State): Omit<End, 'at'> | undefined {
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
  // A revoke that came while a grant was being widened holds for the wider one too.
  const before = terms.widened_for && state.grants.get(terms.supersedes ?? '')?.end;
  if (before && before.source !== 'superseded') return before;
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

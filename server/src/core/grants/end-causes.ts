import type { Event } from '../../protocol/events';
import { digestOf } from '../../protocol/signing';
import { targetDigest } from '../targets/registry';
import { byBroker, type End, type Grant, sameTask } from './grant';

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

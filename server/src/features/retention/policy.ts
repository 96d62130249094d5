import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import { parseDuration } from '../../words/time';
import type { DeletionState, ErasableClass, RetentionPolicy, PolicyView } from './protocol/schema';

/** Version 1 of every store's policy. Stores rely on it without a record of it, so it can never change. */
function firstPolicy(owner: string): PolicyView {
  const kept = (period: string, purpose: string) => ({ purpose, period, owner });
  return {
    version: 1,
    classes: {
      action: kept('400d', 'Show who did what, and who allowed it'),
      denial: kept('400d', 'Show what was tried and refused'),
      grant: kept('400d', 'Show why access was given, and that it ended'),
      protected: kept('180d', 'Find the calls that touched one thing'),
      diagnostic: kept('14d', 'Find out why a call failed'),
      capture: kept('90d', 'Examine bodies and output for a named case'),
      governance: { purpose: 'Show who set up and oversaw the store', owner },
    },
    owners: { schema: owner, privacy: owner, holds: owner, integrity: owner },
    cadences: { deletion: '1d', verification: '1d', checkpoint_export: '1h' },
  };
}

/** The policy in force, where deletion stands, and the last backup. */
export class RetentionSettings implements Projection {
  readonly name = 'policy/2';
  readonly takes = [
    'store_set_up',
    'policy_set',
    'retention_ran',
    'backup_started',
    'succession',
    'erasure_resumed',
  ] as const;
  readonly forgetsErased = true;
  current = firstPolicy('');
  suspended = false;
  lastPass: DeletionState['last_pass'];
  lastBackup: { by: string; at: string } | undefined;

  periodMs(name: ErasableClass): number {
    return parseDuration(this.current.classes[name].period);
  }

  cadenceMs(name: Exclude<keyof RetentionPolicy['cadences'], 'hold_review'>): number {
    return parseDuration(this.current.cadences[name]);
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'store_set_up') {
      this.current = firstPolicy(event.person);
    } else if (event.kind === 'policy_set') {
      const { version, policy, by, reason } = event;
      this.current = { version, ...policy, by, at: entry.time, reason };
    } else if (event.kind === 'retention_ran') {
      const { kind, ...pass } = event;
      this.lastPass = { ...pass, at: entry.time };
    } else if (event.kind === 'backup_started') {
      this.lastBackup = { by: event.by, at: entry.time };
    } else if (event.kind === 'succession' || event.kind === 'erasure_resumed') {
      this.suspended = event.kind === 'succession';
    }
  }

  save() {
    const { current, suspended, lastPass, lastBackup } = this;
    return { current, suspended, lastPass, lastBackup };
  }

  load(saved: ReturnType<RetentionSettings['save']>): void {
    Object.assign(this, saved);
  }
}

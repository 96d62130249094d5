import type { Entry } from '../../store/ledger';
import type { LogRecord } from '../../protocol/methods/log';
import { Captures } from './captures';
import { Corrections } from './corrections';
import { Holds } from './holds';
import { UnverifiedTime } from './unverified-time';
import { RetentionSettings } from './policy';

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

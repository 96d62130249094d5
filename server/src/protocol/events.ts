import type * as z from 'zod';
import { callEvents } from './events/calls';
import { exportEvents } from '../features/exports/protocol/events';
import { governanceEvents } from './events/governance';
import { grantEvents } from './events/grants';
import { identityEvents } from './events/identity';
import { retentionEvents } from '../features/retention/protocol/events';
import { trackerEvents } from '../features/trackers/protocol/events';

/** Every kind of record that the broker writes, apart from the ledger's own. */
export const events = {
  ...governanceEvents,
  ...identityEvents,
  ...grantEvents,
  ...callEvents,
  ...retentionEvents,
  ...exportEvents,
  ...trackerEvents,
};

export type EventKind = keyof typeof events;

export type Event<K extends EventKind = EventKind> = {
  [Kind in K]: { kind: Kind } & z.output<(typeof events)[Kind]['fields']>;
}[K];

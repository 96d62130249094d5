import type * as z from 'zod';
import { approverMethods } from './methods/approvers';
import { brokerMethods, type notifications } from './methods/broker';
import { callMethods } from './methods/calls';
import { exportMethods } from '../features/exports/protocol/methods';
import { grantMethods } from './methods/grants';
import { identityMethods } from './methods/identity';
import { logMethods } from './methods/log';
import { recoveryMethods } from '../features/recovery/protocol/methods';
import { retentionMethods } from '../features/retention/protocol/methods';
import { targetMethods } from './methods/targets';
import { timelineMethods } from '../features/timeline/protocol/methods';
import { trackerMethods } from '../features/trackers/protocol/methods';

/** Every request that the broker answers. */
export const methods = {
  ...brokerMethods,
  ...approverMethods,
  ...identityMethods,
  ...targetMethods,
  ...grantMethods,
  ...callMethods,
  ...exportMethods,
  ...logMethods,
  ...retentionMethods,
  ...recoveryMethods,
  ...timelineMethods,
  ...trackerMethods,
};

export type MethodName = keyof typeof methods;
export type Params<M extends MethodName> = z.input<(typeof methods)[M]['params']>;
export type Result<M extends MethodName> = z.output<(typeof methods)[M]['result']>;
export type Notifications = { [N in keyof typeof notifications]: z.output<(typeof notifications)[N]> };

import type * as z from 'zod';
import type { TypedChannel } from '../channels/typed';
import type { ChannelSchema } from './channel';
import { approverMethods, identityMethods } from './methods/identity';
import { brokerMethods, type notifications } from './methods/broker';
import { callMethod, callMethods } from './methods/calls';
import { exportMethods } from '../features/exports/protocol/methods';
import { grantMethods } from './methods/grants';
import { logMethods } from './methods/log';
import { recoveryMethods } from '../features/recovery/protocol/methods';
import { reportMethods } from '../features/report/protocol/methods';
import { retentionMethods } from '../features/retention/protocol/methods';
import { credentialMethods, targetMethods } from './methods/targets';
import { timelineMethods } from '../features/timeline/protocol/methods';
import { trackerMethods } from '../features/trackers/protocol/methods';

const fixedMethods = {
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
  ...reportMethods,
  ...timelineMethods,
  ...trackerMethods,
};

type ChannelMethods = {
  [C in TypedChannel as `call/${C['name']}`]: ReturnType<typeof callMethod<C['params']>>;
};
export type Methods = typeof fixedMethods & ReturnType<typeof credentialMethods> & ChannelMethods;

/** Every request that a broker with these channels answers. */
export function methodsFor(channels: readonly ChannelSchema[]): Methods {
  const calls = Object.fromEntries(channels.map(({ name, params }) => [`call/${name}`, callMethod(params)]));
  return { ...(calls as ChannelMethods), ...credentialMethods(channels), ...fixedMethods };
}

export type MethodName = keyof Methods;
export type Params<M extends MethodName> = z.input<Methods[M]['params']>;
export type ParsedParams<M extends MethodName> = z.output<Methods[M]['params']>;
export type Result<M extends MethodName> = z.output<Methods[M]['result']>;
export type Notifications = { [N in keyof typeof notifications]: z.output<(typeof notifications)[N]> };

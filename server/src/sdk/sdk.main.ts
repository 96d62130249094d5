// The package's export. Everything here keeps working in every later release.
export { CurfewError, isCurfewError, type Reason } from '../protocol/errors';
export type { MethodName, Notifications, Params, Result } from '../protocol/methods';
export { version } from '../protocol/version';
export type { Client, Connection, ConnectOptions } from './client';
export { connect } from './connect';
export { callWithInput, type InputOptions } from './input';
export { receiveOutput, type ReceiveOptions } from './output-stream';
export { reconnecting, type ReconnectingClient } from './reconnecting';
export { wasUnanswered } from '../json-rpc/rpc-client';

import { CurfewError, isCurfewError, type ErrorData, type Reason } from '../protocol/errors';

export interface RpcError {
  code: number;
  message: string;
  data?: ErrorData;
}

export const rpcCodes = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  /** The Language Server Protocol's code for a well-formed request that failed. */
  requestFailed: -32803,
} as const;

const standardCodes: Partial<Record<Reason, number>> = {
  unknown_method: rpcCodes.methodNotFound,
  invalid_request: rpcCodes.invalidParams,
  internal: rpcCodes.internalError,
};

/** Any other error is only named as internal: its message could quote a secret. */
export function toRpcError(error: unknown, code?: number): Required<RpcError> {
  const { reason, message, hint } = isCurfewError(error)
    ? error
    : new CurfewError('internal', 'The broker met an unexpected error.', 'See broker.log in the store.');
  return { code: code ?? standardCodes[reason] ?? rpcCodes.requestFailed, message, data: { reason, hint } };
}

/** Also takes the `ResponseError` with which vscode-languageclient rejects. */
export function fromRpcError({ message, data }: RpcError): CurfewError {
  return new CurfewError(data?.reason ?? 'internal', message, data?.hint);
}

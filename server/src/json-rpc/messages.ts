/** JSON-RPC 2.0's messages, and how a CurfewError travels in one. */
import { CurfewError, isCurfewError, type ErrorData, type Reason } from '../protocol/errors';
import type { RequestId } from '../protocol/json-outline';
import { limits } from '../protocol/limits';

/** A request has `id` and `method`, a notification only `method`, and a response only `id`. */
export interface RpcMessage {
  id?: RequestId | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError;
}

export interface RpcError {
  code: number;
  message: string;
  data?: ErrorData;
}

/** The notification that cancels a request, as in the Language Server Protocol. The request is still answered. */
export const cancelMethod = '$/cancelRequest';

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

export function encodeMessage(message: RpcMessage): string {
  return JSON.stringify({ jsonrpc: '2.0', ...message });
}

/**
 * The `raw` member of a result or of parameters is not JSON: its bytes follow the JSON text, after a NUL, in the same
 * message. Only a client that asks for it gets one. Base64 in JSON costs more than all the rest of a transfer's work.
 */
export function encodeWithRaw(message: RpcMessage): [json: string, raw?: Buffer] {
  const member = message.method === undefined ? 'result' : 'params';
  const value = message[member] as { raw?: unknown } | null | undefined;
  if (!Buffer.isBuffer(value?.raw)) return [encodeMessage(message)];
  return [`${encodeMessage({ ...message, [member]: { ...value, raw: undefined } })}\0`, value.raw];
}

/** Reads what the broker sent. Null if it is no message. */
export function decodeMessage(bytes: Buffer): RpcMessage | null {
  const end = bytes.indexOf(0);
  try {
    if (end < 0) return JSON.parse(bytes.toString()) as RpcMessage | null;
    const message = JSON.parse(bytes.toString('utf8', 0, end)) as { result: object };
    return { ...message, result: { ...message.result, raw: bytes.subarray(end + 1) } };
  } catch {
    return null;
  }
}

export function isRpcMessage(value: unknown): value is RpcMessage {
  if (typeof value !== 'object' || value === null) return false;
  const { jsonrpc, id, method } = value as Record<string, unknown>;
  const hasId = typeof id === 'string' || Number.isSafeInteger(id);
  if (jsonrpc !== '2.0') return false;
  if (method === undefined) return (hasId || id === null) && ('result' in value || 'error' in value);
  return typeof method === 'string' && (hasId || id === undefined);
}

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

export function messageTooLarge(): CurfewError {
  const limit = `${limits.messageBytes / 2 ** 20} MiB`;
  return new CurfewError('too_large', `The message is larger than ${limit}.`, 'Send less in one request.');
}

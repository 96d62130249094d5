import type { Message } from 'vscode-jsonrpc';
import { type CurfewError, invalid } from '../protocol/errors';
import { messageTooComplex, Outline, type RequestId } from '../protocol/json-outline';
import { limits } from '../protocol/limits';
import type { Body } from './frames';
import { messageTooLarge } from './rpc-client';
import { rpcCodes, toRpcError, type RpcError } from './messages';

export interface RpcMessage extends Message {
  id?: RequestId | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError;
}

/** A well-formed message and its size, or the answer to one that was not. */
export type Incoming = { message: RpcMessage; bytes: number } | { refusal: RpcMessage };

const utf8 = new TextDecoder('utf-8', { fatal: true });
const nothing = Buffer.alloc(0);

export function refusal(id: RequestId | undefined, error: CurfewError, code?: number): RpcMessage {
  return { jsonrpc: '2.0', id: id ?? null, error: toRpcError(error, code) };
}

export function unframed(): Incoming {
  const error = invalid(
    'That is not a framed message.',
    'Send `Content-Length: N`, an empty line, then JSON.',
  );
  return { refusal: refusal(undefined, error, rpcCodes.parseError) };
}

/** One message as it arrives. One that is past a limit is watched for its id, and not kept. */
export class IncomingBody implements Body<Incoming> {
  private readonly outline = new Outline();
  private kept: Buffer = nothing;
  private used = 0;

  constructor(private readonly length: number) {}

  get heldBytes(): number {
    return this.kept.length;
  }

  add(bytes: Buffer): void {
    this.outline.add(bytes);
    const used = this.used + bytes.length;
    if (this.length > limits.messageBytes || this.outline.isTooComplex) this.kept = nothing;
    else if (bytes.length === this.length) this.kept = bytes;
    else {
      // Memory follows what has come, not what was announced.
      if (used > this.kept.length) this.kept = Buffer.concat([this.kept], Math.min(used * 2, this.length));
      bytes.copy(this.kept, this.used);
    }
    this.used = used;
  }

  finish(): Incoming {
    const { kept, outline } = this;
    this.kept = nothing;
    const refuse = (error: CurfewError, code: number) => ({ refusal: refusal(outline.id, error, code) });
    if (this.length > limits.messageBytes) return refuse(messageTooLarge(), rpcCodes.invalidRequest);
    if (outline.isTooComplex) return refuse(messageTooComplex(), rpcCodes.invalidRequest);
    let message: unknown;
    try {
      message = JSON.parse(utf8.decode(kept));
    } catch {
      const hint = 'Content-Length counts bytes, not characters.';
      return refuse(invalid('The message is not JSON in UTF-8.', hint), rpcCodes.parseError);
    }
    if (isRpcMessage(message)) return { message, bytes: this.length };
    const hint = 'Send one object with "jsonrpc": "2.0", a number or string "id", "method" and "params".';
    return refuse(invalid('The message is not a JSON-RPC request.', hint), rpcCodes.invalidRequest);
  }
}

function isRpcMessage(value: unknown): value is RpcMessage {
  if (typeof value !== 'object' || value === null) return false;
  const { jsonrpc, id, method } = value as Record<string, unknown>;
  const hasId = typeof id === 'string' || Number.isSafeInteger(id);
  if (jsonrpc !== '2.0') return false;
  if (method === undefined) return (hasId || id === null) && ('result' in value || 'error' in value);
  return typeof method === 'string' && (hasId || id === undefined);
}

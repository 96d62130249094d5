/** Reads one message from a client that is not trusted. */
import { type CurfewError, invalid } from '../protocol/errors';
import { isNestedTooDeep, messageTooComplex, Outline, type RequestId } from '../protocol/json-outline';
import { limits } from '../protocol/limits';
import type { Body } from './frames';
import { isRpcMessage, messageTooLarge, rpcCodes, type RpcMessage, toRpcError } from './messages';

/** A well-formed message and its size, or the error response to one that was not. */
export type Incoming = { message: RpcMessage; bytes: number } | { rejection: RpcMessage };

/** A message this short cannot hold too many values, so it is not scanned as it arrives. */
const shortBytes = 8192;
const utf8 = new TextDecoder('utf-8', { fatal: true });
const nothing = Buffer.alloc(0);

export function rejection(id: RequestId | undefined, error: CurfewError, code: number) {
  return { rejection: { id: id ?? null, error: toRpcError(error, code) } };
}

export function unframed(): Incoming {
  const hint = 'Send `Content-Length: N`, an empty line, then JSON.';
  return rejection(undefined, invalid('That is not a framed message.', hint), rpcCodes.parseError);
}

/** One message as it arrives. One that is past a limit is scanned for its id, and not kept. */
export class IncomingBody implements Body<Incoming> {
  private outline: Outline | undefined;
  private kept: Buffer = nothing;
  private received = 0;
  /** Where the NUL is that ends the JSON text, if raw bytes follow it. See `encodeWithRaw`. */
  private jsonEnd: number | undefined;

  /** `length` is undefined where the framing does not announce it. */
  constructor(
    private readonly length: number | undefined,
    private readonly mostBytes: number = limits.messageBytes,
  ) {}

  get heldBytes(): number {
    return this.kept.length;
  }

  add(bytes: Buffer): void {
    const start = this.received;
    const end = start + bytes.length;
    if (this.jsonEnd === undefined) {
      const nul = this.length === undefined ? -1 : bytes.indexOf(0);
      if ((this.length ?? end) > shortBytes) this.outlined().add(nul < 0 ? bytes : bytes.subarray(0, nul));
      if (nul >= 0) this.jsonEnd = start + nul;
    }
    this.received = end;
    if (this.pastLimit()) this.kept = nothing;
    else if (start === 0) this.kept = bytes;
    else {
      // Memory follows what has come, not what was announced.
      const room = Math.min(end * 2, this.length ?? this.mostBytes);
      if (end > this.kept.length) this.kept = Buffer.concat([this.kept], room);
      bytes.copy(this.kept, start);
    }
  }

  /** `decode` throws for bytes that it does not take. */
  finish(decode = (bytes: Buffer) => utf8.decode(bytes)): Incoming {
    const incoming = this.parse(decode);
    this.kept = nothing;
    return incoming;
  }

  private parse(decode: (bytes: Buffer) => string): Incoming {
    const reject = (error: CurfewError, code: number) => rejection(this.outlined().id, error, code);
    const pastLimit = this.pastLimit();
    if (pastLimit) return reject(pastLimit(), rpcCodes.invalidRequest);
    let message: unknown;
    try {
      const json = decode(this.jsonBytes());
      if (!this.outline && isNestedTooDeep(json)) return reject(messageTooComplex(), rpcCodes.invalidRequest);
      message = JSON.parse(json);
    } catch {
      const hint = 'Content-Length counts bytes, not characters.';
      return reject(invalid('The message is not JSON in UTF-8.', hint), rpcCodes.parseError);
    }
    if (isRpcMessage(message)) return { message: this.withRaw(message), bytes: this.received };
    const hint = 'Send one object with "jsonrpc": "2.0", a number or string "id", "method" and "params".';
    return reject(invalid('The message is not a JSON-RPC request.', hint), rpcCodes.invalidRequest);
  }

  private jsonBytes(): Buffer {
    return this.kept.subarray(0, this.jsonEnd ?? this.received);
  }

  private withRaw(message: RpcMessage): RpcMessage {
    if (this.jsonEnd === undefined) return message;
    // Parameters of any other shape are left to be refused. Spreading a long string would take seconds.
    if (typeof message.params !== 'object' || Array.isArray(message.params)) return message;
    const raw = this.kept.subarray(this.jsonEnd + 1, this.received);
    return { ...message, params: { ...message.params, raw } };
  }

  /** Gives a function that makes the error. */
  private pastLimit(): (() => CurfewError) | undefined {
    if ((this.length ?? this.received) > this.mostBytes) return messageTooLarge;
    return this.outline?.isTooComplex ? messageTooComplex : undefined;
  }

  private outlined(): Outline {
    if (!this.outline) (this.outline = new Outline()).add(this.jsonBytes());
    return this.outline;
  }
}

import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/server';
import { type Incoming, IncomingBody } from '../../json-rpc/incoming';
import { encodeMessage, type RpcMessage } from '../../json-rpc/messages';
import { gatherWrites } from '../../protocol/gather-writes';
import { limits } from '../../protocol/limits';

/** Over the broker's limit, so that a call that is too large gets a tool's reply, which the agent reads. */
const longestLine = 4 * limits.messageBytes;
const newline = 0x0a;

/** MCP's stdio transport: one JSON-RPC message on each line, within the broker's limits on nesting. */
export class StdioTransport implements Transport {
  onmessage: Transport['onmessage'];
  onclose: Transport['onclose'];
  private line = new IncomingBody(undefined, longestLine);
  private isClosed = false;

  /** `intercept` sees each message first. The MCP SDK gets those for which it returns false. */
  constructor(
    private readonly intercept: (message: RpcMessage) => boolean,
    private readonly closed: () => void,
  ) {}

  start(): Promise<void> {
    const close = () => void this.close();
    process.stdin.on('data', (chunk: Buffer) => this.read(chunk));
    process.stdin.on('end', close).on('close', close).on('error', close);
    process.stdout.on('error', close);
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.write(message as RpcMessage);
    return Promise.resolve();
  }

  write(message: RpcMessage): void {
    if (this.isClosed) return;
    gatherWrites(process.stdout);
    process.stdout.write(`${encodeMessage(message)}\n`);
  }

  close(): Promise<void> {
    if (!this.isClosed) {
      this.isClosed = true;
      process.stdin.destroy();
      this.onclose?.();
      this.closed();
    }
    return Promise.resolve();
  }

  private read(chunk: Buffer): void {
    let start = 0;
    for (let end; (end = chunk.indexOf(newline, start)) >= 0; start = end + 1) {
      this.line.add(chunk.subarray(start, end));
      this.receive(this.line.finish(String));
      this.line = new IncomingBody(undefined, longestLine);
    }
    if (start < chunk.length) this.line.add(chunk.subarray(start));
  }

  /** A line past a limit is answered. Any other that is not a message is passed over, as the SDK would. */
  private receive(incoming: Incoming): void {
    if ('message' in incoming) {
      if (!this.intercept(incoming.message)) this.onmessage?.(incoming.message as JSONRPCMessage);
      return;
    }
    const { id, error } = incoming.rejection;
    if (error?.data?.reason === 'too_large') this.write({ id: id ?? undefined, error });
  }
}

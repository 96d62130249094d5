import { pipeline, type Readable, Transform } from 'node:stream';
import { messageTooComplex, Outline } from '../../protocol/json-outline';
import { limits } from '../../protocol/limits';
import { messageTooLarge } from '../../json-rpc/rpc-client';
import { rpcCodes, toRpcError } from '../../json-rpc/messages';

/** Over the broker's limit, so that a call that is too large gets a tool's reply, which the agent reads. */
export const longestLine = 4 * limits.messageBytes;

/**
 * Passes on each line of JSON that is within the limits on size and nesting. Any other line is not kept or
 * parsed, and `answer` gets the JSON-RPC error for it.
 */
export function boundedLines(input: Readable, answer: (error: object) => void): Readable {
  const newLine = () => ({ outline: new Outline(), parts: [] as Buffer[], bytes: 0 });
  let line = newLine();
  const isRefused = () => line.bytes > longestLine || line.outline.isTooComplex;

  function add(part: Buffer): void {
    line.outline.add(part);
    line.bytes += part.length;
    if (isRefused()) line.parts = [];
    else line.parts.push(part);
  }

  function endLine(): void {
    if (isRefused()) {
      const error = line.bytes > longestLine ? messageTooLarge() : messageTooComplex();
      answer({ jsonrpc: '2.0', id: line.outline.id, error: toRpcError(error, rpcCodes.invalidRequest) });
    } else lines.push(Buffer.concat(line.parts));
    line = newLine();
  }

  const lines = new Transform({
    readableObjectMode: true,
    transform(chunk: Buffer, _encoding, done) {
      let start = 0;
      for (let end; (end = chunk.indexOf('\n', start) + 1) > 0; start = end) {
        add(chunk.subarray(start, end));
        endLine();
      }
      add(chunk.subarray(start));
      done();
    },
  });
  // A failure of `input` reaches whoever reads `lines`.
  return pipeline(input, lines, () => undefined);
}

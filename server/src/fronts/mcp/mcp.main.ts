import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { gatherWrites } from '../../protocol/gather-writes';
import type { ConnectOptions } from '../../sdk/client';
import { boundedLines, longestLine } from './bounded-lines';
import { Bridge } from './bridge';
import { createServer } from './server';

/** Serves MCP on stdin and stdout, by either handshake. Resolves when the client has gone. */
export function serveMcp(options: ConnectOptions = {}): Promise<void> {
  const bridge = new Bridge(options);
  return new Promise((resolve) => {
    class Transport extends StdioServerTransport {
      override send(...message: Parameters<StdioServerTransport['send']>): Promise<void> {
        gatherWrites(process.stdout);
        return super.send(...message);
      }

      override async close(): Promise<void> {
        await super.close();
        process.stdin.destroy();
        bridge.close();
        resolve();
      }
    }
    const input = boundedLines(process.stdin, (answer) =>
      process.stdout.write(`${JSON.stringify(answer)}\n`),
    );
    serveStdio(() => createServer(bridge), {
      transport: new Transport(input, process.stdout, { maxBufferSize: longestLine }),
      onerror: (error) => console.error(`curfew mcp: ${error.name}: ${error.message.slice(0, 200)}`),
    });
  });
}

import assert from 'node:assert/strict';
import { startMcp } from '../support/mcp-client';
import { emptyStore } from '../support/store';

describe('curfew mcp, when a tool fails', () => {
  for (const handshake of ['initialize', 'discover'] as const) {
    it(`gives every client the same text after ${handshake}, and isError to all but Gemini CLI`, async () => {
      const { env } = emptyStore();
      async function failuresOf(name: string) {
        const agent = await startMcp(env, { handshake, name });
        try {
          // The second call takes the short way, past the MCP library.
          return [await agent.call('status'), await agent.call('status')];
        } finally {
          await agent.close();
        }
      }
      const replies = [...(await failuresOf('gemini-cli-mcp-client')), ...(await failuresOf('other'))];
      assert.deepEqual(
        replies.map(({ isError }) => isError),
        [false, false, true, true],
      );
      assert.equal(new Set(replies.map(({ text }) => text)).size, 1);
      assert.equal(replies[0].fields.outcome, 'error');
    });
  }
});

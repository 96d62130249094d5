import assert from 'node:assert/strict';
import { instructions } from '../../server/src/fronts/mcp/instructions';
import { startHttpsServer } from '../support/https-server';
import { startMcp } from '../support/mcp-client';
import { needsSshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { emptyStore, startStore } from '../support/store';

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

describe('the MCP server’s instructions', () => {
  const [firstParagraph] = instructions.split('\n\n');

  it('have a first paragraph that Codex shows whole', () => {
    assert.ok(firstParagraph.length <= 250, `${firstParagraph.length} characters`);
  });

  describe('given an SSH host and an API', () => {
    needsSshd();
    const stopLater = stopAfterSuite();

    it('name only presets that list_targets offers', async () => {
      const [store, host, ops] = await Promise.all([startStore(), startSshd(), startHttpsServer()]);
      const agent = await startMcp(store.env);
      stopLater(store, host, ops, { stop: agent.close });
      await store.addSshTarget('box', host);
      await store.addHttpTarget('ops', ops);
      const { text } = await agent.call('list_targets');
      for (const preset of firstParagraph.match(/@[\w-]+/g)!) assert.ok(text.includes(preset), text);
    });
  });
});

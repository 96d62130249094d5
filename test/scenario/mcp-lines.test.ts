import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { eventually } from '../support/eventually';
import { cliScript, startStore, type Store } from '../support/store';

const envelope = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};

for (const [revision, _meta] of Object.entries({
  'an older revision': undefined,
  'revision 2026-07-28': envelope,
})) {
  describe(`curfew mcp after its first tool call, in ${revision}`, () => {
    const answers = new Map<unknown, ReturnType<typeof JSON.parse>>();
    let store: Store, server, first;
    const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\r\n`);
    const start = (id, params) => send({ id, method: 'tools/call', params: { _meta, ...params } });
    async function call(id, params) {
      start(id, params);
      await eventually(() => assert(answers.has(id)));
      return answers.get(id);
    }

    before(async () => {
      store = await startStore();
      await store.addHttpTarget('ops', { url: 'http://127.0.0.1:1' });
      server = spawn(process.execPath, [cliScript, 'mcp'], { env: store.env });
      createInterface(server.stdout).on('line', (line) => answers.set(JSON.parse(line).id, JSON.parse(line)));
      first = await call('first', { name: 'list_targets' });
    });
    after(() => {
      server.kill();
      return store.stop();
    });

    it('answers the next just as the MCP SDK answered the first', async () => {
      assert.deepEqual(await call('next', { name: 'list_targets' }), { ...first, id: 'next' });
    });

    it('still refuses a tool that it lacks, and arguments that are no object', async () => {
      assert.equal((await call(1, { name: 'constructor' })).error.code, -32602);
      assert.ok((await call(2, { name: 'status', arguments: [] })).error);
    });

    it('does not answer a call that was cancelled', async () => {
      const terms = { task: 'T', purpose: 'P', duration: '5m', allow: ['ops GET /a'] };
      start('cancelled', { name: 'request_access', arguments: terms });
      const grant = await eventually(
        async () => (await store.admin.request('grant/list', {})).grants[0].grant,
      );
      send({ method: 'notifications/cancelled', params: { _meta, requestId: 'cancelled' } });
      await call('before', { name: 'status' });
      await store.approve(grant);
      await call('after', { name: 'status' });
      assert(!answers.has('cancelled'));
    });
  });
}

import assert from 'node:assert/strict';
import { createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node';
import { openSocket } from '../../../../server/src/sdk/local';
import { eventually } from '../../../support/eventually';
import { dist } from '../../../support/programs';
import { startStore, type Store } from '../../../support/store';

describe('an editor on the socket of a real broker', () => {
  const textDocument = { uri: 'file:///work/incident.grant.yaml' };
  let store: Store, editor: MessageConnection, diagnostics;

  before(async () => {
    store = await startStore();
    const socket = await openSocket({ home: store.home, dist });
    editor = createMessageConnection(socket, socket);
    editor.onNotification('textDocument/publishDiagnostics', (params) => (diagnostics = params.diagnostics));
    editor.listen();
    const workspace = { workspaceFolders: true };
    await editor.sendRequest('initialize', { capabilities: { workspace }, trace: 'off' });
    await editor.sendNotification('initialized', {});
    const text = 'purpose: Look\nallow:\n  - ops GET /status\nduration: 30m\n';
    await editor.sendNotification('textDocument/didOpen', {
      textDocument: { ...textDocument, version: 1, text },
    });
  });
  after(() => store.stop());

  it('has its grant file checked, and checked again when a target is added', async () => {
    await eventually(() => assert.match(diagnostics[0].message, /ops/));
    await store.addHttpTarget('ops', { url: 'http://127.0.0.1:1' });
    await eventually(() => assert.deepEqual(diagnostics, []));
    const position = { line: 2, character: 9 };
    assert.ok(await editor.sendRequest('textDocument/hover', { textDocument, position }));
    assert.equal((await editor.sendRequest<[]>('textDocument/codeLens', { textDocument })).length, 1);
  });

  it("gets an error for a malformed message, and then the broker's own methods as before", async () => {
    await editor.sendNotification('textDocument/didChange', {});
    await assert.rejects(editor.sendRequest('textDocument/hover'), { code: -32602 });
    await assert.rejects(editor.sendRequest('textDocument/hover', {}), { code: -32603 });
    await assert.rejects(editor.sendRequest('textDocument/rename', {}), { code: -32601 });
    assert.ok(await editor.sendRequest('target/list', {}));
  });
});

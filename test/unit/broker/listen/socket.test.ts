import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createMessageConnection } from 'vscode-jsonrpc/node';
import { limits } from '../../../../server/src/protocol/limits';
import { frame } from '../../../../server/src/json-rpc/frames';
import { openSocket } from '../../../../server/src/sdk/local';
import { wasUnanswered } from '../../../../server/src/json-rpc/rpc-client';
import { eventually } from '../../../support/eventually';
import { smallStores } from '../../../support/small-broker';

describe('the broker on its socket', () => {
  const store = smallStores();

  it('knows the pid of each client from the kernel, its own included', async () => {
    const client = await store().connect();
    assert.deepEqual(await client.request('peer'), { transport: 'socket', pid: process.pid });
    assert.deepEqual(await client.request('self'), { transport: 'socket', pid: client.broker.pid });
  });

  it('serves a language client, and outlives its shutdown and exit', async () => {
    const broker = store();
    const other = await broker.connect();
    const socket = await openSocket(broker);
    const editor = createMessageConnection(socket, socket);
    editor.listen();
    const { capabilities } = await editor.sendRequest<{ capabilities }>('initialize', { capabilities: {} });
    assert.equal(capabilities.hoverProvider, true);
    assert.deepEqual(await editor.sendRequest('textDocument/hover', {}), { contents: 'a rule' });
    assert.deepEqual(await editor.sendRequest('echo', { text: 'né 🌙' }), { text: 'né 🌙' });
    await editor.sendRequest('shutdown');
    await editor.sendNotification('exit');
    await eventually(() => assert(socket.destroyed));
    assert.equal(await other.request('echo', 1), 1);
  });

  it('gives refusals their reason, hint and standard code', async () => {
    const client = await store().raw();
    const codes = { unknown_method: -32601, invalid_request: -32602, grant_ended: -32803 };
    for (const [reason, code] of Object.entries(codes)) {
      client.send({ id: reason, method: 'refuse', params: { reason } });
      const error = { code, message: 'Refused.', data: { reason, hint: 'A hint.' } };
      assert.deepEqual(await client.next(), { jsonrpc: '2.0', id: reason, error });
    }
  });

  it('keeps what an unexpected error quotes out of both the answer and the log', async () => {
    const broker = store();
    const client = await broker.connect();
    await assert.rejects(client.request('crash', { secret: 'hunter2\n    at hunter2' }), {
      reason: 'internal',
      message: 'The broker met an unexpected error.',
    });
    const path = join(broker.home, 'broker.log');
    assert.match(readFileSync(path, 'utf8'), /SyntaxError\n +at JSON.parse/);
    assert.doesNotMatch(readFileSync(path, 'utf8'), /hunter2/);
    for (const file of ['broker.log', 'broker.sock', 'broker.lock', 'diary']) {
      assert.equal(statSync(join(broker.home, file)).mode & 0o077, 0, file);
    }
  });

  it('answers each kind of bad message, by id where there is one, and then the next request', async () => {
    const client = await store().raw();
    const request = (params) => `{"jsonrpc":"2.0","method":"echo","params":${params},"id":7}`;
    const bad = [
      [frame('{"id":7,"method":'), 7, -32700, 'invalid_request'],
      [frame(''), null, -32700, 'invalid_request'],
      [Buffer.from('Content-Length: 3\r\n\r\n"\xe9"', 'latin1'), null, -32700, 'invalid_request'],
      [`${request(1)}\n`, null, -32700, 'invalid_request'],
      ['Content-Length: many\r\n\r\n', null, -32700, 'invalid_request'],
      [frame('null'), null, -32600, 'invalid_request'],
      [frame(`[${request(1)}]`), null, -32600, 'invalid_request'],
      [frame('{"jsonrpc":"2.0","id":7,"method":5}'), 7, -32600, 'invalid_request'],
      [frame('{"jsonrpc":"2.0","id":{},"method":"echo"}'), null, -32600, 'invalid_request'],
      [frame('{"jsonrpc":"2.0","id":7,"method":"initialize"}'), 7, -32602, 'invalid_request'],
      [frame(request('['.repeat(100_000) + ']'.repeat(100_000))), 7, -32600, 'too_large'],
      [frame(request(`[${'{},'.repeat(200_000)}0]`)), 7, -32600, 'too_large'],
      [frame(request(`{"id":8,"text":"${'x'.repeat(limits.messageBytes)}"}`)), 7, -32600, 'too_large'],
    ];
    for (const [bytes, ...expected] of bad) {
      client.socket.write(bytes);
      const { id, error } = await client.next();
      assert.deepEqual([id, error.code, error.data.reason], expected, String(bytes).slice(0, 80));
      client.send({ method: '$/cancelRequest' });
      client.send({ id: 1, method: 'echo', params: ['next'] });
      assert.deepEqual((await client.next()).result, ['next']);
    }
  });

  it('takes a message of exactly the limit, and the SDK refuses a larger one unsent', async () => {
    const client = await store().connect();
    const envelope = JSON.stringify({ jsonrpc: '2.0', id: 2, method: 'size', params: { text: '' } });
    const text = '['.repeat(limits.messageBytes - envelope.length);
    assert.equal(await client.request('size', { text }), text.length);
    await assert.rejects(client.request('size', { text: `${text}[` }), { reason: 'too_large' });
  });

  it('refuses an id that is still in flight without disturbing its request', async () => {
    const client = await store().raw();
    client.send({ id: 1, method: 'hang' });
    client.send({ id: 1, method: 'echo', params: {} });
    assert.equal((await client.next()).error.code, -32600);
    client.send({ method: '$/cancelRequest', params: { id: 1 } });
    assert.deepEqual(await client.next(), { jsonrpc: '2.0', id: 1, result: null });
  });

  it('aborts a request when its client cancels, and when it goes', async () => {
    const broker = store();
    const client = await broker.connect();
    const controller = new AbortController();
    const cancelled = client.request('hang', {}, controller.signal);
    controller.abort();
    await assert.rejects(cancelled, { name: 'AbortError' });
    await eventually(() => assert.deepEqual(broker.diary(), ['start', 'hang', 'aborted']));

    const abandoned = assert.rejects(client.request('hang'), wasUnanswered);
    await eventually(() => assert.equal(broker.diary().length, 4));
    client.close();
    await abandoned;
    await eventually(() => assert.deepEqual(broker.diary().slice(3), ['hang', 'aborted']));
    await assert.rejects(client.request('echo'), (error) => !wasUnanswered(error));
  });
});

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { listenLimits } from '../../server/src/fronts/rpc/connection-limits';
import { limits } from '../../server/src/protocol/limits';
import { socketPath } from '../../server/src/machine/paths';
import { frame } from '../../server/src/json-rpc/frames';
import { eventually } from '../support/eventually';
import { inProcess, smallStores } from '../support/small-broker';

const MiB = 2 ** 20;
const request = (id, method, params = {}) => frame(JSON.stringify({ jsonrpc: '2.0', id, method, params }));

describe('a client that misbehaves', () => {
  const store = smallStores();

  async function beside() {
    const broker = store();
    const other = await broker.connect();
    const rss = async () => ((await other.request('process')) as { rss: number }).rss;
    const before = await rss();
    const dial = () => {
      const socket = createConnection(socketPath(broker.home)).on('error', () => undefined);
      broker.keep({ close: () => socket.destroy() });
      return socket;
    };
    const othersAreServed = async (growthMiB) => {
      assert.deepEqual(await other.request('grant/revoke'), { ended: true });
      const grown = ((await rss()) - before) / MiB;
      assert(grown < growthMiB, `the broker grew by ${grown} MiB`);
    };
    return { broker, other, dial, othersAreServed };
  }

  /** Sends for ever, as fast as the broker reads. Resolves once the broker has stopped reading. */
  async function floodUntilHeld(socket, other, message) {
    let sent = 0;
    function* endless() {
      for (;;) yield Array.from({ length: 200 }, () => message(++sent)).join('');
    }
    void pipeline(Readable.from(endless()), socket).catch(() => undefined);
    await eventually(async () => {
      const before = sent;
      // Each answer takes a turn of the broker's, in which it would also have read on.
      for (let turn = 0; turn < 3000 && sent === before; turn++) await other.request('echo', {});
      assert(sent === before && sent > 0);
    });
  }

  it('is held back when it floods with requests that take long', async () => {
    const { broker, other, dial, othersAreServed } = await beside();
    await floodUntilHeld(dial().resume(), other, (id) => request(id, 'hang'));
    assert.equal(broker.diary().filter((line) => line === 'hang').length, listenLimits.requestsInFlight);
    await othersAreServed(64);
  });

  it('is held back when it never reads its answers, refusals included', async () => {
    const { other, dial, othersAreServed } = await beside();
    await floodUntilHeld(dial(), other, (id) => request(id, 'large', { bytes: 1000 }));
    await floodUntilHeld(dial(), other, () => frame('not JSON'.repeat(10)));
    await othersAreServed(96);
  });

  it('loses no answer by sending faster than the broker works, and does not go ahead of a revoke', async () => {
    const { broker, other } = await beside();
    const flooder = await broker.raw();
    const count = 20_000;
    flooder.socket.write(Array.from({ length: count }, (_, id) => request(id, 'echo')).join(''));
    await once(flooder.socket, 'data');
    await other.request('grant/revoke');
    assert(flooder.answers.length < count);
    await eventually(() => assert.equal(flooder.answers.length, count));
  });

  it('has a 256 MiB message skipped, not kept, and answered', async () => {
    const { broker, othersAreServed } = await beside();
    const client = await broker.raw();
    const [head, filler, tail] = ['{"params":"', Buffer.alloc(MiB, 'x'), '","id":7}'];
    client.socket.write(`Content-Length: ${head.length + 256 * MiB + tail.length}\r\n\r\n${head}`);
    for (let sent = 0; sent < 256; sent++) await new Promise((done) => client.socket.write(filler, done));
    await othersAreServed(128);
    client.socket.write(tail);
    const { id, error } = await client.next();
    assert.deepEqual([id, error.data.reason], [7, 'too_large']);
  });

  it('is dropped when it stalls in the middle of many large messages', async () => {
    const { dial, othersAreServed } = await beside();
    const most = Buffer.alloc(limits.messageBytes - 1, 'x');
    const stalled = Array.from({ length: 40 }, () => dial().resume());
    for (const socket of stalled) {
      socket.write(`Content-Length: ${limits.messageBytes}\r\n\r\n`);
      await new Promise((done) => socket.write(most, done));
    }
    const room = listenLimits.bytesInAll / limits.messageBytes;
    await eventually(() => assert(stalled.filter((socket) => !socket.destroyed).length <= room));
    await othersAreServed(400);
  });

  it('is dropped when it leaves large answers unread on many connections', async () => {
    const { dial, othersAreServed } = await beside();
    const sockets = Array.from({ length: 40 }, dial);
    for (const socket of sockets) {
      socket.write(request(1, 'large', { bytes: 16 * MiB }));
      await once(socket, 'readable');
    }
    await othersAreServed(512);
    for (const socket of sockets) socket.resume();
    await eventually(() => assert(sockets.filter((socket) => socket.destroyed).length >= 32));
  });

  it('loses its own connections when it opens too many, and a newcomer gets in', async () => {
    const { broker, dial, othersAreServed } = await beside();
    const sockets: ReturnType<typeof dial>[] = [];
    while (sockets.length < listenLimits.connections + 100) {
      const socket = dial().resume();
      sockets.push(socket);
      await once(socket, 'connect');
    }
    await eventually(() => assert.equal(sockets.filter((socket) => socket.destroyed).length, 101));
    const revoke = `return (await sdk.connect()).request('grant/revoke');`;
    assert.deepEqual(await inProcess(revoke, { CURFEW_HOME: broker.home }), { ended: true });
    await othersAreServed(128);
  });
});

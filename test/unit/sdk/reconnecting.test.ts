import assert from 'node:assert/strict';
import { CurfewError } from '../../../server/src/protocol/errors';
import { connector } from '../../../server/src/sdk/connect';
import { stopBroker } from '../../../server/src/sdk/local';
import { reconnecting, ReconnectingClient } from '../../../server/src/sdk/reconnecting';
import { RpcClient, wasUnanswered } from '../../../server/src/json-rpc/rpc-client';
import { eventually } from '../../support/eventually';
import { smallStores } from '../../support/small-broker';

describe('a reconnecting client', () => {
  const store = smallStores();

  it('outlasts a killed broker, and does not send again what was in flight', async () => {
    const broker = store();
    const client = broker.keep(reconnecting(broker));
    const { pid } = (await client.connect()).broker;
    const inFlight = assert.rejects(client.request('hang'), wasUnanswered);
    await eventually(() => assert.deepEqual(broker.diary(), ['start', 'hang']));
    process.kill(pid, 'SIGKILL');
    await inFlight;
    assert.deepEqual(await Promise.all([client.request('echo', 1), client.request('echo', 2)]), [1, 2]);
    assert.deepEqual(broker.diary(), ['start', 'hang', 'start']);
  });

  it('prepares each new connection by itself, and its listeners go on hearing', async () => {
    const broker = store();
    const heard: number[] = [];
    let connections = 0;
    const prepare = (connection) => connection.request('notify', { records: ++connections });
    const client = broker.keep(reconnecting(broker, prepare));
    client.onNotification('log/grew', ({ records }) => heard.push(records));
    await client.connect();
    await stopBroker(broker);
    await broker.connect();
    await eventually(() => assert.deepEqual(heard, [1, 2]));
  });

  it('sends no request on a connection that it failed to prepare', async () => {
    const broker = store();
    const prepare = (connection) => connection.request('refuse', { reason: 'unauthenticated' });
    const client = broker.keep(reconnecting(broker, prepare));
    for (const attempt of [1, 2]) {
      await assert.rejects(client.request('echo', attempt), { reason: 'unauthenticated' });
    }
  });

  it('presents a refused token again only for a request', async () => {
    const refused = new CurfewError('unauthenticated', 'Bad token.');
    const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
    const connection = new RpcClient({ send: () => undefined, close: () => undefined });
    let dials = 0;
    const dial = () => (dials++ === 0 ? Promise.resolve(connection as never) : Promise.reject(refused));
    const client = new ReconnectingClient(dial, () => undefined);
    await client.connect();
    const before = timers();
    connection.close(refused);
    const afterClosing = timers();
    await assert.rejects(client.connect(), refused);
    const afterRefusal = timers();
    client.close();
    assert.deepEqual([afterClosing, afterRefusal, dials], [before, before, 2]);
  });

  it('starts a stopped broker only for a request', async () => {
    const starts: unknown[] = [];
    const broker = store();
    const dial = connector(broker);
    const watched = (start) => (starts.push(start), dial(start));
    const client = broker.keep(new ReconnectingClient(watched, () => undefined));
    await client.connect();
    await stopBroker(broker);
    await eventually(() => assert(starts.length > 2));
    assert.deepEqual(broker.diary(), ['start', 'close']);
    await client.request('echo', 1);
    assert.deepEqual(broker.diary(), ['start', 'close', 'start']);
    client.close();
    await assert.rejects(client.request('echo', 1), { reason: 'broker_unreachable' });
  });
});

import assert from 'node:assert/strict';
import * as fs from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Sending } from '../../../server/src/core/sender';
import { createHttpSender } from '../../../server/src/channels/http/sender';
import { FakeClock } from '../../support/fake-clock';
import { FaultyFiles } from '../../support/faulty-files';
import { type HttpsServer, startHttpsServer } from '../../support/https-server';
import { type InProcess, startInProcess, withHttpSender } from '../../support/in-process';

for (const platform of ['linux', 'darwin']) {
  describe(`a call whose intent cannot be made durable, as ${platform} syncs it`, () => {
    const real = process.platform;
    let broker: InProcess, server: HttpsServer, syncFails: boolean;
    before(async () => {
      const files = { ...fs };
      [broker, server] = [await startInProcess({ files }), await startHttpsServer()];
      await broker.addTarget('ops', server);
      Object.defineProperty(process, 'platform', { value: platform });
      await broker.restart(() => {
        const disk = new FaultyFiles(dirname(broker.home));
        disk.before = (_, operation) => syncFails && operation.startsWith('sync');
        Object.assign(files, disk.files);
      });
    });
    after(async () => {
      Object.defineProperty(process, 'platform', { value: real });
      await Promise.all([broker.close(), server.stop()]);
    });

    it('is refused and never sent, and the next is served once the disk is', async () => {
      const agent = broker.agent();
      const grant = await broker.grant(agent, { allow: ['ops GET /*'] });
      const get = (path: string) =>
        agent.request('call/http', { grant, method: 'GET', url: server.url + path });
      syncFails = true;
      assert.equal((await get('/unlogged')).reason, 'ledger_unavailable');
      syncFails = false;
      assert.equal((await get('/logged')).outcome, 'ok');
      assert.deepEqual(
        server.requests.map(({ path }) => path),
        ['/logged'],
      );
    });
  });
}

describe('a call whose channel breaks after sending it', () => {
  it('is unknown, in its answer and in the ledger', async () => {
    const clock = new FakeClock();
    const send = (call: Sending) => Promise.reject(new Error(`Broken after ${call.maySend()}`));
    const http = () => Promise.resolve(Object.assign(createHttpSender({ clock }), { send }));
    const broker = await startInProcess({ clock, channels: withHttpSender(http) });
    const [agent, url] = [broker.agent(), 'https://ops.example.test'];
    await broker.addTarget('ops', { url });
    const grant = await broker.grant(agent, { allow: ['ops GET /status'] });
    const { call, outcome } = await agent.request('call/http', {
      grant,
      method: 'GET',
      url: `${url}/status`,
    });
    await agent.request('grant/finish', { grant });
    const [result] = await broker.log({ call, kind: ['call_result'] });
    await broker.close();
    assert.deepEqual([outcome, result.outcome], ['unknown', 'unknown']);
  });
});

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { eventually } from '../../../support/eventually';
import { makeCa, testCa } from '../../../support/https-server';
import { repo } from '../../../support/programs';
import { needsTinyproxy, startTinyproxy } from '../../../support/tinyproxy';
import { bearer, bodyOf, summary, surroundings, useRig } from './rig';

describe('HTTP connections', () => {
  const rig = useRig();

  it('a private CA without its file, or with the wrong one, is refused, naming the issuer and the flag', async () => {
    const server = await rig.serve();
    for (const ca of [undefined, makeCa('Another CA').cert]) {
      const ops = await rig.target(server.url, { ca });
      const sent = await ops.send();
      assert.deepEqual(summary(sent), ['transport_error', false, 'tls']);
      assert.match(sent.error!.message, /CN=Curfew Test CA.*--ca-file/);
      await assert.rejects(ops.test(), { reason: 'target_unreachable', message: /CN=Curfew Test CA/ });
    }
    assert.equal(server.requests.length, 0);
  });

  it('a certificate for another name is refused', async () => {
    const server = await rig.serve(undefined, { certificate: testCa().issue('other', 'DNS:other.example') });
    const sent = await (await rig.target(server.url)).send();
    assert.deepEqual(summary(sent), ['transport_error', false, 'tls']);
    assert.match(sent.error!.message, /is for DNS:other.example/);
  });

  it('the environment can neither switch TLS checks off nor add a CA', async () => {
    const server = await rig.serve();
    const { endpoint, credential } = await rig.target(server.url, { ca: undefined });
    const script = `require('./server/src/channels/http/sender').createHttpSender({ clock: { uptime: () => 0 } })
      .test(...JSON.parse(process.argv[1])).then(console.log, (error) => console.log(error.message))`;
    const env = { NODE_TLS_REJECT_UNAUTHORIZED: '0', NODE_EXTRA_CA_CERTS: server.caFile };
    const args = ['-r', 'tsx/cjs', '-e', script, JSON.stringify([endpoint, credential])];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: repo, env });
    assert.match(stdout, /does not trust/);
  });

  it('https to a plain port says so', async () => {
    const server = await rig.serve(undefined, { plain: true });
    assert.match(
      (await (await rig.target(`https://127.0.0.1:${server.port}`)).send()).error!.message,
      /does not speak TLS/,
    );
  });

  it('testing a target shakes hands, sends no request and leaves no connection', async () => {
    const server = await rig.serve();
    assert.match(
      await (await rig.target(`https://localhost:${server.port}`)).test(),
      /TLSv1.3.*CN=Curfew Test CA/,
    );
    await eventually(() => assert.deepEqual([server.connections, server.sockets.size], [1, 0]));
    assert.equal(server.requests.length, 0);
  });

  it('a proxy that speaks TLS carries a TLS call, and release straight afterwards closes both', async () => {
    const server = await rig.serve();
    const proxy = createServer(testCa().server).on('connect', (_, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(server.port, '127.0.0.1'), socket, () => undefined);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    rig.own({ stop: () => once(proxy.close(), 'close') });
    const ops = await rig.target(server.url, {
      proxy: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    });
    assert.match(await ops.test(), /through https:/);
    assert.equal(bodyOf(await ops.send()), 'ok');
    rig.channel.release('g1');
    await eventually(() => assert.equal(server.sockets.size, 0));
  });

  it('a server that insists on a client certificate gets no request without one', async () => {
    const server = await rig.serve(undefined, { clientCertificate: 'required' });
    const sent = await (await rig.target(server.url)).send();
    assert.match(sent.error!.message, /wants a client certificate|dropped/);
    assert.equal(server.requests.length, 0);
  });

  describe('through tinyproxy', () => {
    needsTinyproxy();
    const login = { user: 'on-call', password: 'pr0xy-Passw0rd' };

    it("calls are tunnelled, the proxy's login stays out of sight, and it survives a rotation", async () => {
      const proxy = rig.own(await startTinyproxy(login));
      const server = await rig.serve((_, response) => response.end(login.password));
      const ops = await rig.target(server.url, { proxy: proxy.url });
      assert.equal(bodyOf(await ops.send()), '[redacted]');
      assert.equal(server.requests[0].headers['proxy-authorization'], undefined);
      const spec = { auth: [{ ...bearer, secret: { value: 'rotated' } }], surroundings };
      const credential = await rig.channel.prepareCredential(ops.endpoint, spec, ops.credential);
      assert.equal((await ops.send('GET /', { credential })).outcome, 'ok');
      assert.deepEqual(proxy.tunnels(), Array(2).fill(`127.0.0.1:${server.port}`));
    });

    it('a plain http target is tunnelled too', async () => {
      const proxy = rig.own(await startTinyproxy());
      const server = await rig.serve(undefined, { plain: true });
      const ops = await rig.target(server.url, { proxy: proxy.url, allow_plain_http: true });
      assert.deepEqual([bodyOf(await ops.send()), proxy.tunnels().length], ['ok', 1]);
    });

    it("the target's certificate is still checked", async () => {
      const proxy = rig.own(await startTinyproxy());
      const ops = await rig.target((await rig.serve()).url, { proxy: proxy.url, ca: undefined });
      assert.deepEqual(summary(await ops.send()), ['transport_error', false, 'tls']);
    });

    it('a proxy that wants a login, or is down, fails the call and is not bypassed', async () => {
      const proxy = rig.own(await startTinyproxy(login));
      const server = await rig.serve();
      const ops = await rig.target(server.url, { proxy: `http://127.0.0.1:${proxy.port}` });
      assert.match((await ops.send()).error!.message, /answered 407/);
      await proxy.stop();
      assert.deepEqual(
        [...summary(await ops.send()), server.connections],
        ['transport_error', false, 'proxy', 0],
      );
    });
  });
});

import assert from 'node:assert/strict';
import type { Params } from '../../../server/src/protocol/methods';
import { startHttpsServer } from '../../support/https-server';
import { day, type Rig, secret, startRig } from './rig';

describe('captures', () => {
  let rig: Rig;
  const approve = (terms: Partial<Params<'capture/approve'>> = {}) =>
    rig.person.request('capture/approve', {
      ...{ case: 'SEC-1', selector: { task: 'INC-1' }, readers: ['on-call'] },
      ...{ reason: 'Double charges', expires: '7d', review: '2d', ...terms },
    });
  const read = async (call: string, client = rig.person) =>
    Buffer.from((await client.request('capture/read', { call })).content.body!, 'base64').toString();
  beforeEach(async () => (rig = await startRig()));
  afterEach(() => rig.stop());

  it('keeps the matching calls’ content without the credential, for its named readers alone', async () => {
    const earlier = await rig.incident('INC-1');
    await approve();
    const [{ call }, other] = [await rig.incident('INC-1'), await rig.incident('INC-2')];
    const body = await read(call);
    assert.match(body, /^answer to \/invoices\/in_123/);
    assert.doesNotMatch(body, new RegExp(secret));
    for (const uncaptured of [earlier, other])
      await assert.rejects(read(uncaptured.call), { reason: 'not_found' });
    await assert.rejects(read(call, await rig.enrol('sam', ['audit', 'retain'])), {
      reason: 'not_permitted',
    });

    const result = (await rig.log({ call }))[1];
    assert.deepEqual(result.captured_for, ['SEC-1']);
    const shown = [result, await rig.person.request('log/reveal', { seqs: [result.seq] })];
    assert.doesNotMatch(JSON.stringify(shown), new RegExp(`answer to|${btoa('answer to')}`));
    const reads = await rig.log({ kind: ['capture_read'] });
    assert.deepEqual(
      reads.map(({ by, seqs }) => [by, seqs]),
      [['on-call', [result.seq]]],
    );
  });

  it('scrubs the credential from what an agent sent, however it came by it', async () => {
    await approve();
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1', { ask: ['billing POST /notes'] });
    const body = `note ${secret} and ${Buffer.from(secret).toString('hex')}`;
    const request = { grant, method: 'POST', url: `${rig.url}/notes`, body, wait_for_approval: false };
    const { call } = await agent.request('call/http', request);
    await rig.approve(call);
    await agent.request('request/wait', { id: call });
    const { content } = await rig.person.request('capture/read', { call });
    assert.equal(atob(content.input!), 'note [redacted] and [redacted]');
  });

  it('keeps the whole URL and the agent’s headers, which no other record has', async () => {
    await approve();
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1');
    const url = `${rig.url}/invoices/in_1?customer=cus_77&echo=`;
    const request = { grant, method: 'GET', url: url + secret, headers: ['Accept: text/csv'] };
    const { call } = await agent.request('call/http', request);
    const { content, cut } = await rig.person.request('capture/read', { call });
    assert.equal(atob(content.request!).toLowerCase(), `get ${url}[redacted]\naccept: text/csv`);
    assert.equal(cut, undefined);
    const seqs = (await rig.log({ call })).map(({ seq }) => seq);
    assert.doesNotMatch(JSON.stringify(await rig.person.request('log/reveal', { seqs })), /cus_77/);
  });

  it('keeps the request of a call that failed, and nothing of one that was refused', async () => {
    await approve();
    const closed = await startHttpsServer(() => undefined, { plain: true });
    await rig.addTarget('closed', closed, secret);
    await closed.stop();
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1', { allow: ['closed GET /up'] });
    const get = (path: string) =>
      agent.request('call/http', { grant, method: 'GET', url: closed.url + path });
    const [failed, refused] = [await get('/up?deep=1'), await get(`/down?echo=${secret}`)];
    assert.deepEqual([failed.outcome, refused.outcome], ['transport_error', 'denied']);
    const { content } = await rig.person.request('capture/read', { call: failed.call });
    assert.deepEqual(content, { request: btoa(`GET ${closed.url}/up?deep=1`) });
    await assert.rejects(read(refused.call), { reason: 'not_found', hint: /refused call has none/ });
  });

  it('keeps a redirect to another host as it was sent, with no header, and without its signed query', async () => {
    await approve();
    const files = await startHttpsServer();
    const api = await startHttpsServer((_, response) =>
      response.writeHead(302, { location: `${files.url}/export.csv?grant=signed-7f3a` }).end(),
    );
    try {
      await rig.person.request('target/add', {
        ...{ name: 'api', url: api.url, ca: api.ca, redirect_hosts: [new URL(files.url).host] },
        auth: [{ kind: 'bearer', secret: { value: secret } }],
        surroundings: { home: rig.home, path: '' },
      });
      const agent = rig.agent();
      const grant = await rig.open(agent, 'INC-1', { allow: ['api GET /export'] });
      const url = `${api.url}/export`;
      await agent.request('call/http', { grant, method: 'GET', url, headers: ['Accept: text/csv'] });
      const kept = [];
      for (const { call } of await rig.log({ grant, kind: ['call_result'] }))
        kept.push(atob((await rig.person.request('capture/read', { call: String(call) })).content.request!));
      assert.deepEqual(
        kept.map((request) => request.toLowerCase()),
        [`get ${url}\naccept: text/csv`, `get ${files.url}/export.csv`],
      );
    } finally {
      await Promise.all([api.stop(), files.stop()]);
    }
  });

  it('says which parts are over a MiB, and so were cut', async () => {
    await approve();
    const echo = await startHttpsServer(({ body }, response) => response.end(body), { plain: true });
    await rig.addTarget('echo', echo, secret);
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1', { ask: ['echo POST /'] });
    const cutOf = async (size: number) => {
      const request = { grant, method: 'POST', url: `${echo.url}/`, body: ' '.repeat(size) };
      const { call } = await agent.request('call/http', { ...request, wait_for_approval: false });
      await rig.approve(call);
      await agent.request('request/wait', { id: call });
      return (await rig.person.request('capture/read', { call })).cut;
    };
    try {
      assert.equal(await cutOf(2 ** 20), undefined);
      assert.deepEqual(await cutOf(2 ** 20 + 1), { input: 2 ** 20 + 1, body: 2 ** 20 + 1 });
    } finally {
      await echo.stop();
    }
  });

  it('stops at its expiry, when its content is unreadable and then erased', async () => {
    const { expires_at } = await approve();
    const { call } = await rig.incident('INC-1');
    rig.clock.sleep(Date.parse(expires_at) - 1 - rig.clock.now());
    assert.equal((await rig.pass()).capture.erased, 0);
    assert.equal((await rig.person.request('overview/read', {})).captures?.[0]?.overdue, true);
    rig.clock.sleep(1);
    await assert.rejects(read(call), { reason: 'not_found' });
    await rig.incident('INC-1');
    assert.equal((await rig.pass()).capture.erased, 1);
    assert.deepEqual((await rig.log({ call }))[1]?.erased, ['capture']);
  });

  it('keeps content while another case or a hold needs it, or only the clock says that it expired', async () => {
    await approve();
    await approve({ case: 'SEC-2', selector: { target: 'billing' }, expires: '30d' });
    const { call } = await rig.incident('INC-1');
    await rig.person.request('capture/end', { case: 'SEC-1', reason: 'Done' });
    assert.equal((await rig.pass()).capture.erased, 0);
    rig.clock.jump(31 * day);
    assert.equal((await rig.pass()).capture.deferred, 1);
    await rig.hold('LEGAL-1', { task: 'INC-1' });
    assert.equal((await rig.pass({ trust_clock: true })).capture.held, 1);
    assert.match(await read(call), /^answer/);
  });

  it('gives a case’s next capture no say over the content of its last', async () => {
    await approve();
    const { call } = await rig.incident('INC-1');
    await rig.person.request('capture/end', { case: 'SEC-1', reason: 'Done' });
    await approve();
    await assert.rejects(read(call), { reason: 'not_found' });
    assert.equal((await rig.pass()).capture.erased, 1);
  });

  it('refuses one with no selector, an unknown reader, too late an expiry, or a case that has one', async () => {
    for (const terms of [{ selector: {} }, { readers: ['nobody'] }, { expires: '91d' }, { expires: '7' }]) {
      await assert.rejects(approve(terms), { reason: 'invalid_request' });
    }
    await approve();
    await assert.rejects(approve(), { reason: 'already_exists' });
  });
});

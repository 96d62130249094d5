import assert from 'node:assert/strict';
import type { ServerResponse } from 'node:http';
import { cardLines as terminalCard } from '../../../server/src/cli/card';
import type { PendingCall } from '../../../server/src/protocol/request';
import { enrol } from '../../support/enrol';
import { startHttpsServer } from '../../support/https-server';
import { race } from '../../support/race';
import { stopAfterSuite } from '../../support/stop-after-suite';
import { minute, rig } from '../grants/rig';

describe('an approval', () => {
  const t = rig();
  const own = stopAfterSuite();
  const ask = ['ops POST /restart'];
  const terms = { task: 'INC-1', purpose: 'Look', duration: '2h', allow: ['ops GET /status'], wait_ms: 0 };
  const cardOf = async (id: string) => (await t.broker.person.request('request/show', { id })) as PendingCall;
  const resultOf = async (id: string) => (await t.agent.request('request/wait', { id })).call!;
  const setRole = (options = '') =>
    t.broker.person.request('role/set', {
      name: 'fixer',
      allow: [`ops ${options} POST /restart`, `ops ${options} GET /status`],
    });
  async function limitToRole() {
    await setRole();
    await t.broker.person.request('subject/set', { name: 'on-call', roles: ['fixer'] });
  }
  async function hold(more = {}) {
    await limitToRole();
    return (await t.call(await t.grant({ ask }), 'POST /restart', more)).call;
  }

  describe('follows the current policy', () => {
    it('so a held call whose role comes to name an approver takes only their yes', async () => {
      const commander = await enrol(t.broker, 'commander');
      const call = await hold();
      const seenBefore = await cardOf(call);
      await setRole('[by=commander]');
      await assert.rejects(t.broker.approver.approve(seenBefore), { message: /Only commander/ });
      assert.equal((await cardOf(call)).by, 'commander');
      assert.equal(t.server.requests.length, 0);
      await commander.approve(call);
      assert.equal((await resultOf(call)).outcome, 'ok');
    });

    it('so an approver whom the role stops naming can no longer approve', async () => {
      const commander = await enrol(t.broker, 'commander');
      await limitToRole();
      await setRole('[by=commander]');
      const { call } = await t.call(await t.grant({ ask }), 'POST /restart');
      await setRole('[by=on-call]');
      await assert.rejects(commander.approve(call), { message: /Only on-call/ });
      await t.broker.approve(call);
      assert.equal((await resultOf(call)).outcome, 'ok');
    });

    for (const change of ['the role names another approver', 'the key that approved it is removed']) {
      it(`so an approved call is not sent if, before it leaves, ${change}`, async () => {
        const deputy = await enrol(t.broker, 'deputy');
        // The call waits for its token, after its approval and its intent have been written.
        const issuer = await startHttpsServer();
        own(issuer);
        const tokenAsked = new Promise<ServerResponse>((resolve) => {
          issuer.respond = (_, response) => resolve(response);
        });
        const client = { token_url: issuer.url, client_id: 'agent', secret: { value: 'client-secret' } };
        await t.broker.person.request('credential/set', {
          name: 'ops',
          auth: [{ kind: 'oauth2', ...client }],
          surroundings: { home: t.broker.home, path: '' },
        });
        const call = await hold();
        await deputy.approve(call);
        const response = await tokenAsked;
        await (change.includes('role') ? setRole('[by=commander]') : deputy.remove());
        response.end('{"access_token":"issued-token"}');
        const { outcome, reason } = await resultOf(call);
        assert.deepEqual([outcome, reason, t.server.requests.length], ['denied', 'not_permitted', 0]);
      });
    }

    it('so a key that is being removed approves neither a call nor a request', async () => {
      const waiting = [await hold(), (await t.agent.request('grant/request', terms)).grant];
      for (const id of waiting) {
        const deputy = await enrol(t.broker, 'deputy');
        const shown = await cardOf(id);
        const [, approval] = await race(deputy.remove, () => deputy.approver.approve(shown));
        await assert.rejects(approval, { reason: 'not_permitted' });
        assert.equal((await cardOf(id)).id, id);
      }
    });

    it('so a redirect to another host that comes to need one is refused, not shown as a call to the target', async () => {
      await t.broker.person.request('target/add', {
        ...{
          name: 'ops',
          url: t.server.url,
          ca: t.server.ca,
          replace: true,
          redirect_hosts: ['files.example.test'],
        },
        auth: [{ kind: 'bearer', secret: { value: 'planted-token' } }],
        surroundings: { home: t.broker.home, path: '' },
      });
      await limitToRole();
      t.server.respond = (_, response) =>
        void setRole('[by=commander]').then(() =>
          response.writeHead(302, { location: 'https://files.example.test/a' }).end(),
        );
      const { outcome, reason } = await t.call(await t.grant());
      assert.deepEqual([outcome, reason], ['denied', 'not_permitted']);
    });

    it('so a request that waited while its role came to name an approver runs nothing without them', async () => {
      await limitToRole();
      const { grant } = await t.agent.request('grant/request', terms);
      await setRole('[by=commander]');
      await t.broker.approve(grant);
      const { call, waiting_for } = await t.call(grant);
      assert.deepEqual([waiting_for, (await cardOf(call)).by], ['approval', 'commander']);
    });

    it('so a request that waited while the longest grant was lowered must be shortened', async () => {
      const { grant } = await t.agent.request('grant/request', terms);
      await t.broker.person.request('settings/set', { max_grant: '1h' });
      await assert.rejects(t.broker.approve(grant), { message: /1h at most/ });
      assert.equal((await t.broker.approve(grant, { duration_ms: 60 * minute })).grant.state, 'active');
    });
  });

  describe("covers a call's time limit", () => {
    it('so calls that differ in it are asked for apart, and equal limits join however they are written', async () => {
      const grant = await t.grant({ ask });
      const ids = [];
      for (const timeout of ['1s', '30m', '1800s', undefined, '1m'])
        ids.push((await t.call(grant, 'POST /restart', { timeout })).call);
      assert.deepEqual(
        ids.map((id) => ids.indexOf(id)),
        [0, 1, 1, 3, 3],
      );
    });

    it('which the card shows', async () => {
      const lines = terminalCard(await cardOf(await hold({ timeout: '30m' })));
      assert.match(lines.join('\n'), /Time limit +30m/);
    });

    it("and what the grant's end does to it, so a signature over other values is refused", async () => {
      const shown = await cardOf(await hold({ timeout: '30m' }));
      assert.deepEqual([shown.content.timeout_ms, shown.content.on_end], [30 * minute, 'finish']);
      for (const other of [{ timeout_ms: 1000 }, { on_end: 'cancel' as const }]) {
        const content = { ...shown.content, ...other };
        await assert.rejects(t.broker.approver.approve({ ...shown, content }), { reason: 'not_permitted' });
      }
    });
  });
});

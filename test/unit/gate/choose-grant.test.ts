import assert from 'node:assert/strict';
import { channels } from '../../../server/src/channels';
import { countWorkByTurn } from '../../support/count-work';
import { minute, rig } from '../grants/rig';
import { ops, worker } from '../rules/fixtures';

describe('a call that names no grant', () => {
  const t = rig();
  const call = (action = 'GET /status', agent = t.agent) => {
    const [method = '', path] = action.split(' ');
    return agent.request('call/http', { method, url: t.server.url + path, wait_for_approval: false });
  };
  const revoke = (grant: string) => t.broker.person.request('grant/revoke', { grant });
  const recordOf = async (id: string) => (await t.broker.log({ call: id })).at(-1)!;
  const pending = async (terms: object) => {
    const usual = { task: 'INC-482', purpose: 'Look', duration: '30m', wait_ms: 0 };
    return (await t.agent.request('grant/request', { ...usual, ...terms })).grant;
  };

  it('runs under the one grant that covers it, and says which', async () => {
    const grant = await t.grant();
    await t.grant({ task: 'INC-9', allow: ['ops GET /other'] });
    const result = await call();
    assert.deepEqual([result.outcome, result.grant], ['ok', grant]);
    assert.equal((await recordOf(result.call)).grant, grant);
    assert.equal((await t.show(grant)).calls_used, 1);
  });

  it('takes the one approved last among several on one task, however the task is spelled', async () => {
    const requestedFirst = await pending({ task: 'inc-482', allow: ['ops GET /status'] });
    await t.grant();
    await t.broker.approve(requestedFirst);
    assert.equal((await call()).grant, requestedFirst);
  });

  it('asks if any grant on that task asks', async () => {
    const asking = await t.grant({ allow: [], ask: ['ops GET /status'] });
    await t.grant();
    const held = await call();
    assert.deepEqual([held.waiting_for, held.grant, t.server.requests.length], ['approval', asking, 0]);
    await t.broker.approve(held.call);
    assert.equal((await t.agent.request('request/wait', { id: held.call })).call?.outcome, 'ok');
  });

  it('is refused if any grant on that task excludes it', async () => {
    const narrowed = await pending({ allow: ['ops GET /**', 'ops GET /users'] });
    await t.broker.approve(narrowed, { drop: [1] });
    const wide = await t.grant({ allow: ['ops GET /**'] });
    const refused = await call('GET /users');
    assert.deepEqual(
      [refused.reason, refused.grant, t.server.requests.length],
      ['out_of_scope', narrowed, 0],
    );
    assert.equal((await call()).grant, wide);
  });

  it('is refused, naming them, if grants on several tasks cover it', async () => {
    const [one, other] = [await t.grant(), await t.grant({ task: 'INC-9' })];
    const { reason, hint = '', call: id } = await call();
    assert.equal(reason, 'grant_ambiguous');
    for (const name of [one, other, 'INC-482', 'INC-9']) assert.ok(hint.includes(name), hint);
    assert.deepEqual([(await recordOf(id)).reason, t.server.requests.length], ['grant_ambiguous', 0]);
    assert.equal((await t.call(other)).outcome, 'ok');
  });

  for (const [how, end] of Object.entries({
    'is revoked': revoke,
    expires: () => t.broker.clock.advance(2 * minute),
    'is revoked, and the broker restarts': (grant: string) => revoke(grant).then(() => t.broker.restart()),
  })) {
    it(`does not move to another task when its own grant ${how}`, async () => {
      const [own, other] = [await t.grant({ duration: '1m' }), await t.grant({ task: 'INC-9' })];
      await end(own);
      const { reason, hint = '' } = await call();
      assert.deepEqual([reason, t.server.requests.length], ['grant_ambiguous', 0]);
      assert.ok(hint.includes(own) && hint.includes(other), hint);
    });
  }

  it('takes a grant on another task that was approved after the first ended, in the same millisecond', async () => {
    await revoke(await t.grant());
    const next = await t.grant({ task: 'INC-9' });
    assert.equal((await call()).grant, next);
  });

  it('takes the grant that replaced its own, whatever its task', async () => {
    const next = await t.grant({ task: 'INC-9', supersedes: await t.grant() });
    const { outcome, grant } = await call();
    assert.deepEqual([outcome, grant], ['ok', next]);
  });

  it('is not held back by an ended grant that did not cover it', async () => {
    const [own, other] = [await t.grant(), await t.grant({ task: 'INC-9', allow: ['ops GET /other'] })];
    await revoke(other);
    const { outcome, grant } = await call();
    assert.deepEqual([outcome, grant], ['ok', own]);
  });

  it('is a late attempt against the ended grant that covered it', async () => {
    const grant = await t.grant();
    await t.grant({ allow: ['ops GET /other'] });
    await revoke(grant);
    const { reason, call: id } = await call();
    assert.deepEqual([reason, (await recordOf(id)).grant], ['grant_ended', grant]);
    const { attempts_after_end } = await t.broker.person.request('review/read', {});
    assert.equal(attempts_after_end[0]?.grant, grant);
  });

  it('comes back with a request that widens the live grant, if that does not cover it', async () => {
    const grant = await t.grant();
    const { reason, request } = await call('GET /other');
    assert.deepEqual([reason, request?.supersedes], ['out_of_scope', grant]);
    await t.grant(request);
    assert.equal((await call('GET /other')).outcome, 'ok');
  });

  it('comes back with a request that works, if the run has no grant', async () => {
    const { reason, request, call: id } = await call();
    assert.deepEqual(
      [reason, request?.allow, request?.supersedes],
      ['out_of_scope', ['ops GET /status'], undefined],
    );
    assert.equal((await recordOf(id)).target, 'ops');
    await t.broker.approve((await t.agent.request('grant/request', { ...request, wait_ms: 0 })).grant);
    assert.equal((await call()).outcome, 'ok');
  });

  it('is told of a request that would cover it and has not been decided', async () => {
    const grant = await pending({ allow: ['ops GET /status'] });
    const { reason, hint = '' } = await call();
    assert.deepEqual([reason, hint.includes(grant), t.server.requests.length], ['out_of_scope', true, 0]);
  });

  it('is told of a built-in preset that would cover it, also with no grant at all', async () => {
    assert.match(
      (await call('GET /api/v1/namespaces/shop/pods')).hint,
      /@kubernetes-read namespace=shop covers/,
    );
    assert.doesNotMatch((await call()).hint, /@/);
  });

  it('is offered no second request while one that would cover it waits', async () => {
    await pending({ allow: ['ops GET /status'] });
    assert.equal((await call()).request, undefined);
  });

  it('is told that a request that would cover it was denied, and is offered no new one', async () => {
    const grant = await pending({ allow: ['ops GET /status'] });
    await t.broker.approver.deny(await t.broker.person.request('request/show', { id: grant }), 'Not today');
    const { reason, hint = '', request } = await call();
    assert.deepEqual([reason, request], ['out_of_scope', undefined]);
    assert.match(hint, new RegExp(`${grant}.*Not today`));
    assert.ok((await call('GET /other')).request);
  });

  it("never gets another run's grant, nor hears of it", async () => {
    const grant = await t.grant();
    const refused = await call('GET /status', t.broker.agent());
    assert.deepEqual([refused.reason, JSON.stringify(refused).includes(grant)], ['out_of_scope', false]);
  });

  it('is told that no target fits, and of no grant, if the run has none', async () => {
    const { reason, hint = '' } = await t.agent.request('call/ssh', { target: 'nowhere', command: 'true' });
    assert.equal(reason, 'out_of_scope');
    assert.match(hint, /no target that has been set up/);
  });

  describe('with several targets on one origin', () => {
    const get = (url: string) => t.agent.request('call/http', { method: 'GET', url });
    const addTarget = (name: string, base: string) =>
      t.broker.addTarget(name, { ...t.server, url: t.server.url + base });

    it('is refused if it is a bare path that would go to either, also once one grant has ended', async () => {
      await addTarget('staging', '/staging');
      const [, staging] = [await t.grant(), await t.grant({ allow: ['staging GET /status'] })];
      const { reason, hint = '' } = await get('/status');
      assert.equal(reason, 'grant_ambiguous');
      assert.match(hint, /staging or ops/);
      await revoke(staging);
      assert.deepEqual([(await get('/status')).reason, t.server.requests.length], ['grant_ambiguous', 0]);
      assert.equal((await get('ops/status')).outcome, 'ok');
    });

    it('takes the one approved last if its URL is the same under each', async () => {
      await Promise.all([addTarget('admin', '/admin'), addTarget('twin', '')]);
      await t.grant({ allow: ['ops GET /**'] });
      await t.grant({ allow: ['admin GET /**'] });
      const last = await t.grant({ allow: ['twin GET /**'] });
      const { outcome, grant } = await get(`${t.server.url}/admin/users`);
      assert.deepEqual([outcome, grant], ['ok', last]);
    });
  });

  describe('and is redirected', () => {
    beforeEach(() => {
      t.server.respond = ({ path }, response) =>
        path === '/old' ? response.writeHead(302, { location: '/users' }).end() : response.end('ok');
    });

    it('asks if any grant on that task asks for where it leads', async () => {
      const asking = await t.grant({ allow: [], ask: ['ops GET /users'] });
      await t.grant({ allow: ['ops GET /**'] });
      const held = await call('GET /old');
      assert.deepEqual([held.waiting_for, held.grant, t.server.requests.length], ['approval', asking, 1]);
    });

    it("does not go on under another task's grant", async () => {
      const own = await t.grant({ allow: ['ops GET /old'] });
      await t.grant({ task: 'INC-9', allow: ['ops GET /users'] });
      const { reason, grant } = await call('GET /old');
      assert.deepEqual([reason, grant, t.server.requests.length], ['out_of_scope', own, 1]);
    });
  });

  it('costs little more with many grants, if it is large and malformed', async () => {
    const body = `${'a=1&'.repeat(5000)}_method=DELETE`;
    const work = async () => {
      const params = { method: 'POST', url: 'ops/status', body };
      const { total } = await countWorkByTurn(async () =>
        assert.equal((await t.agent.request('call/http', params)).reason, 'invalid_request'),
      );
      return total;
    };
    await t.grant();
    const withOne = await work();
    for (let count = 0; count < 10; count++) await t.grant();
    assert.ok((await work()) < 2 * withOne);
  });

  it('has its input decoded and hashed once, however often it is parsed', () => {
    const params = { method: 'POST', url: 'ops/status', body: 'x' };
    const [one, again] = [[ops], [ops, worker]].map(
      (targets) => channels[0].parseCall(params, targets).input,
    );
    assert.ok(one && one === again);
  });

  it('is checked against the grant that it would use', async () => {
    const grant = await t.grant();
    const checked = await t.agent.request('call/check', { action: 'ops GET /status' });
    assert.deepEqual([checked.verdict, checked.grant], ['allow', grant]);
    await t.grant({ task: 'INC-9' });
    assert.equal(
      (await t.agent.request('call/check', { action: 'ops GET /status' })).reason,
      'grant_ambiguous',
    );
  });
});

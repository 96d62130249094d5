import assert from 'node:assert/strict';
import { rig } from './rig';

describe("a call on a renewed grant's old id", () => {
  const t = rig();
  const late = async (grant: string) => (await t.show(grant)).attempts_after_end;
  async function renew(grant: string) {
    const { id } = await t.broker.person.request('grant/renew', { grant });
    await t.broker.approve(id);
    return id;
  }

  it('is expected once, and counts as an attempt once the agent has been told, also after a restart', async () => {
    const old = await t.grant();
    const next = await renew(old);
    assert.equal((await t.call(old)).superseded_by, next);
    assert.equal(await late(old), 0);
    await t.call(old);
    assert.equal(await late(old), 1);
    await t.broker.restart();
    await t.call(old);
    assert.equal(await late(old), 2);
  });

  it('is expected on each id of a grant that was renewed twice', async () => {
    const first = await t.grant();
    const second = await renew(first);
    const third = await renew(second);
    assert.equal((await t.call(first)).superseded_by, second);
    assert.equal((await t.call(second)).superseded_by, third);
    assert.deepEqual([await late(first), await late(second)], [0, 0]);
  });

  it('counts if the renewal has been revoked', async () => {
    const old = await t.grant();
    await t.broker.person.request('grant/revoke', { grant: await renew(old) });
    await t.call(old);
    assert.equal(await late(old), 1);
  });

  it("counts if another run makes it, and leaves the agent's own call expected", async () => {
    const old = await t.grant();
    await renew(old);
    await t.broker.agent().request('call/http', { grant: old, method: 'GET', url: `${t.server.url}/status` });
    assert.equal(await late(old), 1);
    await t.call(old);
    assert.equal(await late(old), 1);
  });
});

describe('a grant is superseded once', () => {
  const t = rig();
  const terms = { task: 'INC-482', purpose: 'Look', duration: '5m', allow: ['ops GET /**'], wait_ms: 0 };
  const cardOf = (id: string) => t.broker.person.request('request/show', { id });
  const active = async () =>
    (await t.broker.person.request('grant/list', { state: 'active' })).grants.map(({ grant }) => grant);
  const ways = {
    renewal: async (grant: string) => (await t.broker.person.request('grant/renew', { grant })).id,
    widening: async (supersedes: string) =>
      (await t.agent.request('grant/request', { ...terms, supersedes })).grant,
  };

  for (const [way, replace] of Object.entries(ways)) {
    it(`so approving one ${way} ends the other that waits, also across restarts`, async () => {
      const old = await t.grant();
      const [first, second] = [await replace(old), await replace(old)];
      const shown = await cardOf(second);
      await t.broker.restart();
      await t.broker.approve(first);
      assert.deepEqual((await t.broker.person.request('request/list', {})).requests, []);
      await t.broker.restart();
      await assert.rejects(t.broker.approver.approve(shown), {
        message: new RegExp(`superseded by ${first}`),
      });
      assert.deepEqual(await active(), [first]);
    });

    it(`so of a ${way} and a renewal that are approved at once, one takes effect`, async () => {
      const old = await t.grant();
      const cards = [await cardOf(await replace(old)), await cardOf(await ways.renewal(old))];
      const clicks = await Promise.allSettled(cards.map((card) => t.broker.approver.approve(card)));
      assert.deepEqual(
        clicks.map(({ status }) => status),
        ['fulfilled', 'rejected'],
      );
      assert.deepEqual(await active(), [cards[0].id]);
    });

    it(`so a late ${way} is refused with the successor's name, and the successor can be replaced`, async () => {
      const old = await t.grant();
      const next = await replace(old);
      await t.broker.approve(next);
      await assert.rejects(replace(old), { reason: 'grant_ended', hint: new RegExp(next) });
      const third = await replace(next);
      await t.broker.approve(third);
      assert.deepEqual(await active(), [third]);
    });
  }

  it('and a denied renewal does not count', async () => {
    const old = await t.grant();
    const [first, second] = [await ways.renewal(old), await ways.renewal(old)];
    await t.broker.approver.deny(await cardOf(first));
    await t.broker.approve(second);
    assert.deepEqual(await active(), [second]);
  });

  it('also when an unattended agent asks twice at once', async () => {
    const { person } = t.broker;
    await person.request('role/set', {
      name: 'job',
      allow: terms.allow,
      unattended: { max_duration: '5m', max_calls: 9 },
    });
    const { secret } = await person.request('token/create', { name: 'job', duration: '1d', roles: ['job'] });
    await person.request('credential/set', {
      ...{ name: 'ops', subject: 'system:job', auth: [{ kind: 'bearer', secret: { value: 'job-token' } }] },
      surroundings: { home: t.broker.home, path: '' },
    });
    const job = t.broker.connect(secret);
    const { grant: supersedes } = await job.request('grant/request', terms);
    await Promise.allSettled([1, 2].map(() => job.request('grant/request', { ...terms, supersedes })));
    assert.equal((await active()).length, 1);
    assert.notEqual((await active())[0], supersedes);
  });
});

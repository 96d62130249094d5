import assert from 'node:assert/strict';
import { withHttpSender } from '../../support/in-process';
import { eventually } from '../../support/eventually';
import { rig } from './rig';

describe("a linked grant's call", () => {
  const t = rig();
  beforeEach(() => t.addTracker('github'));
  const intents = (count: number) =>
    eventually(async () => assert.equal((await t.broker.log({ kind: ['call_intent'] })).length, count));
  const breaks = {
    'a restart': () => t.broker.restart(),
    'a sleep that is shorter than the time between polls': () => t.broker.clock.sleep(10_000),
  };

  for (const [name, happen] of Object.entries(breaks)) {
    it(`after ${name} is refused if the item closed meanwhile`, async () => {
      const grant = await t.linkedGrant();
      const release = t.stall();
      t.tracker.item.state = 'closed';
      await happen();
      const call = t.call(grant);
      await intents(1);
      release();
      assert.equal((await call).reason, 'grant_ended');
      assert.equal(t.server.requests.length, 0);
    });

    it(`after ${name} is sent if the item is open, and the next does not wait`, async () => {
      const grant = await t.linkedGrant();
      await happen();
      assert.equal((await t.call(grant)).outcome, 'ok');
      t.stall();
      assert.equal((await t.call(grant)).outcome, 'ok');
      assert.equal(t.tracker.requests.length, 2);
    });
  }

  it('that was held, and is approved after a sleep, is refused too', async () => {
    const grant = await t.linkedGrant({ ask: ['ops POST /restart'] });
    const { call } = await t.call(grant, 'POST /restart');
    t.tracker.item.state = 'closed';
    const release = t.stall();
    t.broker.clock.sleep(10_000);
    await t.broker.approve(call);
    await intents(1);
    release();
    assert.equal((await t.agent.request('request/wait', { id: call })).call?.reason, 'grant_ended');
    assert.equal(t.server.requests.length, 0);
  });

  for (const [state, expected, sent] of [
    ['closed', 'denied', 0],
    ['open', 'ok', 1],
  ] as const) {
    it(`that was in its channel when the machine slept is ${expected} if the item is then ${state}`, async () => {
      const { clock, machine } = t.broker;
      const channel = await machine.channels[0].openSender(clock);
      const send = channel.send.bind(channel);
      channel.send = (sending) => {
        channel.send = send;
        t.tracker.item.state = state;
        clock.sleep(10_000);
        return send(sending);
      };
      machine.channels = withHttpSender(() => Promise.resolve(channel));
      await t.broker.restart();
      const { outcome } = await t.call(await t.linkedGrant());
      assert.deepEqual(
        [outcome, t.server.requests.length, t.tracker.requests.length > 1],
        [expected, sent, true],
      );
    });
  }

  it('does not rely on an answer from before the sleep', async () => {
    const grant = await t.linkedGrant();
    t.tracker.respond = (_, response) => {
      t.tracker.respond = t.tracker.asUsual;
      t.tracker.item.state = 'closed';
      t.broker.clock.sleep(10_000);
      response.writeHead(304).end();
    };
    t.broker.clock.advance(30_000);
    await eventually(() => assert.equal(t.tracker.item.state, 'closed'));
    assert.equal((await t.call(grant)).reason, 'grant_ended');
  });

  it('waits for the first look at an item that was closed before the request', async () => {
    const release = t.stall();
    t.tracker.item.state = 'closed';
    const call = t.call(await t.grant({ task: t.tracker.page }));
    await intents(1);
    release();
    assert.equal((await call).reason, 'grant_ended');
  });

  describe('while the tracker does not answer after a restart', () => {
    let grant: string, unlinked: string;
    beforeEach(async () => {
      grant = await t.linkedGrant();
      unlinked = await t.grant({ task: 'unrelated' });
      t.stall();
      await t.broker.restart();
    });

    it('is sent after five seconds, and the next at once', async () => {
      const { call } = await t.call(grant, 'GET /status', { wait_ms: 0 });
      await intents(1);
      t.broker.clock.advance(4999);
      assert.equal((await t.call(unlinked)).outcome, 'ok');
      assert.equal(t.server.requests.length, 1);
      t.broker.clock.advance(1);
      assert.equal((await t.agent.request('request/wait', { id: call })).call?.outcome, 'ok');
      assert.equal((await t.call(grant)).outcome, 'ok');
    });

    it('holds up neither a revoke nor its closure', async () => {
      const call = t.call(grant);
      await intents(1);
      await t.broker.person.request('grant/revoke', { grant });
      assert.equal((await call).reason, 'grant_ended');
      assert.equal((await t.show(grant)).closure?.verified, true);
      assert.equal(t.server.requests.length, 0);
    });

    it('is not sent by a broker that stops', async () => {
      const call = t.call(grant);
      await intents(1);
      await t.broker.restart();
      await call;
      assert.equal((await t.broker.log({ kind: ['call_refused'] }))[0]?.reason, 'broker_unreachable');
      assert.equal(t.server.requests.length, 0);
    });
  });

  describe('when the first look after a sleep failed, as it does until the network is back', () => {
    let grant: string;
    beforeEach(async () => {
      await t.broker.person.request('tracker/add', { ...t.tracker.spec, every: '1h', replace: true });
      grant = await t.linkedGrant();
      t.tracker.respond = (_, response) => response.writeHead(503).end();
      t.broker.clock.sleep(10_000);
      assert.equal((await t.call(grant)).outcome, 'ok');
    });

    it('has the tracker asked again, and is refused if the item closed meanwhile', async () => {
      t.tracker.respond = t.tracker.asUsual;
      t.tracker.item.state = 'closed';
      t.broker.clock.advance(2000);
      assert.equal((await t.call(grant)).reason, 'grant_ended');
      assert.equal(t.server.requests.length, 1);
    });

    it('has it asked once in two seconds at most, and only for a minute', async () => {
      const asked = [];
      for (const ms of [1999, 1, 0, 58_000, 2000]) {
        t.broker.clock.advance(ms);
        assert.equal((await t.call(grant)).outcome, 'ok');
        asked.push(t.tracker.requests.length);
      }
      assert.deepEqual(asked, [2, 3, 3, 4, 4]);
    });
  });

  it('is sent as soon as the tracker has failed', async () => {
    const grant = await t.linkedGrant();
    await t.tracker.stop();
    await t.broker.restart();
    assert.equal((await t.call(grant)).outcome, 'ok');
  });
});

import assert from 'node:assert/strict';
import { eventually } from '../../support/eventually';
import { kinds } from '../../support/tracker';
import { rig } from './rig';

const hour = 3_600_000;

describe("an item's history", () => {
  const t = rig();
  const stateOf = async (grant: string) => (await t.show(grant)).state;
  const closeAndReopen = () => {
    t.tracker.item.state = 'closed';
    t.tracker.item.state = 'open';
  };
  /** Returns the closure's two times: the tracker's, and ours. */
  const timesOf = async (grant: string) => {
    const { closure } = await t.show(grant);
    return [closure?.tracker_closed_at, closure?.ended_at].map((time) => time?.slice(11, 19));
  };

  for (const kind of kinds) {
    it(`in ${kind} ends a grant whose item was closed and reopened between two polls, many pages in`, async () => {
      const { item } = await t.addTracker(kind, {}, -hour);
      const grant = await t.linkedGrant();
      t.broker.clock.advance(10_000);
      item.edit(120);
      closeAndReopen();
      item.edit(120);
      await t.poll();
      assert.equal((await t.show(grant)).end_source, 'task_closed');
      assert.deepEqual(await timesOf(grant), ['15:00:10', '16:00:40']);
    });

    it(`in ${kind} leaves a grant that was requested after the last of many closes, and dates the next`, async () => {
      const { item } = await t.addTracker(kind, {}, hour);
      for (let times = 0; times < 60; times++) closeAndReopen();
      t.broker.clock.advance(3000);
      const grant = await t.linkedGrant();
      await t.poll();
      assert.deepEqual([await stateOf(grant), (await t.links())[0]?.problem], ['active', undefined]);
      item.state = 'closed';
      await t.poll();
      assert.deepEqual(await timesOf(grant), ['17:00:33', '16:01:03']);
    });
  }

  it('ends the older of two grants on a task, when the close came between them', async () => {
    await t.addTracker('gitlab');
    const older = await t.linkedGrant();
    t.broker.clock.advance(5000);
    closeAndReopen();
    t.broker.clock.advance(5000);
    const newer = await t.linkedGrant();
    await eventually(async () => assert.equal(await stateOf(older), 'ended'));
    assert.equal(await stateOf(newer), 'active');
  });

  it('tells a close just after the request from one just before, though both have the same second', async () => {
    await t.addTracker('github');
    closeAndReopen();
    t.broker.clock.advance(500);
    const grant = await t.linkedGrant();
    assert.equal(await stateOf(grant), 'active');
    closeAndReopen();
    await t.poll();
    assert.equal(await stateOf(grant), 'ended');
  });

  it("covers the time when no broker ran, even if this machine's clock was set back then", async () => {
    await t.addTracker('jira');
    const grant = await t.linkedGrant();
    await t.broker.restart(() => {
      t.broker.clock.sleep(60_000);
      closeAndReopen();
      t.broker.clock.sleep(300_000);
      t.broker.clock.jump(-hour);
    });
    assert.equal((await t.call(grant)).reason, 'grant_ended');
    assert.equal((await timesOf(grant))[0], '16:01:00');
  });

  it('ends a grant that was given more rules between the close and the poll', async () => {
    await t.addTracker('github');
    const grant = await t.linkedGrant();
    t.broker.clock.advance(5000);
    closeAndReopen();
    t.broker.clock.advance(10_000);
    const { call } = await t.call(grant, 'GET /queue', { ask_once: true });
    const shown = await t.broker.person.request('request/show', { id: call });
    const wider = await t.broker.approver.approve(shown, undefined, { addRules: true });
    // A request hurries the next poll.
    await eventually(async () => assert.equal((await t.show(wider.grant.grant)).end_source, 'task_closed'));
  });

  it('is read only while the item has changed lately', async () => {
    const { item, requests } = await t.addTracker('github');
    await t.linkedGrant();
    await t.poll();
    item.edit();
    for (let polls = 0; polls < 6; polls++) await t.poll();
    assert.equal(requests.filter(({ path }) => path.includes('/events')).length, 3);
  });

  it('that cannot be read is a problem, and is caught up on later', async () => {
    const tracker = await t.addTracker('github');
    const grant = await t.linkedGrant();
    tracker.respond = (request, response) =>
      request.path.includes('/events') ? response.writeHead(500).end() : tracker.asUsual(request, response);
    t.broker.clock.advance(5000);
    closeAndReopen();
    for (let polls = 0; polls < 5; polls++) await t.poll();
    assert.match((await t.links())[0].problem!, /history cannot be read.*answered 500/);
    tracker.respond = tracker.asUsual;
    await t.poll();
    assert.equal(await stateOf(grant), 'ended');
  });

  it('that has no end is given up on, and counts against the requests for the minute', async () => {
    const { item, requests } = await t.addTracker('github', { every: '1s' });
    item.edit(2000);
    await t.linkedGrant();
    assert.match((await t.links())[0].problem!, /history cannot be read.*too long/);
    const answered = async () => (await t.links())[0].answered_at;
    const first = await answered();
    t.broker.clock.advance(1000);
    await eventually(async () => assert.notEqual(await answered(), first));
    t.broker.clock.advance(50_000);
    assert.equal((await t.call(await t.grant({ task: 'unrelated' }))).outcome, 'ok');
    assert.equal(requests.length, 30);
  });
});

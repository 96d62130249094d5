import assert from 'node:assert/strict';
import type { ServerResponse } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import { eventually } from '../../support/eventually';
import { rig } from './rig';

describe('work in flight when a grant ends', () => {
  const t = rig();
  const revoke = (grant: string) => t.broker.agent().request('grant/revoke', { grant });
  const wait = async (id: string) => (await t.agent.request('request/wait', { id })).call!;

  /** Makes a call that the server has received and not answered. */
  async function inFlight(grant: string, action: string) {
    let unanswered: ServerResponse | undefined;
    t.server.respond = (_, response) => (unanswered = response);
    const { call, waiting_for } = await t.call(grant, action, { wait_ms: 0, timeout: '1h' });
    if (waiting_for === 'approval') await t.broker.approve(call);
    await eventually(() => assert.ok(unanswered));
    return { call, result: wait(call), answer: () => unanswered?.end('done') };
  }

  it('is cancelled if it is a read', async () => {
    const grant = await t.grant();
    const { call, result } = await inFlight(grant, 'GET /status');
    await revoke(grant);
    const { outcome, reason } = await result;
    assert.deepEqual([outcome, reason], ['cancelled', 'grant_ended']);
    assert.deepEqual(
      (await t.show(grant)).closure?.in_flight.map((flight) => flight.call),
      [call],
    );
    await eventually(() => assert.equal(t.server.sockets.size, 0));
  });

  it('gives the same reason to a wait that comes afterwards', async () => {
    const grant = await t.grant();
    const { call, result } = await inFlight(grant, 'GET /status');
    await revoke(grant);
    const [{ hint, ended_at }, later] = [await result, await wait(call)];
    assert.deepEqual([later.outcome, later.reason], ['cancelled', 'grant_ended']);
    assert.deepEqual([later.hint, later.ended_at], [hint, ended_at]);
  });

  it('finishes if it is an approved write, and the closure waits for it', async () => {
    const grant = await t.grant({ ask: ['ops POST /restart'] });
    const { call, result, answer } = await inFlight(grant, 'POST /restart');
    const { grants } = await revoke(grant);
    assert.equal(grants[0]?.closure, undefined);
    answer();
    assert.equal((await result).outcome, 'ok');
    assert.deepEqual((await t.show(grant)).closure?.in_flight, [{ call, outcome: 'ok' }]);
  });

  it('has thirty seconds to finish, and is then recorded as perhaps still running', async () => {
    const grant = await t.grant({ allow: ['ops [finish] GET /slow'] });
    const { result } = await inFlight(grant, 'GET /slow');
    await revoke(grant);
    t.broker.clock.advance(30_000);
    assert.equal((await result).remote, 'may_still_run');
    assert.match((await t.show(grant)).closure!.not_proved.join(), /every interrupted call has stopped/);
  });

  it('is cancelled if its rule says so, or at an emergency stop, though it is an approved write', async () => {
    const ends: [string, (grant: string) => unknown][] = [
      ['ops [cancel] POST /restart', revoke],
      ['ops POST /restart', () => t.broker.agent().request('stop/engage', { reason: 'Wrong cluster' })],
    ];
    for (const [rule, end] of ends) {
      const grant = await t.grant({ ask: [rule] });
      const { result } = await inFlight(grant, 'POST /restart');
      await end(grant);
      assert.equal((await result).reason, 'grant_ended');
    }
  });

  it('finishes before a broker stops, though it was still waiting for the ledger', async () => {
    const grant = await t.grant();
    // The target shares this event loop, and accepts one connection in each turn. On a slow machine the flood
    // would keep the last ones waiting past their time limit, so all 64 are opened first.
    const { respond } = t.server;
    const waiting: ServerResponse[] = [];
    t.server.respond = (_, response) => waiting.push(response) === 64 && waiting.map((each) => each.end());
    await Promise.all(Array.from({ length: 64 }, () => t.call(grant)));
    t.server.respond = respond;
    const flood = Promise.all(Array.from({ length: 1000 }, () => t.call(grant)));
    await turn();
    await t.broker.restart();
    assert.deepEqual(new Set((await flood).map(({ outcome }) => outcome)), new Set(['ok']));
  });

  it('passes, with kept output, to a superseding grant that covers it', async () => {
    const old = await t.grant({ allow: ['ops GET /status', 'ops GET /other'] });
    const [kept, dropped] = [await t.call(old), await t.call(old, 'GET /other')];
    const { result, answer } = await inFlight(old, 'GET /status');
    await t.grant({ supersedes: old });
    answer();
    assert.equal((await result).outcome, 'ok');
    assert.equal((await t.agent.request('output/read', { call: kept.call })).text, 'ok');
    await assert.rejects(t.agent.request('output/read', { call: dropped.call }), { reason: 'not_found' });
  });

  it('does not include a call that waited for a person: a late approval runs nothing', async () => {
    const grant = await t.grant({ ask: ['ops POST /restart'] });
    const { call } = await t.call(grant, 'POST /restart');
    const card = await t.broker.person.request('request/show', { id: call });
    await revoke(grant);
    await assert.rejects(t.broker.approver.approve(card), { reason: 'grant_ended' });
    assert.equal((await wait(call)).reason, 'grant_ended');
    assert.equal(t.server.requests.length, 0);
  });

  it('does not include a call that was still connecting: it is checked again when sent', async () => {
    const grant = await t.grant();
    const result = t.call(grant);
    await new Promise((resolve) => {
      const poll = () => (t.server.connections > 0 ? resolve(0) : setImmediate(poll));
      poll();
    });
    // No timer fires in sleep, so only the check at the moment of sending can notice.
    t.broker.clock.sleep(60 * 60_000);
    assert.equal((await result).reason, 'grant_ended');
    assert.equal(t.server.requests.length, 0);
  });

  it('leaves no kept output', async () => {
    const grant = await t.grant();
    const { call } = await t.call(grant);
    await revoke(grant);
    await assert.rejects(t.agent.request('output/read', { call }), { reason: 'not_found' });
    assert.equal((await wait(call)).body, undefined);
  });
});

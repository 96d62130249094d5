import assert from 'node:assert/strict';
import { minute, rig } from './rig';

describe('the time that a request waits for a person', () => {
  const t = rig();
  const set = (settings) => t.broker.person.request('settings/set', settings);
  const waiting = async () => (await t.broker.person.request('request/list', {})).requests.length;

  it('is what an approver has set, for grants and calls that are asked for from then on', async () => {
    const grant = await t.grant({ duration: '2h', ask: ['ops POST /restart'] });
    await t.call(grant, 'POST /restart', { body: 'before' });
    await set({ lapse: '45m' });
    await t.call(grant, 'POST /restart');
    await t.agent.request('grant/request', {
      task: 'T',
      purpose: 'P',
      duration: '5m',
      allow: ['ops GET /a'],
      wait_ms: 0,
    });
    t.broker.clock.sleep(45 * minute - 1);
    assert.equal(await waiting(), 2);
    t.broker.clock.sleep(1);
    assert.equal(await waiting(), 0);
  });

  it('is on record, and outlasts a restart and a change to another setting', async () => {
    await Promise.all([set({ lapse: '1m' }), set({ max_grant: '2h' })]);
    await t.broker.restart();
    assert.deepEqual(await set({}), { max_grant: '2h', lapse: '1m' });
    const [{ by, lapse_ms }] = await t.broker.log({ kind: ['settings_changed'] });
    assert.deepEqual([by, lapse_ms], ['on-call', minute]);
  });

  it('has bounds, and is not for an agent to change', async () => {
    for (const lapse of ['59s', '8h1s'])
      await assert.rejects(set({ lapse, max_grant: '1h' }), { hint: /from 1m to 8h/ });
    await assert.rejects(t.agent.request('settings/set', { lapse: '1h' }));
    assert.deepEqual(await set({}), { max_grant: '8h', lapse: '10m' });
  });
});

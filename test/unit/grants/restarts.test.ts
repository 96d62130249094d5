import assert from 'node:assert/strict';
import { minute, rig } from './rig';

describe('an agent that has restarted', () => {
  const t = rig();
  let old: string;
  const restart = () => {
    t.agent.exit();
    t.agent = t.broker.agent();
  };
  const request = (terms) => t.agent.request('grant/request', { ...terms, wait_ms: 0 });

  beforeEach(async () => {
    const allow = ['ops GET /**', 'ops GET /keys', 'ops GET /queue'];
    const terms = {
      task: 'INC-482',
      purpose: 'Look',
      duration: '30m',
      max_calls: 9,
      verify: ['ops GET /keys'],
    };
    old = (await request({ ...terms, allow })).grant;
    await t.broker.approve(old, { drop: [1], ask: [2] });
    await t.call(old);
    t.broker.clock.sleep(10 * minute);
  });

  for (const names of [true, false]) {
    it(`is given a request for what it had left, if it names ${names ? 'its old' : 'no'} grant`, async () => {
      restart();
      const call = () => t.call(names ? old : undefined);
      const ready = (await call()).request;
      assert.deepEqual(
        [ready.task, ready.duration, ready.max_calls, ready.allow, ready.ask, ready.supersedes],
        ['INC-482', '20m', 8, ['ops GET /**'], ['ops GET /queue'], old],
      );
      const { grant, state } = await request(ready);
      assert.equal(state, 'pending');
      const meanwhile = await call();
      assert.deepEqual([meanwhile.request, meanwhile.hint.includes(grant)], [undefined, true]);

      await t.broker.approve(grant);
      assert.equal((await t.call(grant)).outcome, 'ok');
      assert.match((await t.call(grant, 'GET /keys')).hint, /dropped/);
      assert.equal((await t.call(old)).superseded_by, grant);
    });
  }

  async function assertToldNothing() {
    for (const grant of [old, undefined])
      assert.doesNotMatch(JSON.stringify(await t.call(grant)), new RegExp(`INC-482|Look|${old}`));
    const terms = { task: 'T', purpose: 'P', duration: '5m', allow: ['ops GET /status'], supersedes: old };
    await assert.rejects(request(terms), { reason: 'wrong_run' });
  }

  it('is told nothing of a process that still runs', async () => {
    t.agent = t.broker.agent();
    await assertToldNothing();
  });

  it('is told nothing of another program’s grant', async () => {
    t.broker.machine.processes.describe = ({ pid }) =>
      Promise.resolve({ attested: true, pid, executable: '/usr/bin/other' });
    restart();
    await assertToldNothing();
  });

  it('is told nothing of a grant that a person revoked', async () => {
    await t.broker.person.request('grant/revoke', { grant: old });
    restart();
    await assertToldNothing();
  });

  it('is not sent back to a task that has been closed since', async () => {
    restart();
    await t.call(old);
    await t.broker.person.request('task/close', { task: 'INC-482' });
    assert.equal((await t.call(old)).request, undefined);
  });
});

describe('a call that names no grant, after the one that covered it has ended', () => {
  const t = rig();

  it('is told of a newer request that waits or was denied, and still counts as late', async () => {
    const ended = await t.grant();
    await t.broker.person.request('grant/revoke', { grant: ended });
    const terms = {
      task: 'INC-482',
      purpose: 'Look',
      duration: '5m',
      allow: ['ops GET /status'],
      wait_ms: 0,
    };
    const { grant: id } = await t.agent.request('grant/request', terms);
    assert.match((await t.call(undefined)).hint, new RegExp(`revoked\\. ${id} would.*Wait for it\\.$`));
    await t.broker.approver.deny(await t.broker.person.request('request/show', { id }), 'Use staging');
    assert.match((await t.call(undefined)).hint, new RegExp(`request ${id} again.*Use staging$`));
    assert.equal((await t.show(ended)).attempts_after_end, 2);
  });
});

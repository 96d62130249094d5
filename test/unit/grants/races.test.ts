import assert from 'node:assert/strict';
import * as fs from 'node:fs/promises';
import { dirname } from 'node:path';
import { ProbeClient } from '../../../server/src/fronts/rpc/probe-client';
import { eventually } from '../../support/eventually';
import { FaultyFiles } from '../../support/faulty-files';
import { type InProcess, startInProcess } from '../../support/in-process';
import { race } from '../../support/race';

describe('an end that meets other work on its way to the ledger', () => {
  const ops = { url: 'http://127.0.0.1:1' };
  const terms = { task: 'INC-482', purpose: 'Look', duration: '8h', allow: ['ops GET /status'], wait_ms: 0 };
  let broker: InProcess, disk: FaultyFiles, agent: ReturnType<InProcess['agent']>;
  const show = (grant: string) => broker.person.request('grant/show', { grant });
  const stop = () => agent.request('stop/engage', { reason: 'Wrong cluster' });
  const resume = () => broker.person.request('stop/resume', {});

  beforeEach(async () => {
    const files = { ...fs };
    broker = await startInProcess({ files });
    await broker.addTarget('ops', ops);
    await broker.restart(() => Object.assign(files, (disk = new FaultyFiles(dirname(broker.home))).files));
    agent = broker.agent();
    await agent.request('run/own', {});
  });
  afterEach(() => broker.close());

  const causes: Record<string, () => Promise<unknown>> = {
    target_changed: () => moveTarget(),
    subject_disabled: () => broker.person.request('subject/set', { name: 'on-call', disabled: true }),
  };
  const moveTarget = () =>
    broker.person.request('target/add', {
      ...{ name: 'ops', url: 'http://127.0.0.1:2', replace: true },
      auth: [{ kind: 'bearer', secret: { value: 'another-token' } }],
      surroundings: { home: broker.home, path: '' },
    });
  for (const [source, cause] of Object.entries(causes)) {
    it(`by ${source} reaches a request that was checked while the cause was being written`, async () => {
      const [, request] = await race(cause, () => agent.request('grant/request', terms));
      assert.equal((await request).end_source, source);
    });
  }

  it('waits behind only a few calls of a flood, and the rest are refused and not taken for late attempts', async () => {
    const grant = await broker.grant(agent, { allow: terms.allow });
    const call = () => agent.request('call/http', { grant, method: 'GET', url: `${ops.url}/status` });
    const [flood] = await race(
      () => Promise.all(Array.from({ length: 200 }, call)),
      () => agent.request('grant/revoke', { grant }),
    );
    assert.deepEqual(new Set((await flood).map(({ reason }) => reason)), new Set(['grant_ended']));
    assert.equal((await broker.log({ grant, kind: ['call_intent'] })).length, 32);
    assert.equal((await show(grant)).attempts_after_end, 0);
    await call();
    assert.equal((await show(grant)).attempts_after_end, 1);
  });

  const idleWork = {
    task_closed: () => agent.request('task/close', { task: 'INC-1' }),
    stop_engaged: (run) => agent.request('stop/engage', { reason: 'Again', run }),
    request_refused: () => assert.rejects(agent.request('grant/request', terms), { reason: 'stopped' }),
  };
  for (const [kind, ask] of Object.entries(idleWork)) {
    it(`waits behind only a few of a flood of ${kind} records, and none of those is lost`, async () => {
      const grant = await broker.grant(broker.agent(), { allow: terms.allow });
      const { run } = await agent.request('run/own', {});
      await idleWork.stop_engaged(run);
      const before = (await broker.log({ kind: [kind] })).length;
      const answers = await race(
        () => Promise.all(Array.from({ length: 90 }, () => ask(run))),
        () => agent.request('task/close', { task: terms.task }),
      );
      await Promise.all(answers);
      const [end] = await broker.log({ grant, kind: ['grant_ended'] });
      const flood = (await broker.log({ kind: [kind] })).filter(
        ({ task }) => kind !== 'task_closed' || task !== terms.task,
      );
      assert.equal(flood.length - before, 90);
      assert.equal(flood.filter(({ seq }) => seq < end.seq).length - before, 32);
    });
  }

  it('leaves a stop lifted, though its first write failed while the lifting waited behind it', async () => {
    let failures = 3;
    disk.before = (_, operation) => /^write .*\.journal/.test(operation) && failures-- > 0;
    const [stopped, resumed] = await race(stop, resume);
    assert.equal((await stopped).durable, false);
    await resumed.catch(resume);
    const grant = await broker.grant(agent, terms);
    assert.equal((await show(grant)).state, 'active');
    const records = await broker.log({ kind: ['stop_engaged', 'stop_lifted'] });
    assert.deepEqual(
      records.map(({ kind }) => kind),
      ['stop_engaged', 'stop_lifted'],
    );
  });

  it('is still durable on a full disk after any number of closings and stops that change nothing', async () => {
    const grant = await broker.grant(agent, terms);
    const { run } = await broker.agent().request('run/own', {});
    await agent.request('stop/engage', { run, reason: 'Looping' });
    disk.full = true;
    const size = async () => (await broker.log({ kind: ['task_closed', 'stop_engaged'] })).length;
    await agent.request('task/close', { task: 'INC-1' });
    assert.equal((await agent.request('stop/engage', { run, reason: 'Looping' })).durable, true);
    assert.equal(await size(), 1, 'the reserve was spent on them');
    assert.equal((await agent.request('task/close', { task: 'INC-482' })).durable, true);
    assert.equal((await broker.log({ grant, kind: ['grant_ended'] })).length, 1);
    disk.full = false;
  });

  it('keeps few closings and stops that change nothing while no write succeeds', async () => {
    const grant = await broker.grant(agent, terms);
    disk.before = (_, operation) => operation.startsWith('write ');
    const closings = Array.from({ length: 200 }, (_, n) => agent.request('task/close', { task: `T-${n}` }));
    const refused = (await Promise.allSettled(closings)).filter((closing) => closing.status === 'rejected');
    assert.deepEqual(new Set(refused.map(({ reason }) => reason.reason)), new Set(['ledger_unavailable']));
    assert.equal(refused.length, 200 - 32);
    for (let times = 0; times < 50; times++) assert.equal((await stop()).durable, false);

    disk.before = () => false;
    await resume();
    assert.equal((await broker.log({ grant, kind: ['grant_ended'] }))[0].source, 'emergency_stop');
    assert.equal((await broker.log({ kind: ['task_closed'] })).length, 32);
    assert.equal((await broker.log({ kind: ['stop_engaged'] })).length, 1);
  });

  for (const hours of [2, 9]) {
    it(`is dated by its token's expiry when the broker starts again after ${hours} hours`, async () => {
      const { secret, expires_at } = await broker.person.request('token/delegate', { duration: '1h' });
      const holder = broker.agent();
      await holder.request('hello', { token: secret });
      const grant = await broker.grant(holder, terms);
      await broker.restart(() => broker.clock.sleep(hours * 3_600_000));
      const { ended_at, end_reason } = await show(grant);
      assert.deepEqual([ended_at, end_reason], [expires_at, 'Its token expired.']);
    });
  }

  it('does not count a call that waited for a person as an attempt after it', async () => {
    const grant = await broker.grant(agent, { ...terms, ask: ['ops POST /restart'] });
    const call = { grant, method: 'POST', url: `${ops.url}/restart`, wait_for_approval: false };
    await agent.request('call/http', call);
    await agent.request('grant/finish', { grant });
    assert.equal((await show(grant)).closure?.denied_after_end, 1);
    assert.deepEqual((await broker.person.request('review/read', {})).attempts_after_end, []);
    await agent.request('call/http', call);
    assert.equal((await show(grant)).attempts_after_end, 1);
  });

  describe('when a probe gets no answer', () => {
    const probe = Reflect.get(ProbeClient.prototype, 'probe');
    afterEach(() => (ProbeClient.prototype.probe = probe));

    for (const [losses, verified] of [
      [1, true],
      [Infinity, false],
    ] as const) {
      it(verified ? 'once, is proved by the next' : 'ever, is not verified', async () => {
        let left: number = losses;
        ProbeClient.prototype.probe = function (...args) {
          return left-- > 0 ? Promise.reject(new Error('ECONNRESET')) : probe.apply(this, args);
        };
        const grant = await broker.grant(agent, terms);
        await agent.request('grant/finish', { grant });
        await eventually(async () => {
          broker.clock.advance(1000);
          const { grants } = await agent.request('grant/list', {});
          assert.equal(grants[0]?.closure?.verified, verified);
        });
      });
    }
  });
});

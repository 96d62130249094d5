import assert from 'node:assert/strict';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { mock } from 'node:test';
import { settledCached, settledPerRun } from '../../../server/src/core/grants/grants';
import { endedRunsCached } from '../../../server/src/core/identity/runs';
import type { Params } from '../../../server/src/protocol/methods';
import { Reader } from '../../../server/src/store/file/reader';
import { eventually } from '../../support/eventually';
import { readSnapshot } from '../../support/snapshot';
import { day, type Rig, startRig } from '../retention/rig';

type Agent = ReturnType<Rig['agent']>;

describe('grants and runs that have left memory', () => {
  let rig: Rig;
  beforeEach(async () => (rig = await startRig()));
  afterEach(() => rig.stop());

  const ask = (agent: Agent, task: string, more: Params<'grant/request'> = {}) =>
    agent.request('grant/request', {
      ...{ task, purpose: 'Look', duration: '30m', wait_ms: 0, allow: ['billing GET /filler'] },
      ...more,
    });

  async function snapshot() {
    let saved = '';
    await rig.restart(async () => (saved = await readSnapshot(rig)));
    return saved;
  }

  /** Settles this many requests of one run, none of them approved. */
  async function withdraw(agent: Agent, count: number) {
    for (let made = 0; made < count; made++)
      await agent.request('grant/finish', { grant: (await ask(agent, 'FILLER')).grant });
  }

  /** Ends enough runs, each with a request, to push every earlier one out of memory. */
  async function crowdOut() {
    const agents = Array.from({ length: Math.max(settledCached, endedRunsCached) }, () => rig.agent());
    const views = await Promise.all(agents.map((agent) => ask(agent, 'FILLER')));
    for (const agent of agents) agent.exit();
    await eventually(async () => {
      await rig.person.request('run/list', { limit: 0 });
      for (const { grant } of views) assert.ok((await rig.kinds({ grant })).includes('grant_ended'));
    });
  }

  /** Everything that an approver can see of a grant and its run. */
  async function seen({ grant, run }: { grant: string; run: string }, task: string) {
    const { person } = rig;
    const { unused_scope, attempts_after_end } = await person.request('review/read', {});
    return {
      review: [unused_scope, attempts_after_end],
      show: await person.request('grant/show', { grant }),
      list: await person.request('grant/list', { task: task.toLowerCase(), state: 'ended' }),
      report: await person.request('grant/report', { grant }),
      file: await person.request('grant/file', { grant }),
      lanes: await person.request('timeline/read', { task, target: 'billing', person: 'on-call' }),
      sidebar: (await person.request('overview/read', {})).grants,
      run: (await person.request('run/list', { limit: 1000 })).runs.find((each) => each.run === run),
    };
  }

  it('an old grant and its run look as they did in memory, also after a restart with or without a snapshot', async () => {
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1', { ask: ['billing POST /refund'], max_calls: 5 });
    await rig.call(agent, grant, '/invoices/1');
    await rig.end(grant);
    await rig.call(agent, grant, '/invoices/2');
    const old = { grant, run: await rig.exit(agent, grant) };
    const before = await seen(old, 'INC-1');
    assert.deepEqual([before.show.calls_used, before.show.attempts_after_end], [1, 1]);

    for (const meanwhile of [undefined, () => rm(join(rig.home, 'cache'), { recursive: true })]) {
      await crowdOut();
      await rig.restart(meanwhile);
      assert.deepEqual(await seen(old, 'INC-1'), before);
    }
    await crowdOut();
    assert.deepEqual(await seen(old, 'INC-1'), before);
  });

  it('a list reads many old grants or runs at one go, and shows each grant’s own rules', async () => {
    const agent = rig.agent();
    const allow = ['billing GET /invoices/**', 'billing GET /invoices/secret'];
    const shown = [];
    for (const [rules, drop] of [[allow], [allow, [1]], [[allow[0]]], [allow]] as [string[], number[]?][]) {
      const { grant } = await ask(agent, 'INC-1', { allow: rules });
      await rig.approve(grant, { drop });
      await rig.end(grant);
      shown.unshift(await rig.person.request('grant/show', { grant }));
    }
    await rig.exit(agent, shown[0].grant);
    await crowdOut();
    await crowdOut();

    const fetch = mock.method(Reader.prototype, 'fetch').mock;
    try {
      assert.deepEqual((await rig.person.request('grant/list', { task: 'INC-1' })).grants, shown);
      assert.equal(fetch.callCount(), 1);
      const { runs } = await rig.person.request('run/list', { limit: endedRunsCached + 50 });
      assert.deepEqual([runs.length, fetch.callCount()], [endedRunsCached + 50, 2]);
    } finally {
      fetch.restore();
    }
  });

  it('their segment is lost: the list of runs still has the live run, and counts what cannot be read', async () => {
    const { run: live } = await rig.agent().request('run/own', {});
    await rig.incident('INC-1');
    // A journal is sealed when it is a day old.
    rig.clock.sleep(day);
    await crowdOut();
    await rig.restart();
    const [segment] = (await readdir(rig.ledgerDir)).filter((name) => name.endsWith('.sqlite'));
    await rm(join(rig.ledgerDir, segment));

    const { runs, not_shown, unreadable } = await rig.person.request('run/list', { limit: 1000 });
    assert.deepEqual([runs.at(-1)?.run, not_shown, unreadable], [live, 1, 1]);
  });

  it('the snapshot has no more than a summary of them', async () => {
    const { grant, run } = await rig.incident('INC-1');
    assert.match(await snapshot(), /Purpose of INC-1/);
    await crowdOut();
    const saved = await snapshot();
    assert.doesNotMatch(saved, /Purpose of INC-1/);
    assert.ok(saved.includes(grant) && saved.includes(run));
    assert.equal(saved.split('/usr/bin/agent').length - 1, endedRunsCached);
  });

  it('a late call is refused with the grant’s end and successor, and a second is counted against it', async () => {
    const agent = rig.agent();
    const old = await rig.open(agent, 'INC-1');
    const next = await rig.open(agent, 'INC-1', { supersedes: old });
    await eventually(async () => assert.ok((await rig.kinds({ grant: old })).includes('grant_closed')));
    const { ended_at } = await agent.request('grant/show', { grant: old });
    await withdraw(agent, settledPerRun + settledCached);

    const late = await rig.call(agent, old, '/invoices/1');
    assert.deepEqual([late.reason, late.ended_at, late.superseded_by], ['grant_ended', ended_at, next]);
    await rig.call(agent, old, '/invoices/1');
    await crowdOut();
    assert.equal((await agent.request('grant/show', { grant: old })).attempts_after_end, 1);
    await assert.rejects(ask(agent, 'INC-1', { supersedes: old }), /already been superseded/);
    await crowdOut();
    await assert.rejects(rig.person.request('request/show', { id: old }), { reason: 'already_decided' });
    await assert.rejects(rig.agent().request('grant/show', { grant: old }), { reason: 'wrong_run' });
  });

  it('a rule that was dropped from an old grant stays dropped in the grant that supersedes it', async () => {
    const agent = rig.agent();
    const allow = ['billing GET /invoices/**', 'billing GET /invoices/secret'];
    const { grant: old, run } = await ask(agent, 'INC-1', { allow });
    await rig.approve(old, { drop: [1] });
    await rig.end(old);
    const again = { task: 'INC-1', purpose: 'Look', duration: '5m', allow: [allow[0]], supersedes: old };

    await withdraw(agent, settledPerRun + settledCached);
    const proposed = await rig.person.request('grant/propose', { ...again, run });
    assert.deepEqual(proposed.content.excluded, [allow[1]]);
    await crowdOut();
    const next = await rig.grant(agent, again);
    assert.equal((await rig.call(agent, next, '/invoices/secret')).outcome, 'denied');
  });

  it('after a revoke, work does not slide to another task when the revoked grant leaves its run’s memory', async () => {
    const agent = rig.agent();
    const unnamed = () => agent.request('call/http', { method: 'GET', url: `${rig.url}/invoices/1` });
    const other = await rig.open(agent, 'INC-2');
    await rig.end(await rig.open(agent, 'INC-1'));
    await withdraw(agent, settledPerRun);

    assert.match((await unnamed()).hint!, /a grant on another task has ended/);
    await rig.restart();
    assert.equal((await unnamed()).reason, 'grant_ambiguous');
    assert.equal((await rig.call(agent, other, '/invoices/1')).outcome, 'ok');
    await rig.end(other);
    await rig.open(agent, 'INC-3');
    assert.equal((await unnamed()).outcome, 'ok');
  });

  it('they are erased when their period ends, unless a hold keeps them', async () => {
    const [gone, held] = [await rig.incident('INC-1'), await rig.incident('INC-2')];
    await rig.hold('CASE-1', { task: 'INC-2' });
    await crowdOut();
    rig.clock.sleep(10 * 366 * day);
    await rig.pass();

    const { grants } = await rig.person.request('grant/list', {});
    assert.deepEqual(
      grants.map(({ grant, calls_used }) => [grant, calls_used]),
      [[held.grant, 1]],
    );
    const { runs } = await rig.person.request('run/list', {});
    assert.deepEqual(
      runs.map(({ run }) => run),
      [held.run],
    );
    await assert.rejects(rig.person.request('grant/show', { grant: gone.grant }), {
      reason: 'grant_unknown',
    });
    assert.ok(!(await snapshot()).includes(gone.grant));
  });

  it('more runs exit at once than stay in memory, and each one’s grant still gets a verified closure', async () => {
    const agents = Array.from({ length: endedRunsCached + 2 }, () => rig.agent());
    const grant = await rig.open(agents[0], 'INC-1');
    await Promise.all(agents.slice(1).map((agent) => agent.request('run/own', {})));
    await rig.restart(() => agents.forEach((agent) => agent.exit()));
    await eventually(async () =>
      assert.ok((await rig.person.request('grant/show', { grant })).closure?.verified),
    );
  });
});

import assert from 'node:assert/strict';
import { Activity } from '../../../server/src/features/timeline/activity';
import type { Entry } from '../../../server/src/store/ledger';
import type { Lane, LaneFilter } from '../../../server/src/features/timeline/protocol/methods';
import { eventually } from '../../support/eventually';
import { day, type Rig, startRig } from '../retention/rig';
import { minute, rig } from './rig';

function totals({ marks }: Pick<Lane, 'marks'>) {
  const sums: Record<string, number> = {};
  for (const { kind, count } of marks) sums[kind] = (sums[kind] ?? 0) + count;
  return sums;
}

describe('lanes', () => {
  const at = rig();
  const read = (filter: LaneFilter = {}) => at.broker.person.request('timeline/read', filter);
  const ids = async (filter: LaneFilter) => (await read(filter)).lanes.map(({ grant }) => grant);
  const iso = (ms: number) => new Date(at.broker.clock.now() + ms).toISOString();
  async function close(grant: string) {
    await at.broker.person.request('grant/revoke', { grant });
    await eventually(async () => assert.ok((await at.show(grant)).closure));
  }

  it('a lane has each call, refusal and approval, the end, its proof and a late attempt, but no probe', async () => {
    const grant = await at.grant({ ask: ['ops POST /restart'] });
    await at.call(grant);
    await at.call(grant, 'GET /other');
    const { call } = await at.call(grant, 'POST /restart');
    await at.broker.approve(call);
    await at.agent.request('request/wait', { id: call });
    await close(grant);
    await at.call(grant);
    await at.call('no-such-grant');

    const before = await read();
    assert.deepEqual(before.lanes.map(totals), [
      { approval: 2, call: 2, write: 1, refusal: 1, end: 1, proof: 1, late: 1 },
    ]);
    const [{ proved, end_source, attempts_after_end, marks }] = before.lanes as [Lane];
    assert.deepEqual([proved, end_source, attempts_after_end], [true, 'revoked', 1]);
    const late = (await at.broker.log({ grant, kind: ['call_refused'] })).at(-1)!;
    assert.equal(marks.find(({ kind }) => kind === 'late')!.first, late.seq);
    await at.broker.restart();
    assert.deepEqual(await read(), before);
  });

  it('filters pick lanes, and an old grant that is tried again comes first', async () => {
    const old = await at.grant({ task: 'INC-1' });
    await close(old);
    at.broker.clock.advance(10 * minute);
    const recent = await at.grant({ task: 'INC-2' });
    await close(recent);
    assert.deepEqual(await ids({}), [recent, old]);
    assert.deepEqual(await ids({ task: 'inc-1' }), [old]);
    assert.deepEqual(await ids({ since: '5m' }), [recent]);
    assert.deepEqual(await ids({ until: iso(-minute) }), [old]);
    assert.deepEqual(await ids({ target: 'ops', person: 'on-call', grant: old }), [old]);
    for (const filter of [{ target: 'other' }, { person: 'other' }, { run: 'other' }])
      assert.deepEqual(await ids(filter), []);
    at.broker.clock.advance(minute);
    await at.call(old);
    assert.deepEqual(await ids({ since: '5m' }), [old, recent]);
  });

  it('a busy grant’s marks are merged and lose no call, and a picked range has each again', async () => {
    const grant = await at.grant();
    for (let made = 0; made < 140; made++) {
      await at.call(grant);
      at.broker.clock.advance(1000);
    }
    const calls = async (filter: LaneFilter) =>
      (await read(filter)).lanes[0].marks.filter(({ kind }) => kind === 'call');
    const merged = await calls({});
    assert.ok(merged.length <= 128);
    assert.deepEqual(totals({ marks: merged }), { call: 140 });
    const picked = await calls({ since: iso(-11_000), until: iso(-4000) });
    assert.deepEqual(
      picked.map(({ count }) => count),
      [1, 1, 1, 1, 1, 1, 1],
    );
  });

  it('an agent may not read them', async () => {
    await assert.rejects(at.agent.request('timeline/read', {}), { reason: 'not_permitted' });
  });
});

describe('lanes after retention', () => {
  let at: Rig;
  beforeEach(async () => (at = await startRig()));
  afterEach(() => at.stop());
  const laneOf = async (grant: string) => (await at.person.request('timeline/read', { grant })).lanes[0];
  async function eraseCalls() {
    await at.person.request('retention/set', {
      classes: { action: { period: '1d' }, protected: { period: '1d' } },
    });
    at.clock.sleep(2 * day);
    await at.pass();
  }

  it('a grant whose calls are erased keeps its approval, and says that records are gone', async () => {
    const { grant } = await at.incident('INC-1');
    assert.equal((await laneOf(grant)).records_erased, undefined);
    await eraseCalls();
    for (const step of [() => undefined, () => at.restart()]) {
      await step();
      const lane = await laneOf(grant);
      assert.deepEqual(
        [totals(lane), lane.records_erased],
        [{ approval: 1, refusal: 1, end: 1, proof: 1 }, 2],
      );
    }
  });

  it('a busy grant that is held keeps every call, though another’s between them are erased', async () => {
    const agent = at.agent();
    const [held, other] = [await at.open(agent, 'INC-1'), await at.open(agent, 'INC-2')];
    const calls: string[] = [];
    for (let made = 0; made < 140; made++) {
      await at.call(agent, held, '/invoices/in_1');
      calls.push((await at.call(agent, other, '/invoices/in_2')).call);
      at.clock.advance(1000);
    }
    await Promise.all([at.end(held), at.end(other)]);
    await at.hold('SEC-1', { task: 'INC-1' });
    await at.hold('SEC-2', { calls: calls.slice(70, 73) });
    await eraseCalls();
    const [kept, thinned] = [await laneOf(held), await laneOf(other)];
    assert.deepEqual([totals(kept).call, kept.records_erased], [140, undefined]);
    assert.deepEqual([totals(thinned).call, thinned.records_erased], [3, 2 * 137]);
  });
});

describe('activity', () => {
  const classOf = ({ kind }: { kind?: string }) => (kind === 'call_refused' ? 'denial' : 'action');
  const entry = (seq: number, event: object) =>
    ({ seq, time: new Date(seq * 1000).toISOString(), class: classOf(event), event }) as Entry;

  it('an erasure takes the marks of its class and ranges, and with the last of them the grant’s id', () => {
    const activity = new Activity();
    const read = { kind: 'call_intent', effect: 'read' };
    const events = [read, { kind: 'call_refused' }, read];
    events.forEach((event, seq) => activity.apply(entry(seq, { ...event, grant: 'g-1' })));
    activity.apply(entry(3, { kind: 'erasure', class: 'action', ranges: [[0, 1]] }));
    assert.deepEqual(
      activity.marksOf('g-1').map(({ first }) => first),
      [2, 1],
    );
    activity.apply(entry(4, { kind: 'erasure', class: 'action', ranges: [[2, 2]] }));
    activity.apply(entry(5, { kind: 'erasure', class: 'denial', ranges: [[0, 2]] }));
    assert.deepEqual(activity.save(), []);
  });
});

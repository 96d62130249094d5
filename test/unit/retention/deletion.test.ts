import assert from 'node:assert/strict';
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import { features } from '../../../server/src/features';
import { channels } from '../../../server/src/channels';
import { emptyState } from '../../../server/src/core/state';
import type { Projection } from '../../../server/src/store/ledger';
import { verifyLedger } from '../../../server/src/verify/verify-ledger';
import { eventually } from '../../support/eventually';
import { dist } from '../../support/programs';
import { readSnapshot } from '../../support/snapshot';
import { assertHas, day, type Rig, startRig } from './rig';

const everyProjection = (): Projection[] => [
  ...Object.values(emptyState(channels)),
  ...features().projections,
];

describe('deletion', () => {
  let rig: Rig;
  let beforeRename: ((to: string) => unknown) | undefined;
  const rename = async (from: string, to: string) => {
    await beforeRename?.(to);
    await files.rename(from, to);
  };
  beforeEach(async () => {
    beforeRename = undefined;
    rig = await startRig({ files: { ...files, rename } as typeof files });
  });
  afterEach(() => rig.stop());

  const snapshot = () => readSnapshot(rig);

  it('erases each class at the instant its period ends, and records what it did', async () => {
    const { call } = await rig.incident('INC-1');
    const result = (await rig.log({ call }))[1];
    rig.clock.sleep(Date.parse(result.time) + 14 * day - 1 - rig.clock.now());
    assert.equal((await rig.pass()).diagnostic.erased, 0);
    rig.clock.sleep(1);
    assert.deepEqual((await rig.pass()).diagnostic.range, [result.seq, result.seq]);
    const [erasure] = await rig.log({ kind: ['erasure'] });
    assertHas(erasure, {
      ...{ erased_class: 'diagnostic', ranges: [[result.seq, result.seq]], policy_version: 1 },
      ...{ executor: 'on-call', erased_count: 1, held_count: 0 },
    });

    assert.deepEqual(await rig.kinds({ identifier: 'in_123', call }), ['call_intent']);
    rig.clock.sleep(166 * day);
    await rig.pass();
    assert.deepEqual(await rig.kinds({ identifier: 'in_123' }), []);
    assert.deepEqual(await rig.kinds({ call }), ['call_intent', 'call_result']);

    rig.clock.sleep(221 * day);
    await rig.pass();
    const left = (await rig.log()).filter(({ kind }) => kind !== 'erased');
    assert.deepEqual(new Set(left.map((record) => record.class)), new Set(['governance']));
    assert.equal((await verifyLedger(rig.ledgerDir, { dist })).chain_status, 'valid');
  });

  it('says in a dry run what a pass then erases, and changes nothing', async () => {
    await rig.incident('INC-1');
    rig.clock.sleep(401 * day);
    const before = await rig.log();
    const dry = await rig.pass({ dry_run: true });
    assert.deepEqual(await rig.log(), before);
    assert.equal(dry.action.erased, 2);
    assert.deepEqual(await rig.pass(), dry);
  });

  it('leaves nothing of an erased grant, run or task in a view or the snapshot', async () => {
    assert.deepEqual(
      everyProjection().filter(({ forgetsErased }) => !forgetsErased),
      [],
    );
    const stays = rig.agent();
    const early = await rig.open(stays, 'INC-EARLY');
    await rig.end(early);
    const { grant, run } = await rig.incident('INC-GONE');
    await rig.person.request('task/close', { task: 'INC-GONE' });
    const traces = new RegExp([grant, run, early, 'INC-GONE', 'INC-EARLY'].join('|'), 'i');
    await rig.restart(async () => assert.match(await snapshot(), traces));

    rig.clock.sleep(401 * day);
    await rig.pass();
    assert.doesNotMatch(JSON.stringify(await rig.person.request('overview/read', {})), traces);
    await assert.rejects(rig.person.request('grant/show', { grant }), { reason: 'grant_unknown' });
    await rig.restart(async () => assert.doesNotMatch(await snapshot(), traces));
  });

  it('keeps what a live grant needs, so its limit still holds after a start from the records alone', async () => {
    const second = { period: '1s' };
    const classes = { action: second, denial: second, grant: second, protected: second };
    await rig.person.request('retention/set', { classes });
    const agent = rig.agent();
    const grant = await rig.open(agent, 'INC-1', { max_calls: 2 });
    await rig.call(agent, grant, '/invoices/1');
    rig.clock.sleep(60_000);
    const pass = await rig.pass();
    assert.deepEqual([pass.action.needed, pass.grant.needed, pass.protected.needed], [2, 3, 1]);
    assert.deepEqual(await rig.kinds({ kind: ['erasure'] }), []);

    await rig.restart(() => files.rm(join(rig.home, 'cache'), { recursive: true }));
    assert.equal((await rig.call(agent, grant, '/invoices/2')).outcome, 'ok');
    assert.equal((await rig.call(agent, grant, '/invoices/3')).reason, 'call_limit');
  });

  it('does not let work move to another task by erasing the grant that was revoked', async () => {
    const second = { period: '1s' };
    const classes = { action: second, denial: second, grant: second, protected: second };
    await rig.person.request('retention/set', { classes });
    const agent = rig.agent();
    const [revoked] = [await rig.open(agent, 'INC-1'), await rig.open(agent, 'INC-2')];
    await rig.end(revoked);
    rig.clock.sleep(60_000);
    await rig.pass();
    await assert.rejects(rig.person.request('grant/show', { grant: revoked }), { reason: 'grant_unknown' });
    const { reason } = await agent.request('call/http', { method: 'GET', url: `${rig.url}/invoices/1` });
    assert.equal(reason, 'grant_ambiguous');
  });

  it('keeps a grant’s and its run’s records until the last call that names them goes', async () => {
    const { grant, run } = await rig.incident('INC-1');
    rig.clock.sleep(300 * day);
    await rig.call(rig.agent(), grant, '/invoices/late');
    rig.clock.sleep(101 * day);
    await rig.pass();
    const life = ['grant_requested', 'grant_approved', 'grant_ended', 'grant_closed'];
    assert.deepEqual(await rig.kinds({ grant }), [...life, 'call_refused']);
    assert.deepEqual(await rig.kinds({ run }), ['run_started', ...life, 'run_ended']);
    assert.equal((await rig.person.request('grant/show', { grant })).state, 'ended');

    rig.clock.sleep(300 * day);
    await rig.pass();
    assert.deepEqual([await rig.kinds({ grant }), await rig.kinds({ run })], [[], []]);
  });

  it('keeps a run that a stop in force names, so that the stop can be lifted', async () => {
    const { run } = await rig.incident('INC-1');
    await rig.person.request('stop/engage', { run, reason: 'Looping' });
    rig.clock.sleep(401 * day);
    await rig.pass();
    await rig.person.request('stop/resume', { run });
    assert.equal((await rig.pass()).grant.erased, 2);
  });

  it('takes a side part along with its record, whatever its own period', async () => {
    await rig.person.request('retention/set', { classes: { denial: { period: '2d' } } });
    const { grant } = await rig.incident('INC-1');
    const { seq } = (await rig.log({ grant, outcome: 'denied' }))[0];
    rig.clock.sleep(3 * day);
    await rig.pass();
    const [record] = await rig.log({ after: seq - 1, before: seq + 1 });
    assert.deepEqual([record.erased, record.concealed], [['denial', 'protected'], []]);
    assert.equal((await rig.kinds({ identifier: 'in_123' })).length, 1);
  });

  it('honours a hold that is placed while a pass is under way', async () => {
    const { grant } = await rig.incident('INC-1');
    const before = await rig.kinds({ grant });
    rig.clock.sleep(401 * day);
    let placed: Promise<unknown> | undefined;
    beforeRename = async (to) => {
      if (!to.endsWith('.sqlite') || placed) return;
      placed = rig.hold('LEGAL-1', { grant });
      await eventually(async () => assert.equal((await rig.person.request('hold/list', {})).holds.length, 1));
    };
    const pass = await rig.pass();
    await placed;
    assert.deepEqual([pass.diagnostic.erased, pass.action.erased, pass.action.held], [0, 0, 2]);
    assert.deepEqual(await rig.kinds({ grant }), before);
  });

  it('records a pass that fails, and finishes its work at the next', async () => {
    const { grant } = await rig.incident('INC-1');
    rig.clock.sleep(401 * day);
    beforeRename = (to) => (to.endsWith('.sqlite') ? Promise.reject(new Error('EIO')) : undefined);
    assert.equal((await rig.person.request('retention/run', {})).result, 'failed');
    assert.match((await rig.person.request('retention/show', {})).warnings.join(), /last pass failed/);
    rig.reported.length = 0;
    beforeRename = undefined;
    await rig.pass();
    assert.deepEqual(await rig.kinds({ grant }), []);
    assert.equal((await verifyLedger(rig.ledgerDir, { dist })).chain_status, 'valid');
  });

  it('erases on its schedule, and writes nothing while it has nothing to erase', async () => {
    await rig.incident('INC-1');
    const size = async () => (await rig.person.request('broker/status', {})).records;
    const idle = async (days: number) => {
      const before = await size();
      for (let count = 0; count < days; count++) {
        rig.clock.advance(day);
        // It takes its turn behind the scheduled pass.
        await rig.pass({ dry_run: true });
      }
      return (await size()) - before;
    };
    assert.equal(await idle(13), 0);
    assert.equal(await idle(2), 2);
    const [ran] = await rig.log({ kind: ['retention_ran'] });
    assert.deepEqual([ran.executor, ran.result], ['system:curfew', 'done']);
    await rig.restart();
    assert.equal(await idle(60), 0);
  });
});

import assert from 'node:assert/strict';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { restoreStore } from '../../../server/src/broker/set-up';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { day, type Rig, startRig } from './rig';

describe('retention in a store that was restored 401 days after its backup', () => {
  let rig: Rig, old: string, live: string, held: string, recent: string, heldRecords: unknown[];
  before(async () => {
    rig = await startRig();
    old = (await rig.incident('INC-OLD', 'in_old')).run;
    const crowding = rig.agent();
    await assert.rejects(async () => {
      for (let n = 0; n <= 20; n++) {
        const terms = { task: 'INC-CROWD', purpose: `Look ${n}`, duration: '5m', allow: ['billing GET /'] };
        await crowding.request('grant/request', { ...terms, wait_ms: 0 });
      }
    });
    assert.equal((await rig.person.request('review/read', {})).refused_requests.length, 1);
    held = (await rig.incident('INC-HELD', 'in_held')).run;
    await rig.hold('LEGAL-1', { task: 'INC-HELD', target: 'billing' });
    heldRecords = await rig.log({ run: held });
    live = await rig.open(rig.agent(), 'INC-LIVE');
    rig.clock.sleep(10 * day);
    recent = (await rig.incident('INC-RECENT', 'in_recent')).call;

    const folder = scratch();
    const backup = { file: join(folder, 'backup'), passphrase: 'correct horse battery staple' };
    await rig.person.request('store/backup', backup);
    await rig.restart(async () => {
      await rm(rig.home, { recursive: true });
      await mkdir(rig.home);
      await restoreStore(
        { home: rig.home, dist, request: { ...backup, key_file: join(folder, 'key') } },
        rig.machine,
      );
      rig.clock.reboot();
      rig.clock.jump(391 * day);
    });
  });
  after(() => rig.stop());

  it('shows nothing past its period, and no search or count finds it', async () => {
    assert.doesNotMatch(JSON.stringify(await rig.log()), /INC-OLD/);
    assert.deepEqual((await rig.person.request('review/read', { since: '500d' })).refused_requests, []);
    for (const filter of [
      { run: old },
      { task: 'INC-OLD' },
      { identifier: 'in_old' },
      { identifier: 'in_recent' },
    ]) {
      assert.deepEqual(await rig.log(filter), []);
      assert.deepEqual(await rig.person.request('log/count', filter), { count: 0 });
    }
    assert.deepEqual(
      (await rig.log({ call: recent })).map(({ erased }) => erased),
      [['protected'], ['diagnostic']],
    );
  });

  it('still shows what is held, the grants that later records name, and whole pages', async () => {
    assert.deepEqual(await rig.log({ run: held }), heldRecords);
    assert.equal((await rig.kinds({ grant: live })).at(-1), 'grant_closed');
    const filter = { kind: ['call_intent', 'call_result'] };
    const { records } = await rig.person.request('log/read', { ...filter, offset: 1, limit: 2 });
    assert.deepEqual(records, (await rig.log(filter)).slice(1, 3));
    assert.equal(records.length, 2);
  });

  it('erases nothing until its succession, and then until the holds and keys are confirmed', async () => {
    await assert.rejects(rig.pass(), { reason: 'ledger_unavailable' });
    await rig.person.request('audit/succeed', {});
    await rig.restart();
    await rig.incident('INC-NEW');
    rig.clock.advance(15 * day);
    await assert.rejects(rig.pass(), { reason: 'not_permitted' });
    assert.deepEqual(await rig.kinds({ kind: ['erasure'] }), []);
    assert.match((await rig.person.request('retention/show', {})).warnings.join(), /suspended/);

    const keys = (await rig.person.request('approver/list', {})).approvers.map(({ key }) => key);
    await assert.rejects(rig.person.request('retention/resume', { holds: [], keys }), {
      reason: 'invalid_request',
    });
    await rig.person.request('retention/resume', { holds: ['LEGAL-1'], keys });
    await rig.pass();
    assert.equal((await rig.log({ task: 'INC-NEW', kind: ['call_result'] }))[0].erased.join(), 'diagnostic');
  });
});
